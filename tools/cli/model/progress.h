/* One line of progress on standard error. */
#pragma once

#include "model/learn/parallel.h"

/* NULL unless standard error is a terminal. */
const struct progress *terminal_progress(void);

/* Erase the line, before anything else is printed. */
void terminal_progress_clear(void);
