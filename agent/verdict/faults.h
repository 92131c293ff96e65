/* The faults that we can name. faults.c declares everything about each of them. */
#pragma once

#include "agent/features/sample.h"

/* A fault comes before those that it can drive. */
enum fault {
	FAULT_PAGE_OUT,
	FAULT_CACHE_THRASH,
	FAULT_PAGE_IN,
	FAULT_IO_THROTTLE,
	FAULT_CACHE_READ,
	FAULT_CACHE_WRITE,
	FAULT_DISK_FULL,
	FAULT_DISK_READ,
	FAULT_DISK_WRITE,
	FAULT_CPU_THROTTLE,
	FAULT_RUNQUEUE,
	FAULT_CPU_LOAD,
	FAULT_NET_IN,
	FAULT_NET_OUT,
	FAULT_NET_LOSS,
	FAULT_UNKNOWN,
	FAULT_COUNT
};

#define FAULT_INPUTS_MAX 8

/* A measured feature that bears on a fault. */
struct fault_input {
	enum feature feature;
	int direction; /* 1: more never lowers the probability; -1: more never raises it; 0 ends */
};

struct finding;
struct scene;

struct fault_info {
	const char *name;
	const char *meaning;	     /* "holds when ..." */
	enum collector_id collector; /* COLLECTOR_COUNT if it needs none in particular */
	/* The one that counts most towards the fault and has a place says where it is. */
	struct fault_input inputs[FAULT_INPUTS_MAX];
	enum account culprits[2]; /* the second serves when the first has no charges */
	enum account victims[2];
	bool stalls_nothing; /* by itself, so it never explains a stall */
	unsigned driven_by;  /* a bit for each fault that can cause this one */
	int (*locate)(const struct sample *sample, int place); /* optional: corrects the place */
	void (*describe)(const struct scene *scene, struct finding *finding);
};

extern const struct fault_info fault_infos[FAULT_COUNT];

/* The fault of that name in any letter case, or -1. */
int fault_find(const char *name);

/* Whether a label of a site's own model means that nothing is wrong. */
bool label_is_healthy(const char *name);
