.PHONY: docs

docs: $(BUILD)/resources.def
	$(Q)$(PYTHON) -m tools.docs.features $< > docs/features.md
