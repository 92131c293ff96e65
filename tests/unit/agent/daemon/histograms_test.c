#include <criterion/criterion.h>
#include <event2/buffer.h>
#include <stdio.h>
#include <string.h>

#include "agent/daemon/routes/histograms.h"

static void add(struct histograms *histograms, const char *device, double elapsed)
{
	struct sample sample = { .elapsed = elapsed };
	int place = sample__add_place(&sample, PLACE_DEVICE, 1, device);

	sample__add_histogram(&sample, &(struct histogram){ "read", place, 5000, { 1, 0, 1 } });
	histograms__add(histograms, &sample);
	sample__release(&sample);
}

Test(latency, buckets_are_cumulative_and_names_that_show_alike_are_merged)
{
	struct exposition out = { .text = evbuffer_new() };
	struct histograms histograms = { 0 };
	const char *text;

	add(&histograms, "\"\n\xff", 1);
	add(&histograms, "\"\\x0a\\xff", 1);
	histograms__write(&histograms, &out);
	evbuffer_add(out.text, "", 1);
	text = (const char *)evbuffer_pullup(out.text, -1);
	cr_assert_eq(histograms.count, 1);
	cr_assert(
		strstr(text, "{histogram=\"read\",place=\"\\\"\\\\x0a\\\\xff\",le=\"1e-06\"} 2\n"));
	cr_assert(strstr(text, "le=\"2e-06\"} 2\n") && strstr(text, "le=\"4e-06\"} 4\n"));
	cr_assert(strstr(text, "le=\"+Inf\"} 4\n") && strstr(text, "xff\"} 1e-05\n"));
	evbuffer_free(out.text);
	histograms__release(&histograms);
}

Test(latency, series_are_capped_and_expire)
{
	struct histograms histograms = { 0 };

	for (int i = 0; i < HISTOGRAM_SERIES_MAX + 10; i++) {
		char name[16];

		snprintf(name, sizeof(name), "loop%d", i);
		add(&histograms, name, 1);
	}
	cr_assert(histograms.count == HISTOGRAM_SERIES_MAX && histograms.dropped == 10);
	add(&histograms, "loop0", 4000);
	cr_assert_eq(histograms.count, 1);
	histograms__release(&histograms);
}
