#include "util/duration.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	double seconds;

	if (!duration_parse(text, &seconds) && !(seconds >= 0 && isfinite(seconds)))
		abort();
	free(text);
	return 0;
}
