#include "agent/collect/collector.h"
#include "model/base/error.h"

static int open_filesystem(struct collector *collector)
{
	(void)collector;
	return error_set(ENOSYS, "not implemented");
}

static void close_filesystem(struct collector *collector)
{
	(void)collector;
}

const struct collector_class filesystem_collector = {
	.name = "filesystem",
	.state_size = 1,
	.open = open_filesystem,
	.close = close_filesystem,
};
