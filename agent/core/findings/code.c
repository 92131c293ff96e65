#include "agent/core/findings/code.h"

#include <string.h>

#define FUNCTION_NAME_MAX 200

/* A thread of the party that waits, or its first. */
static struct thread_id thread_of_party(const struct sample *sample, const struct party *party)
{
	const struct thread *longest = NULL;

	for (size_t i = 0; i < sample->thread_count; i++) {
		const struct thread *thread = &sample->threads[i];
		bool belongs = thread->process.pid == party->pid ||
			       (party->processes > 1 && thread->process.parent_pid == party->pid);

		if (belongs && !thread->idle && thread->state != THREAD_CHILD &&
		    (!longest || thread->waited > longest->waited))
			longest = thread;
	}
	return longest ? (struct thread_id){ longest->process.pid, longest->tid }
		       : (struct thread_id){ party->pid, party->pid };
}

static const struct party *first_party(const struct finding *finding)
{
	if (finding->culprit_count && finding->culprits[0].pid)
		return &finding->culprits[0];
	return finding->victim_count && finding->victims[0].pid ? &finding->victims[0] : NULL;
}

static void pack(char out[FINDING_STACK_MAX], const struct stack *stack)
{
	size_t length = 0;

	for (size_t i = 0; i < stack->count; i++) {
		size_t size = strcspn(stack->functions[i], "\n");

		size = size < FUNCTION_NAME_MAX ? size : FUNCTION_NAME_MAX;
		if (length + size + 2 > FINDING_STACK_MAX)
			break;
		memcpy(out + length, stack->functions[i], size);
		length += size;
		out[length++] = '\n';
	}
	out[length] = '\0';
}

static bool is_about_cpu(const struct finding *finding)
{
	const struct fault_input *input = fault_info(finding->fault)->inputs;

	return input->direction && feature_infos[input->feature].subsystem == SUBSYSTEM_cpu;
}

static struct known_stack *recall(struct finding_code *code, int fault, int pid)
{
	struct known_stack *free_one = NULL;

	for (struct known_stack *known = code->known; known < code->known + FINDINGS_MAX; known++) {
		if (known->pid == pid && known->fault == fault && !known->in_use)
			return known;
		if (!known->pid && !free_one)
			free_one = known;
	}
	if (free_one) {
		*free_one = (struct known_stack){ .fault = fault, .pid = pid };
		*code->stacks[free_one - code->known] = '\0';
	}
	return free_one;
}

/* The thread that stands for a finding may change from sample to sample. */
static const struct stack *ask(struct known_stack *known, struct stacks *stacks,
			       const struct sample *sample, const struct finding *finding)
{
	const struct party *party = first_party(finding);
	struct thread_id before = known->asked;
	const struct stack *stack;

	if (!finding->stack_of.pid && is_about_cpu(finding))
		return stacks__of_running(stacks, party->pid, party->processes > 1);
	known->asked = finding->stack_of.pid ? finding->stack_of : thread_of_party(sample, party);
	stack = stacks__of_thread(stacks, known->asked.pid, known->asked.tid);
	return before.tid ? stacks__of_thread(stacks, before.pid, before.tid) ?: stack : stack;
}

static void add_stack(struct finding_code *code, struct stacks *stacks, const struct sample *sample,
		      struct finding *finding)
{
	const struct party *party = first_party(finding);
	struct known_stack *known = party ? recall(code, finding->fault, party->pid) : NULL;
	const struct stack *stack;
	char *names;

	finding->has_stack = true;
	if (!known)
		return;
	known->in_use = true;
	names = code->stacks[known - code->known];
	stack = ask(known, stacks, sample, finding);
	/* A holder may have joined the waiters by the time its stack was taken. */
	if (stack && stack->count && (!*names || known->in_futex || !stack->in_futex)) {
		pack(names, stack);
		known->in_futex = stack->in_futex;
	}
	memcpy(finding->stack, names, sizeof(finding->stack));
}

void finding_code__add(struct finding_code *code, struct stacks *stacks,
		       const struct sample *sample, struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		add_stack(code, stacks, sample, &verdict->findings[i]);
	for (struct known_stack *known = code->known; known < code->known + FINDINGS_MAX; known++) {
		if (!known->in_use)
			known->pid = 0;
		known->in_use = false;
	}
}
