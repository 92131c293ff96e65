#include "tools/cli/top/feed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/base/error.h"
#include "model/base/text.h"
#include "tools/cli/live.h"
#include "tools/cli/source.h"

#define KEPT_SAMPLES 1800

/* One of our own samples. It is allocated only as far as its last finding. */
struct kept {
	double time, elapsed;
	float features[FEATURE_COUNT];
	struct verdict verdict;
};

struct feed {
	struct source *source;
	struct monitor *monitor;
	char host[256];
	struct kept *ring[KEPT_SAMPLES];
	size_t taken;
	struct observation visited;
};

static int start_collecting(struct feed *feed, const struct cli_args *args)
{
	struct live_run run;
	int err = live_run__parse(&run, args, 0);

	if (err)
		return err;
	run.monitor.always_attribute = true;
	feed->monitor = monitor__open(&run.monitor);
	if (!feed->monitor)
		return error_set(errno, "no agent is running, and top cannot collect by itself: %s",
				 error_message());
	gethostname(feed->host, sizeof(feed->host) - 1);
	return 0;
}

struct feed *feed__open(const struct cli_args *args)
{
	struct feed *feed = calloc(1, sizeof(*feed));
	bool stored =
		cli_text(args, "state") || cli_text(args, "data") || cli_text(args, "incident");

	if (!feed) {
		error_no_memory();
		return NULL;
	}
	feed->source = cli_open_source(args);
	if (feed->source) {
		text_copy(feed->host, sizeof(feed->host), source__host(feed->source));
		return feed;
	}
	if (errno == ECONNREFUSED && !stored && !start_collecting(feed, args))
		return feed;
	free(feed);
	return NULL;
}

void feed__close(struct feed *feed)
{
	if (!feed)
		return;
	if (feed->source)
		cli_close_source(feed->source);
	monitor__close(feed->monitor);
	for (size_t i = 0; i < KEPT_SAMPLES; i++)
		free(feed->ring[i]);
	free(feed);
}

bool feed__is_live(const struct feed *feed)
{
	return feed->monitor || source__socket(feed->source);
}

const char *feed__kind(const struct feed *feed)
{
	if (feed->monitor)
		return "collecting";
	return feed__is_live(feed) ? "agent" : "recording";
}

const char *feed__host(const struct feed *feed)
{
	return feed->host;
}

int feed__fd(const struct feed *feed)
{
	return feed->monitor ? monitor__fd(feed->monitor) : -1;
}

int feed__collect(struct feed *feed)
{
	const struct observation *observation = monitor__next(feed->monitor);
	struct kept **slot = &feed->ring[feed->taken % KEPT_SAMPLES], *kept;

	if (!observation)
		return -errno;
	kept = realloc(*slot, offsetof(struct kept, verdict.findings) +
				      observation->verdict.finding_count * sizeof(struct finding));
	if (!kept)
		return error_no_memory();
	kept->time = observation->sample.time;
	kept->elapsed = observation->sample.elapsed;
	memcpy(kept->features, observation->sample.features, sizeof(kept->features));
	verdict__copy(&kept->verdict, &observation->verdict);
	*slot = kept;
	feed->taken++;
	return 0;
}

static size_t oldest(const struct feed *feed)
{
	return feed->taken > KEPT_SAMPLES ? feed->taken - KEPT_SAMPLES : 0;
}

static const struct kept *kept_at(const struct feed *feed, size_t number)
{
	return feed->ring[number % KEPT_SAMPLES];
}

int feed__extent(struct feed *feed, double *first, double *last)
{
	if (feed->source)
		return source__extent(feed->source, first, last);
	*first = feed->taken ? kept_at(feed, oldest(feed))->time : NAN;
	*last = feed->taken ? kept_at(feed, feed->taken - 1)->time : NAN;
	return 0;
}

int feed__scan(struct feed *feed, struct span span, moment_visitor visit, void *context)
{
	struct sample *sample = &feed->visited.sample;
	int result = 0;

	if (feed->source)
		return source__scan(feed->source, span, visit, context);
	for (size_t number = oldest(feed); !result && number < feed->taken; number++) {
		const struct kept *kept = kept_at(feed, number);

		if (kept->time < span.since || kept->time > span.until)
			continue;
		sample->time = kept->time;
		sample->elapsed = kept->elapsed;
		memcpy(sample->features, kept->features, sizeof(kept->features));
		verdict__copy(&feed->visited.verdict, &kept->verdict);
		result = visit(context, &(struct moment){ .observation = &feed->visited });
	}
	return result;
}

/* Among our own samples, an incident is an unbroken run of faults. */
json_t *feed__incidents(struct feed *feed)
{
	json_t *incidents, *open = NULL;

	if (feed->source)
		return source__incidents(feed->source, ALL_TIME);
	incidents = json_array();
	for (size_t number = oldest(feed); number < feed->taken; number++) {
		const struct kept *kept = kept_at(feed, number);

		if (!kept->verdict.finding_count) {
			open = NULL;
			continue;
		}
		if (!open) {
			open = json_pack("{sIsf}", "id", (json_int_t)json_array_size(incidents) + 1,
					 "start", kept->time);
			json_array_append_new(incidents, open);
		}
		json_object_set_new(open, "last", json_real(kept->time));
	}
	return incidents;
}

json_t *feed__incident(struct feed *feed, const char *id)
{
	return cli_incident(feed->source, id);
}
