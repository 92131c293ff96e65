#include "agent/core/findings/faults.h"

#include <string.h>
#include <strings.h>

#define FAULT(name) extern const struct fault_info name##_fault;
#include "resources.def"

const struct fault_info *const fault_infos[FAULT_COUNT] = {
#define FAULT(name) &name##_fault,
#include "resources.def"
};

const struct fault_info *fault_info(int fault)
{
	return fault < 0 ? &site_label : fault_infos[fault];
}

static bool lists(const char *const names[FAULT_LINKS_MAX], const char *name)
{
	for (int i = 0; name && i < FAULT_LINKS_MAX && names[i]; i++)
		if (!strcmp(names[i], name))
			return true;
	return false;
}

bool fault_can_cause(int cause, int effect)
{
	return lists(fault_info(effect)->causes, fault_info(cause)->name) ||
	       lists(fault_info(cause)->effects, fault_info(effect)->name);
}

bool label_is_healthy(const char *name)
{
	return !strcasecmp(name, "normal") || !strcasecmp(name, "compliant");
}

int fault_find(const char *name)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (!strcasecmp(fault_infos[fault]->name, name))
			return fault;
	return -1;
}
