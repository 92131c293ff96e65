/* The CPU time that a collector may spend on looking. All zero is a budget that is used up. */
#pragma once

#include <stdbool.h>

struct budget {
	double credit; /* CPU seconds */
	double cpu_time;
};

/* Add a share of the time that has passed, and charge the calling thread's CPU time from now on. */
void budget__earn(struct budget *budget, double share, double elapsed);

/* Charge the CPU time since the last call, and say whether any is left. */
bool budget__spend(struct budget *budget);
