/* The text of an answer (protocol.h) as a stack, as a folded line, and summed over time. */
#pragma once

#include "agent/core/stacks/stacks.h"

/* Free these two. NULL for lack of memory. */
struct stack *stack__parse(const char *text, size_t kernel_count);
char *fold_text(const char *text);

/* A profile is a JSON object. It stays small by forgetting its rarest stacks. */
void profile_add(json_t *profile, const char *text, size_t kernel_count, json_int_t milliseconds);

/* The commonest stack of the commonest innermost function, to be freed; NULL if there is none. */
struct stack *profile_commonest(const json_t *profile);
