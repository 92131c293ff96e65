/* Stretches of time, as the views choose and word them. */
#pragma once

#include "agent/history/source.h"

/* Narrow a span to the samples that the source has. It is an error if none can be in it. */
int period_clamp(struct source *source, struct span *span);

/* A hair wider, for ends that were rounded to the millisecond on their way to us. */
struct span period_with_slack(struct span span);

/* "250 ms", "42 s", "3 min 20 s", "2 h 5 min" or "3 d 4 h". Returns `out`. */
char *period_words(char *out, size_t size, double seconds);
#define PERIOD(seconds) period_words((char[32]){ 0 }, 32, seconds)

/* Local time in a format of strftime(). Returns `out`. */
char *period_clock(char *out, size_t size, const char *format, double time);
#define CLOCK(format, time) period_clock((char[48]){ 0 }, 48, format, time)

/* A bucket's inclusive upper edge in milliseconds; the last one's is infinite. */
double latency_edge(int bucket);

/* Milliseconds as "8 us", "16 ms" or "2.1 s". Returns `out`. */
char *latency_words(char *out, size_t size, double milliseconds);
#define LATENCY(milliseconds) latency_words((char[32]){ 0 }, 32, milliseconds)
