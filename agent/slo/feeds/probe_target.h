/* Where a probe goes. */
#pragma once

#include <limits.h>

enum probe_scheme {
	PROBE_TCP,
	PROBE_HTTP,
	PROBE_HTTPS,
	PROBE_SCHEMES
};

struct probe_target {
	enum probe_scheme scheme;
	char address[256]; /* to connect to; without brackets */
	int port;
	char name[256];	     /* that the certificate must have */
	char authority[272]; /* for the Host header */
	char resource[PATH_MAX + 2];
};

/* `host`, unless it is "", is asked for in place of the URL's, which is still connected to. */
int probe_target__parse(struct probe_target *target, const char *url, const char *host);
