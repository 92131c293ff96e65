/* The models built into the program: stock.json, or what `make MODEL=file` put in its place. */
#pragma once

struct gbdt_scorer;
struct tan_scorer;

/* NULL if the build has no model of that kind. */
const struct gbdt_scorer *stock_gbdt(void);
const struct tan_scorer *stock_tan(void);

/* The names of the TAN's metrics: metric i is place i of the row that its scorer reads. */
const char *const *stock_tan_inputs(void);
