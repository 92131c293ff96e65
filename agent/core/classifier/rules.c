#include "agent/core/classifier/rules.h"

#include <math.h>

#include "util/text.h"

size_t rule_evidence(enum fault_id fault, const float features[FEATURE_COUNT], bool against,
		     struct evidence *evidence, size_t capacity)
{
	size_t count = 0;

	for (const struct fault_input *input = fault_infos[fault]->inputs;
	     input->direction && count < capacity; input++) {
		float value = features[input->feature];
		struct evidence *next = &evidence[count];

		if (isnan(value) || (value <= 0 && !against))
			continue;
		text_copy(next->feature, sizeof(next->feature), feature_names[input->feature]);
		text_copy(next->unit, sizeof(next->unit), feature_infos[input->feature].unit);
		next->value = value;
		count++;
	}
	for (size_t i = 0; i < count; i++)
		evidence[i].weight = (evidence[i].value > 0 ? 1.0F : -1.0F) / count;
	return count;
}
