/* The interface alone, for its callers to build on: no request is answered yet. */
#include "agent/core/stacks/stacks.h"

#include <stdlib.h>

#include "agent/core/stacks/scope.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct stacks *stacks__open(const struct stacks_options *options, bool debug)
{
	return scope_check(options->scope ?: scope_default()) ? NULL : malloc(1);
}

void stacks__close(struct stacks *stacks)
{
	free(stacks);
}

void stacks__receive(struct stacks *stacks)
{
}
void stacks__send(struct stacks *stacks)
{
}
void stacks__reload(struct stacks *stacks)
{
}
void stacks__fold(const struct stacks *stacks, int pid, json_t *folded)
{
}
const struct stack *stacks__of_thread(struct stacks *stacks, int pid, int tid)
{
	return NULL;
}
const struct stack *stacks__of_running(struct stacks *stacks, int pid, bool family)
{
	return NULL;
}
const uint32_t *stacks__lock_words(struct stacks *stacks, int pid, int tid, uint64_t address)
{
	return NULL;
}
const char *stacks__missing(const struct stacks *stacks, int pid)
{
	return "stacks are not read yet";
}

json_t *stack__to_json(const struct stack *stack)
{
	return json_array();
}
