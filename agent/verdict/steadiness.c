#include "agent/verdict/steadiness.h"

#include <math.h>

#define CREDIT_TO_RAISE 2
#define CREDIT_WHEN_RAISED 3
#define SAMPLES_TO_SOFTEN 3
/* Shorter samples count in proportion, since a few milliseconds prove little. */
#define FULL_SAMPLE_SECONDS 0.09F

bool steadiness__holds(struct steadiness *steadiness, float probability, float sample_seconds)
{
	float weight = sample_seconds > 0 ? fminf(sample_seconds / FULL_SAMPLE_SECONDS, 1) : 1;

	/* With no past to go by, the first sample decides. */
	if (!steadiness->started && probability >= HOLDING_PROBABILITY)
		steadiness->credit = CREDIT_TO_RAISE - 1;
	steadiness->started = true;

	if (isnan(probability))
		steadiness->credit = 0;
	else
		steadiness->credit += probability >= HOLDING_PROBABILITY ? weight : -weight;
	steadiness->credit = fminf(fmaxf(steadiness->credit, 0), CREDIT_WHEN_RAISED);

	if (!steadiness->holds && steadiness->credit >= CREDIT_TO_RAISE) {
		steadiness->holds = true;
		steadiness->severity = SEVERITY_LOW;
	} else if (steadiness->credit == 0) {
		steadiness->holds = false;
	}
	return steadiness->holds;
}

enum severity steadiness__severity(struct steadiness *steadiness, enum severity latest)
{
	if (latest >= steadiness->severity || ++steadiness->milder_samples == SAMPLES_TO_SOFTEN) {
		steadiness->severity = latest;
		steadiness->milder_samples = 0;
	}
	return steadiness->severity;
}
