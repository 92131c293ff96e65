#include "agent/core/processes/table.h"

#include <math.h>
#include <stdlib.h>

struct process_entry *process_table__find(const struct process_table *table, uint32_t pid)
{
	struct process_entry *process;

	LIST_FOREACH(process, &table->processes[pid % PROCESS_BUCKETS], link)
		if (process->use.who.pid == pid && !process->is_gone)
			break;
	return process;
}

struct limited_cgroup *process_table__cgroup(const struct process_table *table,
					     enum controller controller, uint64_t key)
{
	struct limited_cgroup *cgroup;

	LIST_FOREACH(cgroup, &table->cgroups[key % LIMITED_CGROUP_BUCKETS], link)
		if (cgroup->use.cgroup == key && cgroup->controller == controller)
			break;
	return cgroup;
}

bool process__is_under(const struct process_entry *process, enum controller controller,
		       uint64_t key)
{
	const struct limited_cgroup *cgroup = process->limits[controller];

	while (key && cgroup && cgroup->use.cgroup != key)
		cgroup = cgroup->parent;
	return !key || cgroup;
}

double process__private_pages(const struct process_entry *process)
{
	return process->is_gone ? 0 : process->use.anonymous_pages - process->inherited_pages;
}

double process__average_pages(const struct process_entry *process, int average, double now)
{
	double pages = process->use.anonymous_pages - process->inherited_pages;

	return pages +
	       (process->averages[average] - pages) *
		       exp(fmin(process->averaged_at - now, 0) / MEMORY_AVERAGE_SECONDS(average));
}

static void mark_cgroup(struct process_table *table, struct limited_cgroup *cgroup)
{
	if (!cgroup->has_changed)
		SLIST_INSERT_HEAD(&table->changed_cgroups, cgroup, change);
	cgroup->has_changed = true;
}

static void mark_process(struct process_table *table, struct process_entry *process)
{
	if (!process->has_changed)
		SLIST_INSERT_HEAD(&table->changed, process, change);
	process->has_changed = true;
}

/* NULL for key 0. One that nothing comes to refer to lasts until the end of the sample. */
static struct limited_cgroup *cgroup_for(struct process_table *table, enum controller controller,
					 uint64_t key)
{
	struct limited_cgroup *cgroup = key ? process_table__cgroup(table, controller, key) : NULL;

	if (cgroup || !key)
		return cgroup;
	cgroup = calloc(1, sizeof(*cgroup));
	if (!cgroup)
		return NULL;
	cgroup->use.cgroup = key;
	cgroup->controller = controller;
	cgroup->is_new = true;
	LIST_INSERT_HEAD(&table->cgroups[key % LIMITED_CGROUP_BUCKETS], cgroup, link);
	mark_cgroup(table, cgroup);
	return cgroup;
}

static void add_pages(struct limited_cgroup *cgroup, int64_t pages)
{
	for (; cgroup && pages; cgroup = cgroup->parent)
		cgroup->private_pages += pages;
}

/* Point a process's or a cgroup's reference elsewhere, and take its pages along. */
static void move(struct process_table *table, struct limited_cgroup **reference,
		 struct limited_cgroup *to, int64_t pages)
{
	struct limited_cgroup *from = *reference;

	if (from == to)
		return;
	add_pages(from, -pages);
	add_pages(to, pages);
	if (from && !--from->references)
		mark_cgroup(table, from);
	if (to)
		to->references++;
	*reference = to;
}

/* From the top down, so that the parents never form a circle. */
static void update_cgroups(struct process_table *table, enum controller controller,
			   const struct cgroup_use uses[CGROUP_LIMITS_MAX])
{
	struct limited_cgroup *parent = NULL;

	for (int i = CGROUP_LIMITS_MAX; i-- > 0;) {
		struct limited_cgroup *cgroup = cgroup_for(table, controller, uses[i].cgroup);

		if (!cgroup)
			continue;
		if (controller == CONTROLLER_PIDS && uses[i].refusals > cgroup->use.refusals)
			cgroup->new_refusals += uses[i].refusals - cgroup->use.refusals;
		cgroup->use = uses[i];
		/* A full list does not say what is above its last. */
		if (i < CGROUP_LIMITS_MAX - 1)
			move(table, &cgroup->parent, parent, cgroup->private_pages);
		mark_cgroup(table, cgroup);
		parent = cgroup;
	}
}

static void count_pages(struct process_table *table, const struct process_entry *process, int sign)
{
	int64_t pages = sign * process__private_pages(process);

	table->private_pages += pages;
	add_pages(process->limits[CONTROLLER_MEMORY], pages);
}

static struct process_entry *add_process(struct process_table *table, const struct process_use *use)
{
	const struct process_entry *parent = process_table__find(table, use->who.parent_pid);
	struct process_entry *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->use = *use;
	process->names = table->names;
	process->averaged_at = table->now;
	if (use->is_fork && parent)
		process->inherited_pages = fmin(use->anonymous_pages, parent->use.anonymous_pages);
	/* What was there before us has not grown. */
	for (int i = 0; !table->is_whole && i < MEMORY_AVERAGES; i++)
		process->averages[i] = process__private_pages(process);
	LIST_INSERT_HEAD(&table->processes[use->who.pid % PROCESS_BUCKETS], process, link);
	return process;
}

void process_table__remove(struct process_table *table, uint32_t pid)
{
	struct process_entry *process = process_table__find(table, pid);

	if (!process)
		return;
	count_pages(table, process, -1);
	process->is_gone = true;
	mark_process(table, process);
}

static void take_use(struct process_entry *process, const struct process_use *use, double now)
{
	if (use->anonymous_pages != process->use.anonymous_pages ||
	    use->is_fork != process->use.is_fork) {
		for (int i = 0; i < MEMORY_AVERAGES; i++)
			process->averages[i] = process__average_pages(process, i, now);
		process->averaged_at = now;
	}
	process->use = *use;
	process->inherited_pages =
		use->is_fork ? fmin(process->inherited_pages, use->anonymous_pages) : 0;
}

void process_table__update(struct process_table *table, const struct process_use *use,
			   const struct cgroup_uses *cgroups, double now)
{
	struct process_entry *process = process_table__find(table, use->who.pid);

	table->now = now;
	for (int i = 0; cgroups && i < CONTROLLER_COUNT; i++)
		update_cgroups(table, i, cgroups->of[i]);
	if (process && process->use.start_ns == use->start_ns) {
		count_pages(table, process, -1);
	} else {
		process_table__remove(table, use->who.pid);
		process = add_process(table, use);
	}
	if (!process)
		return;
	take_use(process, use, now);
	for (int i = 0; i < CONTROLLER_COUNT; i++)
		move(table, &process->limits[i], cgroup_for(table, i, use->limits[i]), 0);
	count_pages(table, process, 1);
	mark_process(table, process);
}

struct process_entry *process_table__recall(struct process_table *table,
					    const struct process_use *use, struct ledger *names)
{
	struct process_entry *process;

	LIST_FOREACH(process, &table->processes[use->who.pid % PROCESS_BUCKETS], link)
		if (process->use.who.pid == use->who.pid && process->use.start_ns == use->start_ns)
			return process;
	process = add_process(table, use);
	if (process) {
		process->names = names;
		process->is_gone = true;
		mark_process(table, process);
	}
	return process;
}

void process_table__settle(struct process_table *table)
{
	struct process_entry *process;
	struct limited_cgroup *cgroup;

	while ((process = SLIST_FIRST(&table->changed))) {
		SLIST_REMOVE_HEAD(&table->changed, change);
		process->has_changed = false;
		if (!process->is_gone)
			continue;
		for (int i = 0; i < CONTROLLER_COUNT; i++)
			move(table, &process->limits[i], NULL, 0);
		LIST_REMOVE(process, link);
		free(process);
	}
	while ((cgroup = SLIST_FIRST(&table->changed_cgroups))) {
		SLIST_REMOVE_HEAD(&table->changed_cgroups, change);
		cgroup->has_changed = cgroup->is_new = false;
		cgroup->new_refusals = 0;
		if (cgroup->references)
			continue;
		move(table, &cgroup->parent, NULL, 0);
		LIST_REMOVE(cgroup, link);
		free(cgroup);
	}
}

void process_table__release(struct process_table *table)
{
	struct process_entry *process;

	PROCESS_FOREACH(process, table)
		process_table__remove(table, process->use.who.pid);
	process_table__settle(table);
}
