/* The verbs of `incident`. */
#pragma once

#include "tools/cli/cli.h"

#define NOTE_MAX 2048

int incident_list(const struct cli_args *args);
int incident_show(const struct cli_args *args);
int incident_export(const struct cli_args *args);
int incident_label(const struct cli_args *args);
int incident_unlabel(const struct cli_args *args);
int incident_note(const struct cli_args *args);
