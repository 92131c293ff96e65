/* Recognises an incident by its attribution signature. */
#pragma once

#include "util/json.h"

/* Below this, two incidents have too little in common to be shown as alike. */
#define SIMILARITY_LEAST 0.5

/*
 * Copies of the other incidents that resemble `incident`, nearest first and at most `limit`. Each
 * gains "similarity", from 0 to 1, and "shared", the parts of the signature that both have.
 */
json_t *incidents_like(const json_t *incident, const json_t *incidents, size_t limit);
