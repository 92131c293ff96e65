/* What every BPF program starts with. */
#pragma once

#include "vmlinux/types.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void *array_entry(void *map, u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/* The word at a kernel address that has no BTF type; zero if it cannot be read. */
static __always_inline u64 kernel_word(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

/* Global functions take only numbers, and a cast does not make one of a typed pointer. */
static __always_inline u64 address_of(const void *pointer)
{
	return kernel_word((u64)&pointer);
}

/*
 * A tracepoint's pointer argument that may be NULL or an error, to be read with BPF_CORE_READ().
 * The verifiers of 6.5 to 6.11 take every argument for valid: they delete a test for NULL and let
 * a load through it crash the kernel (CVE-2024-56702). Of this copy they know nothing.
 */
static __always_inline void *nullable_argument(const unsigned long long *ctx, u32 index)
{
	return (void *)kernel_word((u64)&ctx[index]);
}

/* The time from `start` to `end`, or none if the clocks disagree on their order. */
static __always_inline u64 time_between(u64 start, u64 end)
{
	return end > start ? end - start : 0;
}
