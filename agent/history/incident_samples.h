/* Which samples, and which findings in them, belong to a stored incident. */
#pragma once

#include "agent/core/record.h"

#define LEAD_UP_SECONDS 60
/* Stored times are whole milliseconds. */
#define HAIR_SECONDS 0.0005

/* From its first sample to its last. */
struct span incident_span(const json_t *incident);

/* The minute before its first sample. */
struct span incident_lead_up(const json_t *incident);

/* Which of its "findings" this finding of a sample went to; -1 if it was another incident's. */
int incident_find_finding(const json_t *incident, const struct finding *finding, double time);
