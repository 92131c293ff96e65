#include "agent/core/collect/budget.h"

#include <math.h>

#include "util/duration.h"

/* Neither savings nor debts reach further than a second, or a sample if that is longer. */
void budget__earn(struct budget *budget, double share, double elapsed)
{
	double most = share * fmax(elapsed, 1);

	budget->credit = fmin(fmax(budget->credit, -most) + share * elapsed, most);
	budget->cpu_time = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

bool budget__spend(struct budget *budget)
{
	double before = budget->cpu_time;

	budget->cpu_time = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	budget->credit -= budget->cpu_time - before;
	return budget->credit > 0;
}
