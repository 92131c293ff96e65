# The built-in models: model/stock/stock.json and, in place of the kinds that it holds, MODEL=file.
# A cross build takes EMBED_MODEL from a native one.
EMBED_MODEL ?= $(BUILD)/embed-model
STOCK_MODEL := $(wildcard model/stock/stock.json)

TEST_PROGRAMS += $(EMBED_MODEL)
GENERATED_HEADERS += $(BUILD)/gbdt_scorer_source.inc $(BUILD)/tan_scorer_source.inc
GENERATED_SOURCES += $(if $(STOCK_MODEL),$(BUILD)/stock_model.c) $(BUILD)/own_model.c

$(BUILD)/gbdt_scorer_source.inc: $(addprefix model/gbdt/score/,layout.h steps.h kernel.h)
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

# Comparisons with other learners and scorers; docs/gbdt.md gives their results.
.PHONY: bench-learning bench-scoring gbdt-bench-deps
LINT_PACKAGES += libxgboost-dev
SCORING := $(BUILD)/bench/scoring

gbdt-bench-deps:
	$(Q)tools/setup/install-packages.sh python3-xgboost python3-sklearn libxgboost-dev time

# make bench-learning DATA=/dir [PARTS='dbsherlock hpas hpas-peers preset speed growth']
bench-learning: $(BUILD)/stalldx gbdt-bench-deps
	$(if $(DATA),,$(error give DATA, the folder that holds dbsherlock.csv.gz and hpas-ldms.csv.gz))
	$(Q)$(PYTHON) -m tools.bench.learning $< '$(DATA)' $(PARTS)

bench-scoring: $(SCORING)/bench-scoring
	$(Q)$< $(SCORING)/xgboost.json $(SCORING)/rows.bin

$(SCORING)/if_else.c: tools/bench/scoring/prepare.py | gbdt-bench-deps
	@mkdir -p $(@D)
	$(Q)$(PYTHON) $< $(@D)

$(SCORING)/if_else.o: $(SCORING)/if_else.c
	$(Q)$(CC) -O2 -c $< -o $@

$(BUILD)/tools/bench/scoring/scoring.o: | gbdt-bench-deps
$(SCORING)/bench-scoring: LIBS += -lxgboost
$(SCORING)/bench-scoring: $(BUILD)/tools/bench/scoring/scoring.o $(SCORING)/if_else.o $(MODEL_OBJECTS)
	$(link)
