/* Giving up rights, in a process of one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RIGHT(capability) (1ULL << (capability))

/* fork(), for a child that has this name and is killed when the calling thread ends. */
pid_t fork_bound(const char *name);

/* Close every descriptor above standard error but these, of which any may be negative. */
void close_all_but(const int *kept, size_t count);

/* These return whether they worked. A process that could not be confined must not go on. */
bool keep_capabilities(uint64_t kept);

/* No new sockets or programs, and no stopping of or writing to other processes. */
bool forbid_network_and_control(void);

/* Only memory, and the descriptors that it has or is sent, within limits on memory and CPU. */
bool allow_only_parsing(void);
