# make lint and make format take the whole tree, or FILES="a.c b.py".
.PHONY: lint lint-deps format
FILES ?= $(shell git ls-files --cached --others --exclude-standard)
C_FILES = $(filter %.c %.h,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
tidy = printf '%s\n' $(1) | xargs -r -P$(or $(TIDY_JOBS),1) -I{} clang-tidy --quiet {} -- $(2) -fno-caret-diagnostics
run_on = $(if $(strip $(2)),$(Q)$(1) $(2))

lint-deps:
	$(Q)tools/setup/install-packages.sh $(LINT_PACKAGES)

format:
	$(call run_on,clang-format -i,$(C_FILES))

lint: $(GENERATED_HEADERS)
	$(call run_on,clang-format --dry-run -Werror,$(C_FILES))
	$(call run_on,shellcheck -x,$(filter %.sh %.bash .ci/run,$(FILES)))
	$(call run_on,$(PYTHON) -m flake8,$(PYTHON_FILES))
	$(call run_on,$(PYTHON) -m mypy,$(filter-out tests/%,$(PYTHON_FILES)))
	$(Q)$(call tidy,$(filter-out %.bpf.c,$(filter %.c,$(FILES))),$(HOST_FLAGS))
	$(Q)$(call tidy,$(filter %.bpf.c,$(FILES)),$(BPF_FLAGS))
