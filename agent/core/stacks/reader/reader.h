/*
 * The privileged side, in four kinds of process that each die with their parent:
 *
 *   stalldx-stacks  holds the rights and sleeps; forks a reader when a request comes    process.c
 *   stalldx-reader  loads the BPF programs and answers; never waits for a target;       reader.c
 *                   exits, and so frees everything, when nothing is asked any more
 *   stalldx-fetch   one for each target and batch: copies stacks and opens files,       fetch.c
 *                   either of which may block; is killed if it takes long
 *   stalldx-unwind  parses those files, with no rights and almost no system calls       ../unwind
 */
#pragma once

#include <sys/types.h>

#include "agent/core/stacks/stacks.h"

/* Returns its pid and the client's end of its socket, or a negative errno. */
pid_t reader_start(const struct stacks_options *options, bool debug, int *socket);

/* Answer requests for as long as they come. A reload writes to `scope`, which outlives us. */
void reader_serve(int socket, char *scope, const struct stacks_options *options);
