#include <criterion/criterion.h>

#include "util/duration.h"
#include "util/text.h"

Test(text, escapes_what_a_terminal_would_obey)
{
	cr_assert_str_eq(PRINTABLE("a\033[2Jb\n"), "a\\x1b[2Jb\\x0a");
	cr_assert_str_eq(PRINTABLE("\xc2\x9b"), "\\xc2\\x9b");
	cr_assert_str_eq(PRINTABLE("naïve \"名\""), "naïve \"名\"");
}

Test(text, escapes_invalid_and_cut_characters)
{
	char out[32];

	cr_assert_str_eq(text_valid_utf8(out, sizeof(out), "a\xff\n\xe5\x90"),
			 "a\\xff\n\\xe5\\x90");
	cr_assert_str_eq(text_valid_utf8(out, sizeof(out), "\xed\xa0\x80"), "\\xed\\xa0\\x80");
	cr_assert_str_eq(text_valid_utf8(out, 5, "ab名"), "ab");
}

Test(duration, parses_units_and_refuses_the_rest)
{
	const char *bad[] = { "", "-1s", "5x", "nan", "1e3s", "0x10", "s", "999999999d" };
	double seconds;

	cr_assert(duration_parse("250ms", &seconds) == 0 && seconds == 0.25);
	cr_assert(duration_parse("1.5H", &seconds) == 0 && seconds == 5400);
	cr_assert(duration_parse("3", &seconds) == 0 && seconds == 3);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++)
		cr_assert_lt(duration_parse(bad[i], &seconds), 0, "%s", bad[i]);
}

Test(text, a_name_stays_one_word_of_a_command)
{
	char cut[10];

	cr_assert_str_eq(SHELL_WORD("user@1.service"), "user@1.service");
	cr_assert_str_eq(SHELL_WORD("Web Content"), "'Web Content'");
	cr_assert_str_eq(SHELL_WORD("x';$(id)"), "'x'\\'';$(id)'");
	cr_assert_str_eq(text_shell_word(cut, sizeof(cut), "a b'c'd"), "'a b'\\'''");
}
