# make install [PREFIX=/usr/local] [DESTDIR=]    make uninstall    make deb    make STATIC=1
.PHONY: install uninstall deb manual
PREFIX ?= /usr/local
PACKAGING := tools/packaging
MANUAL := $(BUILD)/manual
STATIC_OBJECTS := $(call objects,$(wildcard $(PACKAGING)/static_*.c))

# Linking depends on this linker script, which holds only a comment, so that a change of STATIC
# links again.
$(BUILD)/stalldx: $(BUILD)/link-mode.ld $(if $(STATIC),$(STATIC_OBJECTS))
$(BUILD)/link-mode.ld: FORCE
	@mkdir -p $(@D)
	@echo '/* STATIC=$(STATIC) */' | cmp -s - $@ || echo '/* STATIC=$(STATIC) */' > $@

$(BUILD)/stalldx $(BUILD)/stalldx-static: private LDFLAGS += $(if $(STATIC),-static)
$(BUILD)/stalldx $(BUILD)/stalldx-static: private STATIC_TLS = \
	$(if $(STATIC),-T $(PACKAGING)/static_tls.ld -levent_openssl \
		$(shell pkg-config --static --libs libssl))
$(BUILD)/stalldx-static: private STATIC := 1
$(BUILD)/stalldx-static: $(STATIC_OBJECTS) $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	$(link)

# The man pages and the completion come from the parser's own tables.
$(BUILD)/write-manual: private override STATIC :=
$(BUILD)/write-manual: $(call objects,$(wildcard $(PACKAGING)/manual/*.c)) \
		$(COMMAND_OBJECTS) $(LIBRARY_OBJECTS)
	$(link)

manual: $(MANUAL)/stalldx.bash
$(MANUAL)/stalldx.bash: $(BUILD)/write-manual $(PACKAGING)/manual/complete.bash
	$(call say,GEN,$(MANUAL))
	$(Q)rm -rf $(MANUAL) && mkdir -p $(MANUAL)
	$(Q)$< $(MANUAL) > $@
	$(Q)cat $(PACKAGING)/manual/complete.bash >> $@

INSTALL_ROOT = $(DESTDIR)$(PREFIX)
install: all manual
	$(call say,INSTALL,$(INSTALL_ROOT))
	$(Q)install -D -t '$(INSTALL_ROOT)/bin' $(BUILD)/stalldx
	$(Q)install -D -m 644 -t '$(INSTALL_ROOT)/share/man/man8' $(MANUAL)/*.8
	$(Q)install -D -m 644 $(MANUAL)/stalldx.bash \
		'$(INSTALL_ROOT)/share/bash-completion/completions/stalldx'
	$(Q)sed 's|@BINDIR@|$(PREFIX)/bin|' $(PACKAGING)/systemd/stalldx.service.in | \
		install -D -m 644 /dev/stdin '$(INSTALL_ROOT)/lib/systemd/system/stalldx.service'
	$(Q)install -D -m 644 $(PACKAGING)/systemd/stalldx.sysusers \
		'$(INSTALL_ROOT)/lib/sysusers.d/stalldx.conf'
	$(Q)install -D -m 644 -t '$(INSTALL_ROOT)/share/stalldx' $(PACKAGING)/stalldx.conf \
		$(PACKAGING)/fleet/*
	$(Q)install -D -m 644 -t '$(INSTALL_ROOT)/share/doc/stalldx' LICENSE
	$(Q)for page in README.md CHANGELOG.md; do sed 's|](docs/|](|g' $$page | \
		install -m 644 /dev/stdin '$(INSTALL_ROOT)/share/doc/stalldx/'$$page || exit; done
	$(Q)find docs -type f -printf '%P\0' | \
		xargs -0 -I{} install -D -m 644 docs/{} '$(INSTALL_ROOT)/share/doc/stalldx/{}'

uninstall:
	$(Q)cd '$(INSTALL_ROOT)' && rm -rf bin/stalldx share/man/man8/stalldx.8 \
		share/man/man8/stalldx-*.8 share/bash-completion/completions/stalldx \
		lib/systemd/system/stalldx.service lib/sysusers.d/stalldx.conf share/stalldx \
		share/doc/stalldx

DEB_DIR ?= $(BUILD)
deb: all manual
	$(Q)rm -rf '$(DEB_DIR)/deb-root'
	$(Q)$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR='$(DEB_DIR)/deb-root'
	$(Q)$(PACKAGING)/debian/build.sh '$(DEB_DIR)/deb-root' $(VERSION) '$(DEB_DIR)'
