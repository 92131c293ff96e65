/* The generated skeleton, after the types that it names. */
#pragma once

#include <stdbool.h>

#include "bpf/threads.h"

#include "bpf/threads.skel.h"
