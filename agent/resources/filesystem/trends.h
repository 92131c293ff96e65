/* When each of the fullest mounts will be full. */
#pragma once

#include "agent/resources/filesystem/watcher.h"

/* All zero knows of no mount. */
struct trends {
	struct trend *of[SURVEY_MOUNTS];
};

/* Add a survey's readings, and set its forecasts. A mount that is not in it loses its past. */
void trends__follow(struct trends *trends, struct survey *survey);
void trends__release(struct trends *trends);
