#include "agent/collect/collector.h"
#include "model/base/error.h"

static int open_sched(struct collector *collector)
{
	(void)collector;
	return error_set(ENOSYS, "not implemented");
}

static void close_sched(struct collector *collector)
{
	(void)collector;
}

const struct collector_class sched_collector = {
	.name = "sched",
	.state_size = 1,
	.open = open_sched,
	.close = close_sched,
};
