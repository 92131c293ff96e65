/* The config file and the command's keywords, checked and ready to be put in force. */
#pragma once

#include "agent/daemon/agent.h"
#include "agent/daemon/config_file.h"
#include "agent/history/store/store.h"

struct settings {
	struct config_file file;
	/* These point into the file or the options, or are NULL. */
	const char *state, *socket, *listen, *model, *hook;
	double interval, hook_timeout;
	struct retention retention; /* as stated */
	bool extended;		    /* an extension has a section */
	void **prepared;	    /* by each extension; NULL once applied */
	size_t prepared_count;
};

/* It may wait for the disk. Release the settings even after a failure. */
int settings__load(struct settings *settings, const struct agent_options *options);
void settings__apply_extensions(struct settings *settings, struct agent *agent);
void settings__release(struct settings *settings);

/* Parse `256MB`, `1.5 GiB`, `500k` or `42B`. */
int size_parse(const char *text, uint64_t *bytes);
