#include "agent/collect/collector.h"
#include "model/base/error.h"

static int open_paging(struct collector *collector)
{
	(void)collector;
	return error_set(ENOSYS, "not implemented");
}

static void close_paging(struct collector *collector)
{
	(void)collector;
}

const struct collector_class paging_collector = {
	.name = "paging",
	.state_size = 1,
	.open = open_paging,
	.close = close_paging,
};
