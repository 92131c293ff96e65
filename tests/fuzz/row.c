/* Stored rows once inflated: zlib's checksum would keep a fuzzer from reaching them in a chunk. */
#include "agent/history/encoding/row.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct record record;
	static struct layout layout;
	struct cursor in = { data, size, false };
	struct row_base base = { 0 };

	layout__read(&layout, &in);
	while (in.left && !in.failed) {
		row_read_values(&in, &layout, &base, &record);
		row_read_details(&in, &layout, &record.sample);
		json_decref(record__to_full_json(&record));
	}
	return 0;
}
