/* Fills an object's cpu_areas map (bpf/lib/cpu_areas.bpf.h). */
#pragma once

struct bpf_object;
struct cpu_locator;

struct cpu_locator *cpu_locator__open(struct bpf_object *object, int cpu_count);
void cpu_locator__close(struct cpu_locator *locator);

/* Locate CPUs that came online for the first time. Free once every possible CPU is known. */
void cpu_locator__refresh(struct cpu_locator *locator);
