#include "model/file/xgboost.h"

#include "tests/fuzz/score_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct model model = { .gbdt = gbdt__import_xgboost(fuzz_file(data, size),
							    (struct xgboost_names){ 0 }) };

	if (model.gbdt && !model__lower(&model))
		score_model(&model);
	model__release(&model);
	return 0;
}
