#include "tools/cli/view/resources.h"

#include <math.h>
#include <string.h>

#include "model/base/array.h"

#define FROM(collector) (1U << COLLECTOR_##collector)

const struct resource_panel resource_panels[RESOURCE_PANELS] = {
	{ "CPU",
	  FROM(SCHED),
	  { { "busy", FEATURE_cpu_busy, NULL },
	    { "waiting", FEATURE_runq_waiters_worst, NULL },
	    { "throttled", FEATURE_quota_throttled_worst, NULL },
	    { "wait p99", FEATURE_runq_wait_p99, NULL },
	    { "worst CPU", FEATURE_cpu_busy_worst, NULL },
	    { "stolen", FEATURE_cpu_steal, NULL } } },
	{ "Memory",
	  FROM(PAGING),
	  { { "in use", FEATURE_memory_used, NULL },
	    { "swap out", FEATURE_swap_out, "pg/s" },
	    { "refaults", FEATURE_cache_refaults, NULL },
	    { "major flt", FEATURE_major_faults, NULL },
	    { "dirty", FEATURE_cache_dirty, NULL },
	    { "reclaim", FEATURE_reclaim_time, NULL } } },
	{ "Disk",
	  FROM(BLOCK) | FROM(FILESYSTEM),
	  { { "read", FEATURE_disk_read_bytes, NULL },
	    { "written", FEATURE_disk_write_bytes, NULL },
	    { "queue", FEATURE_disk_queue_length, "reqs" },
	    { "fullest", FEATURE_fs_space_used, NULL },
	    { "busy", FEATURE_disk_busy, NULL },
	    { "latency", FEATURE_disk_transfer_time, NULL } } },
	{ "Network",
	  FROM(NET),
	  { { "received", FEATURE_net_bytes_in, NULL },
	    { "sent", FEATURE_net_bytes_out, NULL },
	    { "resent", FEATURE_tcp_retransmits, NULL },
	    { "overflows", FEATURE_net_overflows, NULL },
	    { "backlog", FEATURE_net_queue_backlog, NULL },
	    { "dropped", FEATURE_net_drops, NULL } } },
};

static const struct {
	const char *unit;
	double ceiling;
} lowest_ceilings[] = {
	{ "B", 1e6 }, { "B/s", 1e6 }, { "1/s", 100 }, { "pages/s", 100 }, { "ms", 10 },
};

double chart_ceiling(double peak, const char *unit)
{
	static const double round_numbers[] = { 1, 2, 4, 6, 8, 10 };
	double wanted = fmax(peak, 1), decade;

	if (!strcmp(unit, "share") && !(peak > 1.1))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(lowest_ceilings); i++)
		if (!strcmp(unit, lowest_ceilings[i].unit))
			wanted = fmax(wanted, lowest_ceilings[i].ceiling);
	decade = pow(10, floor(log10(wanted)));
	for (size_t i = 0; i < ARRAY_SIZE(round_numbers); i++)
		if (round_numbers[i] * decade >= wanted)
			return round_numbers[i] * decade;
	return wanted;
}
