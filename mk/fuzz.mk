# make fuzz [FUZZ_SECONDS=60] [FUZZ_TARGETS='table timestamp']
# Each tests/fuzz/NAME.c is one libFuzzer target, started from the files in tests/fuzz/seeds/NAME.
.PHONY: fuzz run-fuzzers
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

fuzz:
	$(Q)tools/setup/install-packages.sh $(BUILD_PACKAGES) libclang-rt-dev
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' run-fuzzers

run-fuzzers: $(FUZZ_TARGETS:%=run-fuzzer-%)

run-fuzzer-%: $(BUILD)/fuzz-%
	@mkdir -p $(BUILD)/corpus/$*
	$(Q)$< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$(BUILD)/$*- \
		$(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) > $(BUILD)/$*.log 2>&1 || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

# LIBRARY_OBJECTS is complete only after every file in mk/ has been read.
.SECONDEXPANSION:
$(BUILD)/fuzz-%: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $$(LIBRARY_OBJECTS)
	$(link)
