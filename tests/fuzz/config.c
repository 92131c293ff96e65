#include "agent/runtime/config_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct config_file file;

	config_file__read(&file, fuzz_file(data, size));
	config_file__release(&file);
	return 0;
}
