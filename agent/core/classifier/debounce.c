#include "agent/core/classifier/debounce.h"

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

bool debounce__holds(struct debounce *debounce, float probability, float sample_seconds)
{
	float weight = weight_of(sample_seconds);

	/* With no past to go by, the first sample decides, unless it is a mere glimpse. */
	if (!debounce->started && probability >= HOLDING_PROBABILITY && weight >= 0.5F)
		debounce->credit = CREDIT_TO_RAISE;
	debounce->started = true;

	if (isnan(probability))
		debounce->credit = 0;
	else
		debounce->credit += probability >= HOLDING_PROBABILITY ? weight : -weight;
	debounce->credit = fminf(fmaxf(debounce->credit, 0), CREDIT_WHEN_RAISED);

	if (!debounce->holds && debounce->credit >= CREDIT_TO_RAISE) {
		debounce->holds = true;
		debounce->severity = SEVERITY_LOW;
	} else if (debounce->credit == 0) {
		debounce->holds = false;
	}
	return debounce->holds;
}

void debounce__hasten(struct debounce *debounce, float probability)
{
	if (probability >= HOLDING_PROBABILITY)
		debounce->credit = fmaxf(debounce->credit, CREDIT_TO_RAISE);
}

bool debounce__happened(struct debounce *debounce, float probability)
{
	*debounce =
		(struct debounce){ .started = true, .holds = probability >= HOLDING_PROBABILITY };
	return debounce->holds;
}

enum severity debounce__severity(struct debounce *debounce, enum severity latest)
{
	if (latest >= debounce->severity || ++debounce->milder_samples == SAMPLES_TO_SOFTEN) {
		debounce->severity = latest;
		debounce->milder_samples = 0;
	}
	return debounce->severity;
}
