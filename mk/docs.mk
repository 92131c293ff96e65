.PHONY: docs

docs:
	$(Q)$(PYTHON) -m tools.docs.features > docs/features.md
