#include "agent/collect/collector.h"
#include "model/base/error.h"

static int open_net(struct collector *collector)
{
	(void)collector;
	return error_set(ENOSYS, "not implemented");
}

static void close_net(struct collector *collector)
{
	(void)collector;
}

const struct collector_class net_collector = {
	.name = "net",
	.state_size = 1,
	.open = open_net,
	.close = close_net,
};
