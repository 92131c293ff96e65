/* The host's users. These ask the name service, and so can block. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Both are false for a uid that has no entry. */
bool user_name(uid_t uid, char *out, size_t size);
bool user_home(uid_t uid, char *out, size_t size);
