#pragma once

#include "tools/cli/source.h"

extern const struct cli_keyword incident_similar_keywords[];

/* `incident similar ID` */
int incident_similar(const struct cli_args *args);
