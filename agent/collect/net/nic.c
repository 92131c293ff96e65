#include "agent/collect/net/nic.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/base/array.h"

/* Older drops cannot be told from those of this moment. */
#define RECENT_SECONDS 5.0

static uint64_t read_number(const char *directory, const struct interface *interface,
			    const char *name)
{
	char path[PATH_MAX], text[32];
	FILE *file;
	bool read;

	snprintf(path, sizeof(path), "%s/%.*s/%s", directory, INTERFACE_NAME_LENGTH,
		 interface->name, name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	read = fgets(text, sizeof(text), file);
	fclose(file);
	return read ? strtoull(text, NULL, 10) : 0;
}

uint64_t nic__new_overflows(struct nic *nic, const char *directory,
			    const struct interface *interface, double now)
{
	/* Drivers use any of these, and some several. rx_dropped also counts unknown protocols. */
	static const char *const counters[] = { "statistics/rx_missed_errors",
						"statistics/rx_fifo_errors",
						"statistics/rx_over_errors" };
	struct nic before = *nic;

	/* The name may be another interface's, if this one is in a different namespace. */
	if (read_number(directory, interface, "ifindex") != (uint32_t)interface->key)
		return 0;
	*nic = (struct nic){ .key = interface->key, .seen_at = now };
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		uint64_t count = read_number(directory, interface, counters[i]);

		if (count > nic->overflows)
			nic->overflows = count;
	}
	if (before.key != nic->key || now - before.seen_at > RECENT_SECONDS ||
	    nic->overflows < before.overflows)
		return 0;
	return nic->overflows - before.overflows;
}
