/* One verdict for a stretch of samples: the faults that held in most of them, the events of any,
 * and the forecasts of the last. */
#pragma once

#include "agent/core/findings/verdict.h"

struct consensus;

struct consensus *consensus__new(void);
void consensus__free(struct consensus *consensus);
void consensus__add(struct consensus *consensus, const struct verdict *verdict);

/* Probabilities are means; a fault's words are those of its latest sample. NULL if none was added.
 */
const struct verdict *consensus__verdict(struct consensus *consensus);
