/*
 * The kernel types that we read, declared by hand for CO-RE: only the names of types and fields
 * matter, since libbpf takes every offset from the running kernel. A name ending in ___something
 * is another kernel version's flavour of the same type. This file has the scalars and the parts
 * of the BPF ABI that libbpf's headers expect; the others have one subsystem each.
 */
#pragma once

/* Tells libbpf's headers that the kernel's own are not in use. */
#define __VMLINUX_H__

#define CO_RE __attribute__((preserve_access_index))

typedef signed char __s8, s8;
typedef unsigned char __u8, u8;
typedef short __s16, s16;
typedef unsigned short __u16, u16, __be16;
typedef int __s32, s32;
typedef unsigned int __u32, u32, __be32, __wsum, dev_t;
typedef long long __s64, s64;
typedef unsigned long long __u64, u64;
typedef _Bool bool;

enum {
	false,
	true
};

typedef struct {
	int counter;
} CO_RE atomic_t;

typedef struct {
	s64 counter;
} CO_RE atomic64_t;

typedef atomic64_t atomic_long_t;

struct list_head {
	struct list_head *next;
	struct list_head *prev;
} CO_RE;

enum bpf_map_type {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERCPU_HASH = 5,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_LRU_PERCPU_HASH = 10,
	BPF_MAP_TYPE_RINGBUF = 27,
};

enum {
	BPF_ANY,
	BPF_NOEXIST,
	BPF_EXIST
};
enum {
	BPF_F_NO_PREALLOC = 1 << 0,
	BPF_F_MMAPABLE = 1 << 10
};

struct bpf_array {
	void *pptrs[1];
} CO_RE;
