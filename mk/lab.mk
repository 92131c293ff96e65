# The fault lab, and the stock model that comes from its recordings (docs/lab.md).
.PHONY: lab lab-deps corpus soak model eval
TEST_PACKAGES += util-linux mount e2fsprogs stress-ng
TEST_PROGRAMS += $(BUILD)/lab-load $(BUILD)/train-stock
LAB_PACKAGES := fio iperf3 iproute2 nftables ethtool nginx-light wrk postgresql perl
LAB = STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m tools.lab

lab: $(BUILD)/stalldx $(BUILD)/lab-load

$(BUILD)/lab-load: $(call objects,$(call find,tools/lab/load,*.c))
	$(link)

# It links the built-in models only because the agent's objects refer to them.
.SECONDEXPANSION:
$(BUILD)/train-stock: $(call objects,$(call find,tools/stock,*.c)) $$(LIBRARY_OBJECTS)
	$(link)

model: $(BUILD)/train-stock
	$(Q)$< model/stock/stock.json $(sort $(wildcard model/corpus/train/*.csv.gz))

lab-deps:
	$(Q)tools/setup/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LAB_PACKAGES)

# The set-aside runs come second, so that their live verdicts are the new model's.
corpus: lab-deps
	$(Q)$(MAKE) $(JOBS) lab
	$(Q)$(LAB) record train
	$(Q)$(MAKE) $(JOBS) model
	$(Q)$(MAKE) $(JOBS) lab
	$(Q)$(LAB) record holdout

soak: lab
	$(Q)$(LAB) soak

eval: $(BUILD)/stalldx $(BUILD)/train-stock
	$(Q)$(LAB).evaluate
