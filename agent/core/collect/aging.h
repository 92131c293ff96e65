/* Keeps room in the maps that bpf/lib/aging.h describes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bpf_map;

/* All zero before the first call. */
struct aging {
	uint64_t deleted;
};

/*
 * If the map is over three quarters full, delete its less recently used half; else this costs no
 * system call. `added` is the tracers' count of insertions. Returns whether it was that full.
 */
bool aging__make_room(struct aging *aging, const struct bpf_map *map, uint64_t added);
