/* The evidence of a fault that is a rule. */
#pragma once

#include "agent/core/findings/verdict.h"

/* Its measured inputs that are above 0 and, with `against`, those that are not. Returns how many.
 */
size_t rule_evidence(enum fault_id fault, const float features[FEATURE_COUNT], bool against,
		     struct evidence *evidence, size_t capacity);
