#include "agent/verdict/steadiness.h"

#include <math.h>

#define CREDIT_TO_RAISE 2
#define CREDIT_WHEN_RAISED 3
#define SAMPLES_TO_SOFTEN 3
/* Shorter samples than the first count for less, and longer ones than the second for more. */
#define SHORT_SAMPLE_SECONDS 0.09F
#define LONG_SAMPLE_SECONDS 4.9F

static float weight_of(float seconds)
{
	if (!(seconds > 0))
		return 1;
	return fmaxf(fminf(seconds / SHORT_SAMPLE_SECONDS, 1), seconds / LONG_SAMPLE_SECONDS);
}

bool steadiness__holds(struct steadiness *steadiness, float probability, float sample_seconds)
{
	float weight = weight_of(sample_seconds);

	/* With no past to go by, the first sample decides, unless it is a mere glimpse. */
	if (!steadiness->started && probability >= HOLDING_PROBABILITY && weight >= 0.5F)
		steadiness->credit = CREDIT_TO_RAISE;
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
