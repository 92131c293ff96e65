#include "agent/core/trend.h"

#include <math.h>
#include <stdlib.h>

/* As shares of the limit. */
#define FORESEEN_FROM 0.4
#define URGENT_FROM 0.8 /* from here one forecast is enough; before, it takes two in a row */
#define SMALLEST_RISE 0.05
#define STILL 0.001
/* What stands still is looked at this rarely. */
#define STILL_SECONDS 16
/* A finding outlasts its forecast by this share of the time that the growth has lasted. */
#define PATIENCE 0.03

static bool is_still(const struct trend *trend, double now, double own, double limit)
{
	return !trend->holds && !trend->is_foreseen && fabs(own - trend->added) < STILL * limit &&
	       now - trend->added_at < STILL_SECONDS;
}

bool trend__update(struct trend *trend, double now, double own, double used, double limit)
{
	bool was_foreseen = trend->is_foreseen;
	double room = fmax(limit - used, 0);
	struct growth growth;

	if (!trend->forecast && used >= TREND_FOLLOWED_FROM * limit)
		trend->forecast = calloc(1, sizeof(*trend->forecast));
	else if (is_still(trend, now, own, limit))
		return false;
	if (!trend->forecast)
		return false;
	forecast__add(trend->forecast, now, own);
	trend->added_at = now;
	trend->added = own;
	trend->is_foreseen = used >= FORESEEN_FROM * limit &&
			     forecast__growth(trend->forecast, own + room, &growth) &&
			     growth.per_second * growth.seconds >= SMALLEST_RISE * limit;
	if (trend->is_foreseen && (was_foreseen || trend->holds || used >= URGENT_FROM * limit)) {
		trend->growth = growth;
		trend->holds_until = now + PATIENCE * growth.seconds;
	} else {
		trend->growth.seconds_left = room / trend->growth.per_second;
	}
	/* A heap that leaks still dips with each collection. */
	trend->holds = used >= (trend->holds ? FORESEEN_FROM : TREND_NAMED_FROM) * limit &&
		       now < trend->holds_until;
	return trend->holds;
}

void trend__release(struct trend *trend)
{
	free(trend->forecast);
	*trend = (struct trend){ 0 };
}
