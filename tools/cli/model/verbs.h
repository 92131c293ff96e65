/* The verbs of `stalldx model`, other than `compile` and `import`. */
#pragma once

#include "tools/cli/cli.h"

int model_show(const struct cli_args *args);
int model_train(const struct cli_args *args);
int model_eval(const struct cli_args *args);
int model_predict(const struct cli_args *args);
int model_explain(const struct cli_args *args);
int model_query(const struct cli_args *args);
