# sudo make bench [QUICK=1] [PARTS='ticks footprint']   what stalldx costs (docs/cost.md)
.PHONY: bench
BENCH_PACKAGES = libbpf-tools sysstat prometheus-node-exporter nginx-light wrk postgresql fio \
	iproute2 nftables iperf3 stress-ng e2fsprogs $(GUEST_PACKAGES)

bench: lab $(BUILD)/tools/bench/cost/net/empty.bpf.o
	$(Q)tools/setup/install-packages.sh $(BENCH_PACKAGES)
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -u -m tools.bench.cost $(if $(QUICK),--quick) $(PARTS)
	$(if $(PARTS),,$(Q)$(MAKE) --no-print-directory -j1 bench-scoring bench-tan)
