/* This architecture's system calls, by what a thread that sleeps in one waits for. */
#pragma once

#include "bpf/threads.h"

extern const __u8 call_kinds[CALLS_MAX];
