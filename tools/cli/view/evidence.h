#pragma once

#include "agent/verdict/verdict.h"

/* A source's strings last only for a visit: point copied evidence at the feature table's units. */
static inline void evidence_keep_units(struct evidence *evidence, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int feature = feature_find(evidence[i].feature);

		evidence[i].unit = feature < 0 ? "" : feature_infos[feature].unit;
	}
}
