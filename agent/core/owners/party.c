#include "agent/core/owners/party.h"

#include <math.h>
#include <string.h>

const struct party unknown_party = { .stalled = NAN, .uid = -1, .nice = NAN, .children.count = -1 };

/* A party that was stored without children is from when parties went by name and cgroup. */
static bool goes_by_pid(const struct party *party)
{
	return party->pid && party->children.count >= 0;
}

/* Under cgroup v1 a process has another cgroup for each resource, so the pid alone decides. */
bool party__same(const struct party *a, const struct party *b)
{
	if (strcmp(a->comm, b->comm) != 0)
		return false;
	return goes_by_pid(a) && goes_by_pid(b) ? a->pid == b->pid : !strcmp(a->cgroup, b->cgroup);
}

static json_t *text_or_null(const char *text)
{
	return json_text(*text ? text : NULL);
}

static json_t *comms_to_json(const struct comms *comms)
{
	json_t *list = comms->count < 0 ? json_null() : json_array();

	for (int i = 0; i < comms->count; i++)
		json_array_append_new(list, json_text(comms->of[i]));
	return list;
}

json_t *party__to_json(const struct party *party)
{
	json_t *parent = party->parent_pid ? json_pack("{siso}", "pid", party->parent_pid, "comm",
						       json_text(party->parent_comm))
					   : json_null();

	return json_pack("{so so so so si so so so so so so}", "pid",
			 party->pid ? json_integer(party->pid) : json_null(), "comm",
			 json_text(party->comm), "cgroup", text_or_null(party->cgroup), "share",
			 json_measure(party->share), "processes", party->processes, "stalled",
			 json_measure(party->stalled), "service", text_or_null(party->service),
			 "user", text_or_null(party->user), "nice",
			 isnan(party->nice) ? json_null() : json_integer(lroundf(party->nice)),
			 "parent", parent, "children", comms_to_json(&party->children));
}
