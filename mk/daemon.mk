MODULES += sqlite3 libevent_core libevent_extra inih libpsx
BUILD_PACKAGES += libsqlite3-dev libevent-dev libinih-dev
GENERATED_HEADERS += $(BUILD)/extensions.def

# Each file in agent/extensions is one extension of the agent.
$(BUILD)/extensions.def: FORCE
	@mkdir -p $(@D)
	@echo '$(patsubst agent/extensions/%.c,EXTENSION(%),$(sort $(wildcard agent/extensions/*.c)))' > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
