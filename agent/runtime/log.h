/* The agent's log: lines on standard error, from any thread, that never make the caller wait. */
#pragma once

/* Each is made printable, so outside text is safe in it. */
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Between these two a thread does the writing; otherwise the caller does. */
int log_start(void);
void log_stop(void);
