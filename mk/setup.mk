# The targets that install packages. They build in a second make, which then sees what came.
.PHONY: run test deps unit-test
JOBS := -j$(shell nproc) --no-print-directory

deps:
	$(Q)tools/setup/install-packages.sh $(BUILD_PACKAGES)

run: deps
	$(Q)$(MAKE) $(JOBS) all
	$(Q)$(BUILD)/stalldx diagnose

test:
	$(Q)tools/setup/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
	$(Q)$(MAKE) $(JOBS) all $(BUILD)/unit-tests $(TEST_PROGRAMS)
	$(Q)$(BUILD)/unit-tests
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m pytest -q --durations=10

# make unit-test ONLY='suite/*'
unit-test: $(BUILD)/unit-tests
	$(Q)$< $(if $(ONLY),--filter '$(ONLY)')
