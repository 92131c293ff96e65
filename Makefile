# make            build build/stalldx; installs nothing
# sudo make run   install what is missing, build, and diagnose this host
# sudo make test  install what is missing, build, and run every test
#
# Each file in mk/ adds one area's rules, and may add to the lists below.

VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
PYTHON ?= /usr/bin/python3
BPFTOOL ?= $(shell tools/setup/find-bpftool.sh)
CFLAGS ?= -O2 -g
Q := $(if $(V),,@)
say = $(if $(V),@:,@printf '  %-8s %s\n' '$(1)' '$(2)')

# The folders of agent/resources, in the order in which people see them.
RESOURCES := cpu memory disk filesystem network

# pkg-config modules, other link flags, and Debian packages.
MODULES := libbpf zlib jansson
LIBS := -lm -pthread
BUILD_PACKAGES := gcc libc6-dev pkg-config clang llvm libbpf-dev libelf-dev zlib1g-dev libjansson-dev
TEST_PACKAGES := libcriterion-dev python3 python3-pytest
LINT_PACKAGES := clang-format clang-tidy shellcheck flake8 mypy
# Sources that rules generate, and programs that the tests need beside build/stalldx.
GENERATED_SOURCES :=
TEST_PROGRAMS :=

find = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

MODEL_OBJECTS := $(call objects,$(call find,util model,*.c))
AGENT_OBJECTS := $(call objects,$(call find,agent,*.c))
CLI_OBJECTS := $(call objects,$(call find,tools/cli,*.c))
UNIT_OBJECTS := $(call objects,$(call find,tests/unit,*.c))
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/%.skel.h,$(wildcard bpf/*.bpf.c))
GENERATED_HEADERS := $(SKELETONS) $(BUILD)/cli_objects.def $(BUILD)/resources.def

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# Contraction is off so that a model trains and scores alike on every architecture.
HOST_FLAGS = -std=c11 -D_GNU_SOURCE -DSTALLDX_VERSION='"$(VERSION)"' -ffp-contract=off \
	$(WARNINGS) -I. -isystem $(BUILD) $(MODULE_FLAGS)
MODULE_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MODULES) 2>/dev/null))
LINK_LIBS = $(shell pkg-config $(if $(STATIC),--static) --libs $(MODULES)) $(LIBS)
BPF_FLAGS := -std=gnu11 -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Wno-unused-parameter -I. -I$(BUILD)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE
all: $(BUILD)/stalldx

include $(sort $(wildcard mk/*.mk))

GENERATED_OBJECTS := $(GENERATED_SOURCES:.c=.o)
LIBRARY_OBJECTS := $(MODEL_OBJECTS) $(AGENT_OBJECTS) $(GENERATED_OBJECTS)

define compile
$(call say,CC,$@)
@mkdir -p $(@D)
$(Q)$(CC) $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@
endef

define link
$(call say,LINK,$@)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK_LIBS) -o $@
endef

$(BUILD)/stalldx: $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	$(link)

$(BUILD)/unit-tests: LIBS += -lcriterion
$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(LIBRARY_OBJECTS) $(filter-out %/cli/main.o,$(CLI_OBJECTS))
	$(link)

$(BUILD)/%.o: %.c | $(GENERATED_HEADERS)
	$(compile)

$(GENERATED_OBJECTS): %.o: %.c
	$(compile)

$(BUILD)/%.bpf.o: %.bpf.c | $(BUILD)/resources.def
	$(call say,BPF,$@)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@
	$(Q)llvm-strip -g $@

# The analyser sees a leak that is not there in the code that bpftool writes.
$(BUILD)/%.skel.h: $(BUILD)/%.bpf.o
	$(call say,SKEL,$@)
	$(Q){ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf && \
		echo '// NOLINTEND'; } > $@

# Each file in tools/cli/objects is one object of the command line.
$(BUILD)/cli_objects.def: FORCE
	@mkdir -p $(@D)
	@printf 'OBJECT(%s)\n' $(basename $(notdir $(sort $(wildcard tools/cli/objects/*.c)))) > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/resources.def: tools/setup/join-names.sh Makefile agent/core/names.def \
		$(RESOURCES:%=agent/resources/%/names.def)
	@mkdir -p $(@D)
	$(Q)$< $(RESOURCES) > $@

clean:
	rm -rf $(BUILD)

-include $(call find,$(addprefix $(BUILD)/,agent bpf model tests tools util),*.d)
