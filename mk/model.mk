# The built-in models: model/stock/stock.json and, in place of the kinds that it holds, MODEL=file.
# A cross build takes EMBED_MODEL from a native one.
EMBED_MODEL ?= $(BUILD)/embed-model
STOCK_MODEL := $(wildcard model/stock/stock.json)

GENERATED_HEADERS += $(BUILD)/gbdt_scorer_source.inc $(BUILD)/tan_scorer_source.inc
GENERATED_SOURCES += $(if $(STOCK_MODEL),$(BUILD)/stock_model.c) $(BUILD)/own_model.c

$(BUILD)/gbdt_scorer_source.inc: model/gbdt/score/layout.h model/gbdt/score/kernel.h
$(BUILD)/tan_scorer_source.inc: model/tan/scorer.h
$(BUILD)/gbdt_scorer_source.inc $(BUILD)/tan_scorer_source.inc:
	@mkdir -p $(@D)
	$(Q)sed -e '/^#pragma once/d' -e '/^#include "/d' -e 's/[\\"]/\\&/g' -e 's/.*/"&",/' $^ > $@

$(BUILD)/embed-model: $(BUILD)/tools/embed/embed_model.o $(MODEL_OBJECTS)
	$(link)

$(BUILD)/stock_model.c: $(STOCK_MODEL) $(EMBED_MODEL)
	$(call say,MODEL,$<)
	$(Q)$(EMBED_MODEL) default $< $@

# Always remade and compared, since MODEL may name another file than last time, or none.
$(BUILD)/own_model.c: FORCE $(if $(MODEL),$(EMBED_MODEL))
	@mkdir -p $(@D)
	$(Q)$(if $(MODEL),$(EMBED_MODEL) stalldx '$(MODEL)' $@.new,: > $@.new)
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
