/*
 * A thread for what may block or take long: walking the open files for the owners of ports, and
 * asking busy NICs for their drops. It sleeps on a quiet host.
 */
#pragma once

struct net_bpf;
struct poller;

struct poller *poller__start(struct net_bpf *bpf);
void poller__stop(struct poller *poller);

/* Have the NICs' drops added to their counters soon. Does not block. */
void poller__ask_nics(struct poller *poller);
