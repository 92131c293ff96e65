/* Threads that cost little locked memory and take no signals. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context);

/* False if it is still running after `seconds`; it is then left to itself. */
bool thread_join(pthread_t thread, double seconds);

/* Make an eventfd readable, and stop it being so. */
void doorbell_ring(int fd);
void doorbell_silence(int fd);
