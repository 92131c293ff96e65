# libpsx must come before libcap, whose hook for changing every thread it replaces.
MODULES := libpsx $(MODULES) sqlite3 libevent_core libevent_extra inih
TEST_PACKAGES += util-linux mount e2fsprogs iproute2 prometheus
BUILD_PACKAGES += libsqlite3-dev libevent-dev libinih-dev

# The survival tests at full length; test-survival-sanitized runs the agent's under sanitizers.
.PHONY: test-survival test-survival-sanitized
SURVIVAL_TESTS ?= tests/live/daemon

test-survival: $(BUILD)/stalldx lab
	$(Q)STALLDX=$(abspath $<) SURVIVAL=long $(PYTHON) -m pytest -q -s $(SURVIVAL_TESTS)

test-survival-sanitized:
	$(Q)$(MAKE) $(JOBS) BUILD=$(BUILD)/sanitized \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all' test-survival
