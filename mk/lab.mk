# The fault lab (docs/lab.md).
.PHONY: lab
TEST_PACKAGES += util-linux mount e2fsprogs stress-ng
TEST_PROGRAMS += $(BUILD)/lab-load

lab: $(BUILD)/stalldx $(BUILD)/lab-load

$(BUILD)/lab-load: $(call objects,$(call find,tools/lab/load,*.c))
	$(link)
