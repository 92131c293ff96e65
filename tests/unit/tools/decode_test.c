#include <bpf/btf.h>
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tools/cli/inspect/decode.h"

static void expect_decoded(const struct btf *btf, int type, const void *data, size_t size,
			   const char *expected)
{
	char *text = NULL;
	size_t length;
	struct json_stream stream = { .out = open_memstream(&text, &length) };

	decode_value(&stream, btf, type, data, size);
	fclose(stream.out);
	cr_expect_str_eq(text, expected);
	free(text);
}

Test(decode, integers_keep_every_bit)
{
	struct btf *btf = btf__new_empty();
	uint64_t ones = UINT64_MAX;

	expect_decoded(btf, btf__add_int(btf, "u64", 8, 0), &ones, 8, "18446744073709551615");
	expect_decoded(btf, btf__add_int(btf, "s16", 2, BTF_INT_SIGNED), &ones, 2, "-1");
	expect_decoded(btf, btf__add_int(btf, "_Bool", 1, BTF_INT_BOOL), &ones, 1, "true");
	btf__free(btf);
}

Test(decode, only_printable_terminated_characters_are_text)
{
	struct btf *btf = btf__new_empty();
	int character = btf__add_int(btf, "char", 1, BTF_INT_SIGNED);
	int name = btf__add_array(btf, character, character, 3);

	expect_decoded(btf, name, "a\"", 3, "\"a\\\"\"");
	expect_decoded(btf, name, "a\x1b", 3, "[97,27,0]");
	expect_decoded(btf, name, "abc", 3, "[97,98,99]");
	btf__free(btf);
}

Test(decode, members_may_be_enums_and_bit_fields)
{
	struct btf *btf = btf__new_empty();
	int byte = btf__add_int(btf, "u8", 1, 0), side = btf__add_enum(btf, "side", 1), pair;

	btf__add_enum_value(btf, "WRITE", 1);
	pair = btf__add_struct(btf, "pair", 2);
	btf__add_field(btf, "side", side, 0, 0);
	btf__add_field(btf, "high", byte, 12, 4);
	expect_decoded(btf, pair, "\x01\xa5", 2, "{\"side\":\"WRITE\",\"high\":\"0xa\"}");
	expect_decoded(btf, side, "\x07", 1, "7");
	btf__free(btf);
}

Test(decode, what_does_not_fit_its_type_stays_bytes)
{
	struct btf *btf = btf__new_empty();

	expect_decoded(btf, btf__add_int(btf, "u64", 8, 0), "\x01", 1, "[\"0x01\"]");
	expect_decoded(btf, 99, "\x01", 1, "[\"0x01\"]");
	btf__free(btf);
}
