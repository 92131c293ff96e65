/* A failing function returns a negative errno or NULL, and leaves a sentence for the user here. */
#pragma once

#include <errno.h>

#define ERROR_MESSAGE_MAX 1024

/* Set this thread's message and errno. Returns -code. The old message may be an argument. */
#define error_set(code, ...) error_known_negative(error_record(code, __VA_ARGS__))

/* The same for the current errno, whose text is appended after a colon. */
#define error_from_errno(...) error_known_negative(error_record_errno(__VA_ARGS__))

#define error_no_memory() error_set(ENOMEM, "out of memory")

/* This thread's last message. It may hold outside text, so make it printable before showing it. */
const char *error_message(void);

int error_record(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
int error_record_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shows the compiler and the static analyser that a failure is never taken for success. */
static inline int error_known_negative(int err)
{
	return err < 0 ? err : -EINVAL;
}
