/* The scalar types, on either side of the kernel boundary. */
#pragma once

#ifdef __bpf__
#include "vmlinux/types.h"
#else
#include <linux/types.h>
#endif
