/* What is usual at each endpoint, by name, as it is handed from one run of the agent to the next.
 */
#pragma once

#include "agent/resources/services/endpoints.h"
#include "util/json.h"

/* The object that `text` holds, or an empty one. */
json_t *saved_parse(const char *text);

/* Give an endpoint that knows nothing yet what was saved under its name. */
void saved_recall(const json_t *saved, struct endpoint *endpoint);

/* Add what is known now, and drop the oldest past ENDPOINTS_MAX. Returns text to free, or NULL. */
char *saved_update(json_t *saved, const struct endpoints *endpoints);
