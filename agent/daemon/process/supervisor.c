#include "agent/daemon/process/supervisor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "agent/runtime/socket/sockets.h"
#include "util/duration.h"

void supervisor__connect(struct supervisor *supervisor)
{
	const char *path = getenv("NOTIFY_SOCKET"), *period = getenv("WATCHDOG_USEC");
	const char *watched = getenv("WATCHDOG_PID");

	*supervisor = (struct supervisor){ .socket = -1 };
	if (!path || !*path)
		return;
	supervisor->socket = socket_connect(path, SOCK_DGRAM, 1);
	if (supervisor->socket < 0)
		log_warning("cannot reach NOTIFY_SOCKET %s: %s", path,
			    strerror(-supervisor->socket));
	if (period && (!watched || strtol(watched, NULL, 10) == getpid()))
		supervisor->watchdog_seconds = strtoull(period, NULL, 10) / 1e6;
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
}

void supervisor__close(struct supervisor *supervisor)
{
	if (supervisor->socket >= 0)
		close(supervisor->socket);
}

void supervisor__notify(const struct supervisor *supervisor, const char *state)
{
	if (supervisor->socket >= 0)
		send(supervisor->socket, state, strlen(state), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void supervisor__notify_reloading(const struct supervisor *supervisor)
{
	char state[64];

	snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%.0f",
		 clock_seconds(CLOCK_MONOTONIC) * 1e6);
	supervisor__notify(supervisor, state);
}
