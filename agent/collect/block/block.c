#include "agent/collect/collector.h"
#include "model/base/error.h"

static int open_block(struct collector *collector)
{
	(void)collector;
	return error_set(ENOSYS, "not implemented");
}

static void close_block(struct collector *collector)
{
	(void)collector;
}

const struct collector_class block_collector = {
	.name = "block",
	.state_size = 1,
	.open = open_block,
	.close = close_block,
};
