/* The generated skeleton, after the types that it names. */
#pragma once

#include <stdbool.h>

#include "bpf/net.h"

#include "bpf/net.skel.h"
