/*
 * A thread for what may block or take long: walking the open files for the owners of ports, and
 * asking busy NICs for their drops. It sleeps on a quiet host.
 */
#pragma once

struct net_bpf;
struct scout;

struct scout *scout__start(struct net_bpf *bpf);
void scout__stop(struct scout *scout);

/* Have the NICs' drops added to their counters soon. Does not block. */
void scout__ask_nics(struct scout *scout);
