#include "model/stock/stock.h"

#include "model/gbdt/score/layout.h"
#include "model/tan/scorer.h"

/* The build defines default_* from stock.json and stalldx_* from MODEL, for the kinds that they
 * hold. */
#define OPTIONAL __attribute__((weak))
extern OPTIONAL const struct gbdt_scorer default_gbdt_scorer, stalldx_gbdt_scorer;
extern OPTIONAL const struct tan_scorer default_tan_scorer, stalldx_tan_scorer;
extern OPTIONAL const char *const default_tan_inputs[], *const stalldx_tan_inputs[];

const struct gbdt_scorer *stock_gbdt(void)
{
	return &stalldx_gbdt_scorer ? &stalldx_gbdt_scorer : &default_gbdt_scorer;
}

const struct tan_scorer *stock_tan(void)
{
	return &stalldx_tan_scorer ? &stalldx_tan_scorer : &default_tan_scorer;
}

const char *const *stock_tan_inputs(void)
{
	return &stalldx_tan_scorer ? stalldx_tan_inputs : default_tan_inputs;
}
