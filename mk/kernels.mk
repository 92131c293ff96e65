# Other kernels and another architecture, under emulation (docs/kernels.md).
.PHONY: guest-deps test-kernels test-arm64 corpus-guests
TEST_PACKAGES += busybox-static debian-archive-keyring
# tests/e2e/test_null_arguments.py reads every compiled program.
TEST_PACKAGES += python3-pyelftools
TEST_PROGRAMS += $(call objects,$(call find,tools tests/fixtures,*.bpf.c))
GUEST_PACKAGES = $(TEST_PACKAGES) kmod dmsetup netbase procps
GUEST = STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m tools.guest
SERIES ?= 5.10 6.1 6.12

GUEST_FAULTS := runqueue/pinned_spinners cache_thrash/lookups_in_small_cache \
	io_throttle/reads_over_iops_limit disk_full/preallocation net_out/upload_through_shaper
GUEST_TESTS := tests/live/test_sched_and_paging.py tests/live/disk tests/live/net/test_net_counts.py \
	tests/live/net/test_net_layers.py \
	tests/live/net/test_net_layers.py \
	$(GUEST_FAULTS:%='tests/live/test_diagnose.py::test_an_injected_fault_is_named_with_evidence_and_its_culprit[%]') \
	tests/live/guest

# One needs more interrupts than emulation can make, and the other takes it many minutes.
GUEST_TESTS += -k 'not test_switches_and_interrupts and not test_interfaces_come_and_go'

guest-deps:
	$(Q)tools/setup/install-packages.sh $(BUILD_PACKAGES) $(GUEST_PACKAGES)
	$(Q)$(MAKE) lab

# PSI is off, as some distributions have it, so that nothing comes to depend on it.
test-kernels: guest-deps
	$(Q)failed=; for series in $(SERIES); do \
		$(GUEST) --series $$series --possible-cpus 128 --kernel-options psi=0 test $(GUEST_TESTS) || failed="$$failed $$series"; \
	done; test -z "$$failed" || { echo "Failed on:$$failed"; exit 1; }

# Emulation makes everything slow, so only scenarios whose harm is made by the guest's kernel serve.
GUEST_TRAINING := page_out/over_memory_high cpu_throttle/spinner_under_quota \
	runqueue/pinned_spinners cache_thrash/lookups_in_small_cache disk_full/log_in_tmpfs \
	normal/io_limit_not_reached
GUEST_HOLDOUT := cache_thrash/checksums_in_small_cache io_throttle/dd_over_iops_limit disk_full/archives

corpus-guests: guest-deps
	$(Q)$(GUEST) --cpus 4 record train $(GUEST_TRAINING)
	$(Q)$(GUEST) --cpus 4 record holdout $(GUEST_HOLDOUT)

ARM64 := $(BUILD)/arm64
ARM64_ROOT := $(abspath $(BUILD)/guests/root-arm64)
ARM64_LIBRARIES := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_LIBRARIES)/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
	$(MAKE) BUILD=$(ARM64) EMBED_MODEL=$(BUILD)/embed-model \
	CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT) -B$(ARM64_LIBRARIES)'

$(ARM64_ROOT):
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m tools.guest.sysroot $@ \
		$(sort $(filter %-dev,$(BUILD_PACKAGES))) libcriterion-dev busybox-static

test-arm64: all $(ARM64_ROOT)
	$(Q)tools/setup/install-packages.sh gcc-aarch64-linux-gnu qemu-user
	$(Q)+$(ARM64_MAKE) $(ARM64)/stalldx-static $(ARM64)/unit-tests
	$(Q)tools/guest/emulate-arm64.sh $(ARM64_ROOT) $(ARM64)/unit-tests
	$(Q)STALLDX=$(abspath $(BUILD)/stalldx) $(PYTHON) -m pytest -q tests/e2e/test_other_kernel.py
