/* systemd's notification socket (sd_notify(3)), without the megabyte of libsystemd. */
#pragma once

struct supervisor {
	int socket;		 /* negative if nobody supervises us */
	double watchdog_seconds; /* 0 if there is no watchdog */
};

/* Takes the variables out of the environment, so call it before any thread starts. */
void supervisor__connect(struct supervisor *supervisor);
void supervisor__close(struct supervisor *supervisor);

/* `state` is such as "READY=1". It never waits. */
void supervisor__notify(const struct supervisor *supervisor, const char *state);
void supervisor__notify_reloading(const struct supervisor *supervisor);
