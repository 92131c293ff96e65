/* The BPF programs of bpf/stacks.bpf.c. */
#pragma once

#include "agent/core/stacks/protocol.h"
#include "bpf/stacks.h"

#define KERNEL_NAMES_MAX 8192

struct capture;

typedef void tick_visitor(void *context, const struct tick_sample *sample, uint32_t milliseconds);

/* NULL if the kernel refuses them. */
struct capture *capture__open(tick_visitor *visit, void *context);
void capture__close(struct capture *capture);

void capture__want(struct capture *capture, const struct request *request);

/* Snapshots of the wanted threads that exist, at most STACKS_MAX_THREADS. Returns how many. */
size_t capture__threads(struct capture *capture, struct snapshot *snapshots);

/* Attach or detach the tracer that samples running threads. */
void capture__sample(struct capture *capture, bool on);

/* Visit its samples. It slows down if there are many, or if the caller is `overloaded`. */
void capture__drain(struct capture *capture, bool overloaded);

/* The tracer copies the user stacks only of processes that are allowed. False if it was before. */
bool capture__allow(struct capture *capture, uint32_t pid);
void capture__review_allowed(struct capture *capture, bool (*stays)(void *context, uint32_t pid),
			     void *context);

/* A line such as "pipe_write+0x1a/0x640 [module]" for each of its kernel frames. */
void capture__name_kernel(struct capture *capture, const struct snapshot *snapshot,
			  char names[KERNEL_NAMES_MAX]);
