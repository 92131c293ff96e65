#include <math.h>

#include "agent/core/findings/wording.h"

/* In the share of its time that the worst workload stalls. */
#define STALL_MEDIUM 0.15
#define STALL_HIGH 0.5

static bool in_limited_cgroup(const struct location *location)
{
	return location->place != NO_PLACE &&
	       location->sample->places[location->place].kind == PLACE_CGROUP;
}

static bool harms_another(const struct finding *finding)
{
	return finding->culprit_count && finding->victim_count &&
	       finding->culprits[0].pid != finding->victims[0].pid;
}

static void advise_more_memory(const struct location *location, struct finding *finding)
{
	const char *culprit = finding__culprit(finding, "the largest process");
	float limit = sample__reading(location->sample, location->place, FEATURE_memory_limit);
	char size[32] = "";

	if (limit > 0)
		snprintf(size, sizeof(size), "%s ", WITH_UNIT(limit, "B"));
	if (!in_limited_cgroup(location))
		ADVISE(finding,
		       "make %s use less memory, give it a limit of its own, or add memory",
		       culprit);
	else if (harms_another(finding))
		ADVISE(finding,
		       "make %s use less memory or give it a limit of its own, or raise the "
		       "%smemory limit of %s",
		       culprit, size, location__name(location, ""));
	else
		ADVISE(finding, "raise the %smemory limit of %s, or make %s use less", size,
		       location__name(location, ""), culprit);
}

static void describe_page_in(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	float stall = features[FEATURE_major_fault_stall];
	bool from_swap = features[FEATURE_swap_in] >= features[FEATURE_major_faults] / 2;

	finding->severity = severity_of(stall, STALL_MEDIUM, STALL_HIGH);
	SUMMARISE(finding, "%s stalled %s of the time on major faults (%s), mostly %s.",
		  finding__victim(finding, "A workload"), WITH_UNIT(stall, "share"),
		  WITH_UNIT(features[FEATURE_major_faults], "1/s"),
		  from_swap ? "reading back from swap" : "on mapped files");
	if (from_swap || features[FEATURE_cache_refault_stall] > stall / 2)
		advise_more_memory(location, finding);
	else
		ADVISE(finding,
		       "read the files that %s maps into the cache first, or use faster storage",
		       finding__victim(finding, "it"));
}

static void describe_page_out(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	float swapping = features[FEATURE_swap_out_stall];
	float starved = features[FEATURE_memory_starved_stall];

	finding->severity = severity_of(fmaxf(swapping, starved), STALL_MEDIUM, STALL_HIGH);
	if (features[FEATURE_swap_out] > 0)
		SUMMARISE(finding, "Reclaim pushed %s to swap, and %s lost %s of its time to it.",
			  WITH_UNIT(features[FEATURE_swap_out], "pages/s"),
			  finding__victim(finding, "the worst workload"),
			  WITH_UNIT(fmaxf(swapping, starved), "share"));
	else
		SUMMARISE(finding,
			  "%s stalled %s of the time for memory that cannot be swapped out.",
			  finding__victim(finding, "A workload"), WITH_UNIT(starved, "share"));
	advise_more_memory(location, finding);
}

static void describe_cache_read(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	float stall = features[FEATURE_cache_miss_stall], others = 0;

	/* A scan that delays only itself is doing its job. */
	for (size_t i = 0; i < finding->victim_count; i++)
		if (!finding->culprit_count ||
		    !party__same(&finding->victims[i], &finding->culprits[0]))
			others = fmaxf(others, fminf(finding->victims[i].stalled, stall));
	finding->severity = severity_of(others, STALL_MEDIUM, STALL_HIGH);
	SUMMARISE(finding, "%s stalled %s of the time reading uncached data; the cache took in %s.",
		  finding__victim(finding, "A workload"), WITH_UNIT(stall, "share"),
		  WITH_UNIT(features[FEATURE_cache_fills], "B/s"));
	ADVISE(finding, "if %s is a backup or a scan, let it finish or limit its reads (io.max)",
	       finding__culprit(finding, "the reader"));
}

static void describe_cache_write(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	float stall = features[FEATURE_cache_dirty_stall];

	finding->severity = severity_of(stall, STALL_MEDIUM, STALL_HIGH);
	SUMMARISE(finding,
		  "%s was paused %s of the time for writeback to catch up; writers got %s.",
		  finding__victim(finding, "A writer"), WITH_UNIT(stall, "share"),
		  WITH_UNIT(features[FEATURE_cache_dirtied], "B/s"));
	ADVISE(finding,
	       "slow %s down or give it faster storage; a higher %s only helps with bursts",
	       finding__culprit(finding, "the heaviest writer"),
	       in_limited_cgroup(location) ? "memory limit" : "dirty limit");
}

static void describe_cache_thrash(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	float stall = features[FEATURE_cache_refault_stall];
	char taker[64] = "";

	if (harms_another(finding))
		snprintf(taker, sizeof(taker), "; %s has taken the room",
			 finding__culprit(finding, ""));
	finding->severity = severity_of(stall, STALL_MEDIUM, STALL_HIGH);
	SUMMARISE(finding, "%s stalled %s of the time reading back evicted file pages, at %s%s.",
		  finding__victim(finding, "A workload"), WITH_UNIT(stall, "share"),
		  WITH_UNIT(features[FEATURE_cache_refaults], "B/s"), taker);
	advise_more_memory(location, finding);
}

const struct fault_info page_in_fault = {
	.name = "page_in",
	.meaning = "tasks stall on swap-in or other major faults",
	.resource = RESOURCE_memory,
	.kind = KIND_SHORTAGE,
	.traced = true,
	.inputs = { MORE(major_fault_stall), MORE(major_fault_of_work) },
	.culprits = { ACCOUNT_memory_use, ACCOUNT_major_fault_stall },
	.victims = { ACCOUNT_major_fault_stall },
	.causes = { "page_out", "cache_thrash" },
	.describe = describe_page_in,
};

const struct fault_info page_out_fault = {
	.name = "page_out",
	.meaning = "reclaim pushes anonymous memory to swap, or stalls on it for lack of swap",
	.resource = RESOURCE_memory,
	.kind = KIND_SHORTAGE,
	.traced = true,
	.inputs = { MORE(swap_out_stall), MORE(swap_out_duty), MORE(memory_starved_stall) },
	.culprits = { ACCOUNT_memory_use, ACCOUNT_starved_stall },
	.victims = { ACCOUNT_swap_out_stall, ACCOUNT_starved_stall },
	.kernel_thread = "kswapd",
	.describe = describe_page_out,
};

const struct fault_info cache_read_fault = {
	.name = "cache_read",
	.meaning = "buffered readers stall on page-cache misses for data not seen before",
	.resource = RESOURCE_memory,
	.kind = KIND_SHORTAGE,
	.traced = true,
	.inputs = { MORE(cache_miss_stall), MORE(cache_miss_of_work) },
	.culprits = { ACCOUNT_cold_read, ACCOUNT_cache_miss_stall },
	.victims = { ACCOUNT_cache_miss_stall },
	.causes = { "io_throttle" },
	.describe = describe_cache_read,
};

const struct fault_info cache_write_fault = {
	.name = "cache_write",
	.meaning = "buffered writers outrun writeback and are throttled",
	.resource = RESOURCE_memory,
	.kind = KIND_SHORTAGE,
	.inputs = { MORE(cache_dirty_stall) },
	.culprits = { ACCOUNT_dirtying, ACCOUNT_dirty_stall },
	.victims = { ACCOUNT_dirty_stall },
	.causes = { "io_throttle" },
	.describe = describe_cache_write,
};

const struct fault_info cache_thrash_fault = {
	.name = "cache_thrash",
	.meaning = "the cache is too small: evicted file pages are read straight back",
	.resource = RESOURCE_memory,
	.kind = KIND_SHORTAGE,
	.traced = true,
	.inputs = { MORE(cache_refault_stall), MORE(cache_refault_of_work) },
	.culprits = { ACCOUNT_memory_use, ACCOUNT_refault_stall },
	.victims = { ACCOUNT_refault_stall },
	.describe = describe_cache_thrash,
};
