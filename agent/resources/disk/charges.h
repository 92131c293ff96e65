/* Completes what the tracers put in the block collector's ledger. */
#pragma once

#include "agent/core/owners/ledger.h"

/* From the time that owners' requests took, add who waited and who else was in their way. */
void disk_charges_complete(struct sample *sample);

/* Set the throttled share of each limited cgroup, and of the worst. */
void io_limit_measure(struct ledger *ledger, struct sample *sample);
