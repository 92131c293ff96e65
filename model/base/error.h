/* A failing function returns a negative errno or NULL, and leaves a sentence for the user here. */
#pragma once

#define ERROR_MESSAGE_MAX 1024

/* Set this thread's message and errno. Returns -code. The old message may be an argument. */
int error_set(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same for the current errno, whose text is appended after a colon. */
int error_from_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));

int error_no_memory(void);

/* This thread's last message. It may hold outside text, so make it printable before showing it. */
const char *error_message(void);
