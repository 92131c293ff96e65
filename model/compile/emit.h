/* The parts of a compiled model. */
#pragma once

#include <stdio.h>

#include "model/gbdt/score/layout.h"

/* Define `const char *const PREFIX_SUFFIX[]`, ended by NULL. */
void emit_names(FILE *out, const char *prefix, const char *suffix, const char *const *names,
		size_t count);

/* Define PREFIX_gbdt_scorer, its tables, and its lists of names. */
void gbdt_scorer__emit(const struct gbdt_scorer *scorer, const char *prefix, FILE *out);
