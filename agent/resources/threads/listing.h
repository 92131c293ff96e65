/* Puts the table of tasks into a sample, as agent/core/threads.h describes it. */
#pragma once

#include "agent/resources/threads/tasks.h"

/* `number` differs from sample to sample. `selectors` are those in use. */
void tasks_list(struct tasks *tasks, struct sample *sample, unsigned number, uint32_t selectors);
