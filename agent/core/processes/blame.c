#include "agent/core/processes/blame.h"

#include <string.h>

#include "agent/core/owners/ledger.h"

#define ANCESTORS_MAX 64
#define SMALLEST_SHARE 0.01

int process_table__cgroup_place(const struct process_table *table, struct sample *sample,
				uint64_t cgroup)
{
	return table->names ? ledger__cgroup_place(table->names, sample, cgroup) : NO_PLACE;
}

static bool answers_for(const struct process_entry *parent, const struct process_entry *child,
			const struct blame *blame, bool is_first)
{
	if (!parent || parent->use.who.pid == 1 || parent->use.cgroup != child->use.cgroup)
		return false;
	if (blame->kinship != KIN_CHILDREN)
		return blame->kinship == KIN_FORKS && child->use.is_fork;
	/* Not one outside the limit, such as the supervisor that started a user's service. */
	return (child->use.is_fork || (is_first && child->use.threads == 1)) &&
	       blame->weigh(parent, blame->context) > 0;
}

static struct process_entry *head_of(const struct process_table *table, const struct blame *blame,
				     struct process_entry *process)
{
	for (int i = 0; i < ANCESTORS_MAX; i++) {
		struct process_entry *parent =
			process_table__find(table, process->use.who.parent_pid);

		if (!answers_for(parent, process, blame, !i))
			break;
		process = parent;
	}
	return process;
}

static void add_charge(const struct process_entry *head, const struct process_entry *member,
		       uint64_t process_bits, const struct blame *blame, double amount)
{
	struct charge charge = {
		.key = { .account = blame->account },
		.entry = { .amount = amount, .process_bits = process_bits },
		.cgroup = NO_PLACE,
	};

	if (blame->place == NO_PLACE || amount < 1)
		return;
	charge.key.place = blame->sample->places[blame->place].key;
	if (head) {
		charge.key.workload = head->use.who.pid;
		charge.key.cgroup = charge.entry.cgroup = head->use.cgroup;
		charge.entry.workload = head->use.who;
		memcpy(charge.key.comm, member->use.who.comm, COMM_LENGTH);
	}
	if (head && head->names)
		charge.cgroup = ledger__cgroup_place(head->names, blame->sample, head->use.cgroup);
	sample__add_charge(blame->sample, &charge);
}

static uint64_t bit_of(const struct process_entry *process)
{
	return 1ULL << process->use.who.pid % 64;
}

void process__charge(const struct process_entry *process, const struct blame *blame, double amount)
{
	add_charge(process, process, process ? bit_of(process) : 0, blame, amount);
}

void process_table__blame(struct process_table *table, const struct blame *blame)
{
	struct process_entry *process, *head;
	double total = 0, rest = 0;

	PROCESS_FOREACH(process, table) {
		double amount = blame->weigh(process, blame->context);

		if (!(amount > 0))
			continue;
		head = head_of(table, blame, process);
		head->blame.amount += amount;
		head->blame.process_bits |= bit_of(process);
		if (head != process)
			head->blame.member = process;
		total += amount;
	}
	PROCESS_FOREACH(head, table) {
		if (head->blame.amount >= SMALLEST_SHARE * total)
			add_charge(head, head->blame.member ?: head, head->blame.process_bits,
				   blame, head->blame.amount);
		else
			rest += head->blame.amount;
		memset(&head->blame, 0, sizeof(head->blame));
	}
	process__charge(NULL, blame, rest);
}
