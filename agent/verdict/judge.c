#include "agent/verdict/judge.h"

#include <math.h>
#include <stdlib.h>

#include "model/base/error.h"
#include "model/base/text.h"

struct judge {
	struct trailing trailing;
};

struct judge *judge__open(const char *model_path)
{
	struct judge *judge = calloc(1, sizeof(*judge));

	(void)model_path;
	if (!judge)
		error_no_memory();
	return judge;
}

void judge__close(struct judge *judge)
{
	free(judge);
}

void judge__reset(struct judge *judge)
{
	judge->trailing.seen = 0;
}

void judge__assess(struct judge *judge, struct sample *sample, struct verdict *verdict)
{
	trailing__extend(&judge->trailing, sample->features);
	verdict->finding_count = verdict->attributed_count = 0;
	verdict->stall_probability = NAN;
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		const char *failure = fault == FAULT_UNKNOWN
					      ? NULL
					      : sample->failures[fault_infos[fault].collector];

		verdict->probabilities[fault] = NAN;
		text_copy(verdict->not_assessed[fault], sizeof(verdict->not_assessed[fault]),
			  failure ? failure : "no model is built in");
	}
}

size_t judge__explain(const struct judge *judge, const float features[FEATURE_COUNT],
		      enum fault fault, struct evidence *evidence, size_t capacity)
{
	(void)judge, (void)features, (void)fault, (void)evidence, (void)capacity;
	return 0;
}
