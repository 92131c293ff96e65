/* A seeded generator (SplitMix64) that gives the same numbers on every platform. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
	return bits ^ (bits >> 31);
}

static inline size_t random_below(uint64_t *state, size_t bound)
{
	return random_next(state) % bound;
}

/* Uniform in [0, 1). */
static inline double random_unit(uint64_t *state)
{
	return (random_next(state) >> 11) * 0x1p-53;
}

/* Standard normal, by the Box-Muller transform. */
static inline double random_normal(uint64_t *state)
{
	double radius = sqrt(-2 * log(1 - random_unit(state)));

	return radius * cos(2 * M_PI * random_unit(state));
}
