#include "tests/fuzz/score_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct model model;

	if (!model__load(&model, fuzz_file(data, size))) {
		score_model(&model);
		model__release(&model);
	}
	return 0;
}
