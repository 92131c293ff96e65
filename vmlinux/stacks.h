/* Where a task's registers are, and the iterators that stacks are read with. */
#pragma once

#include "vmlinux/types.h"

struct pt_regs___stacks {
	unsigned long sp;
} CO_RE;

struct vm_struct___stacks {
	unsigned int nr_pages;
} CO_RE;

struct task_struct___stacks {
	void *stack;
	struct vm_struct___stacks *stack_vm_area;
	struct task_struct___stacks *real_parent;
	int tgid;
	int on_cpu;
	unsigned long nvcsw;
	unsigned long nivcsw;
} CO_RE;

enum bpf_func_id___stacks {
	BPF_FUNC_task_pt_regs___stacks
};

struct bpf_iter_meta___stacks {
	struct seq_file *seq;
} CO_RE;

struct bpf_iter__task___stacks {
	struct bpf_iter_meta___stacks *meta;
	struct task_struct *task;
} CO_RE;
