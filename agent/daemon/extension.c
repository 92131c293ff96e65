#include "agent/daemon/state.h"
#include "model/base/array.h"
#include "model/base/text.h"

#define EXTENSION(name) extern const struct extension name##_extension;
#include "extensions.def"
#undef EXTENSION

const struct extension *const extensions[] = {
#define EXTENSION(name) &name##_extension,
#include "extensions.def"
	NULL
};

struct event_base *agent__events(const struct agent *agent)
{
	return agent->events;
}

const char *agent__state_directory(const struct agent *agent)
{
	return agent->state;
}

double agent__interval(const struct agent *agent)
{
	return agent->settings.interval;
}

const struct observation *agent__latest(const struct agent *agent)
{
	if (!agent->latest)
		error_set(EAGAIN, "the agent has not taken its first sample yet");
	return agent->latest;
}

const struct judge *agent__judge(const struct agent *agent)
{
	return agent->judge;
}

struct collector_status agent__collector(const struct agent *agent, enum collector_id id)
{
	struct collector_status status = agent->collectors[id];

	if (agent->latest)
		status.failure = agent->latest->sample.failures[id];
	return status;
}

void agent__store_extra(struct agent *agent, const char *name, double value)
{
	size_t i = 0;

	while (i < agent->extra_count &&
	       strncmp(agent->extras[i].name, name, EXTRA_NAME_MAX - 1) != 0)
		i++;
	if (i == EXTRAS_MAX || array_reserve(&agent->extras, &agent->extra_capacity, i + 1))
		return;
	agent->extra_count += i == agent->extra_count;
	text_copy(agent->extras[i].name, EXTRA_NAME_MAX, name);
	agent->extras[i].value = value;
}

void agent__store_remark(struct agent *agent, const char *name, json_t *value)
{
	if (!agent->remarks)
		agent->remarks = json_object();
	json_object_set_new(agent->remarks, name, value);
}

void agent__hold_incident(struct agent *agent, enum severity severity)
{
	if ((int)severity > agent->held)
		agent->held = severity;
}

void agent__keep_capability(struct agent *agent, int capability)
{
	agent->needs.capabilities |= CAPABILITY_BIT(capability);
}
