# The network collector's tests make namespaces, shape links and drop packets in them.
TEST_PACKAGES += iproute2 nftables iperf3 ethtool

.PHONY: bench-net
bench-net: lab $(BUILD)/tools/bench/net/empty.bpf.o
	$(Q)tools/setup/install-packages.sh iproute2
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m tools.bench.net
