#include "agent/resources/memory/growers.h"

#include <math.h>

#include "agent/core/owners/ledger.h"

#define HOST_KEY 1

int memory_place(struct ledger *names, struct sample *sample, uint64_t cgroup)
{
	int place = cgroup && names ? ledger__cgroup_place(names, sample, cgroup) : NO_PLACE;

	if (place != NO_PLACE)
		return place;
	return cgroup ? sample__add_place(sample, PLACE_CGROUP, cgroup, "(unnamed)")
		      : sample__add_place(sample, PLACE_HOST, HOST_KEY, "");
}

static const struct process_use *known_use(const struct growers *growers,
					   const struct process_entry *process)
{
	for (size_t i = 0; i < growers->known_count; i++)
		if (growers->known[i]->who.pid == process->use.who.pid &&
		    growers->known[i]->start_ns == process->use.start_ns)
			return growers->known[i];
	return NULL;
}

static double growth_of(const struct process_entry *process, const void *context)
{
	const struct growers *growers = context;
	const struct process_use *known = known_use(growers, process);
	double pages;

	if (growers->until_ns && process->use.start_ns > growers->until_ns)
		return 0;
	if (known)
		pages = (double)known->anonymous_pages - process->inherited_pages;
	else if (process__is_under(process, CONTROLLER_MEMORY, growers->cgroup))
		pages = process__private_pages(process);
	else
		return 0;
	if (growers->average >= 0 && pages > 0)
		pages -= process__average_pages(process, growers->average, growers->now);
	return fmax(pages, 0);
}

double growers__total(const struct growers *growers, const struct process_table *table)
{
	const struct process_entry *process;
	double total = 0;

	PROCESS_FOREACH(process, table)
		total += growth_of(process, growers);
	return total;
}

void growers__blame(const struct growers *growers, struct process_table *table,
		    struct sample *sample, enum account account, int place)
{
	process_table__blame(
		table, &(struct blame){ sample, account, place, KIN_FORKS, growth_of, growers });
}
