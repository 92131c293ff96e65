# make bench-tan [DATA=/dir]   the TAN's speed and, given the public tables, its accuracy
.PHONY: bench-tan

$(BUILD)/bench-tan: $(BUILD)/tools/bench/tan/speed.o $(MODEL_OBJECTS)
	$(link)

bench-tan: $(BUILD)/bench-tan $(BUILD)/stalldx
	$(Q)$(BUILD)/bench-tan
	$(Q)$(if $(DATA),$(PYTHON) tools/bench/tan/accuracy.py $(BUILD)/stalldx '$(DATA)',\
		echo 'accuracy skipped: DATA=/dir names the folder of public tables')
