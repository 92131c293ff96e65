/* The result of `model eval`. */
#pragma once

#include "tools/cli/model/read/task.h"

/* Add "sweep", "sweep_mean" and "picked". This changes the task's slo and dataset. */
int sweep_thresholds(struct task *task, const struct cli_args *args, json_t *evaluation);

void evaluation_print(const json_t *evaluation);
