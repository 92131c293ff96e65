# The block and filesystem collectors (docs/collectors/block.md).
.PHONY: bench-block
TEST_PACKAGES += fio

bench-block: $(BUILD)/stalldx
	$(Q)tools/setup/install-packages.sh fio libbpf-tools
	$(Q)STALLDX=$(abspath $<) $(PYTHON) -m tools.bench.block
