/* What Prometheus can be told of each listener and peer. */
#pragma once

#include "agent/core/resource.h"

extern const struct place_series services_series[];
