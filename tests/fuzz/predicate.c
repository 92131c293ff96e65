#include "model/learn/rows/predicate.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char rows[] = "a,rt,label\n1,2,x\n,3,y\n5,0,x\n";
	struct table *table = table__parse("table", rows, strlen(rows), NULL);
	char *text = fuzz_text(data, size);
	struct predicate *predicate = predicate__parse(text);

	if (predicate && table)
		free(predicate__apply(predicate, table));
	predicate__free(predicate);
	table__free(table);
	free(text);
	return 0;
}
