#include <criterion/criterion.h>

#include "util/array.h"
#include "util/duration.h"

Test(duration, units)
{
	static const struct {
		const char *text;
		double seconds;
	} cases[] = {
		{ "250ms", 0.25 }, { "1.5s", 1.5 }, { "10m", 600 }, { "2h", 7200 }, { "3", 3 }
	};
	double seconds;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_assert_eq(duration_parse(cases[i].text, &seconds), 0);
		cr_assert_float_eq(seconds, cases[i].seconds, 1e-12);
	}
}

Test(duration, nonsense_is_refused)
{
	static const char *const texts[] = { "", "s", "-1s", "5x", "nan", "inf" };
	double seconds;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		cr_assert_lt(duration_parse(texts[i], &seconds), 0, "%s", texts[i]);
}
