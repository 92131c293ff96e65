# The three-tier lab and the benchmark of following a log (docs/slo.md). Both need root.
.PHONY: lab-service bench-slo
SERVICE_PACKAGES := nginx-light postgresql wrk iperf3 iproute2 python3-psycopg2

# make lab-service OPTIONS='--seconds 600 --interval 1'
lab-service: lab
	$(Q)tools/setup/install-packages.sh $(SERVICE_PACKAGES)
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m tools.lab.service $(OPTIONS)

bench-slo: $(BUILD)/stalldx
	$(Q)STALLDX=$(abspath $<) $(PYTHON) -m tools.lab.service.follow $(OPTIONS)
