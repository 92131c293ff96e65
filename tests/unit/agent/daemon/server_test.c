#include "agent/daemon/http/server.h"

#include <criterion/criterion.h>
#include <event2/event.h>
#include <event2/http.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/runtime/socket/access.h"
#include "agent/runtime/socket/sockets.h"

#define ANSWER_BYTES (1 << 20)
#define CLIENTS 40
#define TURNS_MAX 100000

static char directory[] = "/tmp/stalldx-server-XXXXXX";
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static struct event_base *events;

static void set_up(void)
{
	cr_assert(mkdtemp(directory));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", directory);
	signal(SIGPIPE, SIG_IGN);
	events = event_base_new();
}

static void tear_down(void)
{
	event_base_free(events);
	unlink(address.sun_path);
	rmdir(directory);
}

TestSuite(server, .init = set_up, .fini = tear_down);

static void answer_at_length(void *answered, struct evhttp_request *request, const char *path)
{
	static char answer[ANSWER_BYTES];

	(void)path;
	++*(int *)answered;
	reply(request, HTTP_OK, "text/plain", answer, sizeof(answer));
}

static int ask(const int *answered)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	int fd = socket_connect(address.sun_path, SOCK_STREAM, 5), before = *answered;

	cr_assert_eq(write(fd, request, strlen(request)), (ssize_t)strlen(request));
	for (int turn = 0; *answered == before && turn < TURNS_MAX; turn++)
		event_base_loop(events, EVLOOP_NONBLOCK);
	cr_assert_eq(*answered, before + 1);
	return fd;
}

static size_t read_some(int fd)
{
	static char room[65536];
	ssize_t size;

	event_base_loop(events, EVLOOP_NONBLOCK);
	size = recv(fd, room, sizeof(room), MSG_DONTWAIT);
	return size > 0 ? size : 0;
}

static bool was_hung_up_on(int fd)
{
	return poll(&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, 0) > 0;
}

Test(server, gives_up_the_answers_that_nobody_reads_and_keeps_one_that_is_read)
{
	int answered = 0, idlers[CLIENTS], reader, waiting = 0;
	struct server *server = server__new(events, socket_listen_unix(address.sun_path), false,
					    answer_at_length, &answered);
	size_t received = 0;

	reader = ask(&answered);
	for (int i = 0; i < CLIENTS; i++) {
		idlers[i] = ask(&answered);
		if (i % 4 == 0)
			received += read_some(reader);
	}
	for (int turn = 0; received <= ANSWER_BYTES && turn < TURNS_MAX; turn++)
		received += read_some(reader);
	cr_assert_gt(received, ANSWER_BYTES);
	cr_assert(was_hung_up_on(idlers[0]) && !was_hung_up_on(idlers[CLIENTS - 1]));
	for (int i = 0; i < CLIENTS; i++)
		waiting += !was_hung_up_on(idlers[i]);
	cr_assert(waiting >= 7 && waiting <= 8, "%d answers of 1 MiB are kept", waiting);
	server__free(server);
}

Test(server, a_socket_is_private_from_the_moment_that_it_is_bound)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct stat status;

	umask(0);
	cr_assert_eq(access_bind_private(fd, &address, sizeof(address)), 0);
	cr_assert_eq(stat(address.sun_path, &status), 0);
	cr_assert_eq(status.st_mode & 0777, 0600);
	close(fd);
}
