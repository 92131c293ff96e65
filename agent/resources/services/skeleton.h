/* The generated skeleton, after the types that it names. */
#pragma once

#include <stdbool.h>

#include "bpf/sockets.h"

#include "bpf/sockets.skel.h"
