/* StatsD timings, `name:12.5|ms|@0.1`, on a loopback UDP port or a Unix datagram socket. */
#include <event2/event.h>
#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/runtime/socket/access.h"
#include "agent/slo/feeds/feed.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define DATAGRAMS_PER_TURN 256
#define RECEIVE_BUFFER_BYTES (4 << 20)
#define LOWEST_SAMPLE_RATE 1e-6
#define LONGEST_MS 1e9

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
		struct sockaddr_un local;
	};
	int length;
};

struct statsd_feed {
	struct feed feed;
	struct address address;
	struct event *retry;
	struct event *reader; /* of the feeds that share an address, one has it */
	bool admitted;	      /* the socket lets this objective's writers in */
	LIST_ENTRY(statsd_feed) link;
};

static LIST_HEAD(, statsd_feed) feeds;

static bool is_loopback(const struct address *address)
{
	if (address->any.sa_family == AF_INET6)
		return address->inet6.sin6_port && IN6_IS_ADDR_LOOPBACK(&address->inet6.sin6_addr);
	return address->inet.sin_port &&
	       ntohl(address->inet.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int parse_address(const char *text, struct address *address)
{
	const char *port = text + (strncmp(text, "localhost:", 10) ? *text == ':' : 10);
	char numeric[64];

	memset(address, 0, sizeof(*address));
	address->length = sizeof(address->local);
	if (*text == '/') {
		if (strlen(text) >= sizeof(address->local.sun_path))
			return error_set(ENAMETOOLONG, "'%s' is too long for a socket's path",
					 text);
		address->local.sun_family = AF_UNIX;
		text_copy(address->local.sun_path, sizeof(address->local.sun_path), text);
		return 0;
	}
	if (port[strspn(port, "0123456789")])
		text_copy(numeric, sizeof(numeric), text);
	else
		snprintf(numeric, sizeof(numeric), "127.0.0.1:%.16s", port);
	if (evutil_parse_sockaddr_port(numeric, &address->any, &address->length) ||
	    !is_loopback(address))
		return error_set(EINVAL,
				 "'%s' is neither a loopback address with a port, such as "
				 "127.0.0.1:8125, nor the absolute path of a socket",
				 text);
	return 0;
}

int statsd_check(const char *text)
{
	struct address address;

	return parse_address(text, &address);
}

static bool share_address(const struct statsd_feed *a, const struct statsd_feed *b)
{
	return !memcmp(&a->address.any, &b->address.any, a->address.length);
}

/* `values` is `12.5|ms|@0.1|#tags`, or has several values joined by colons. */
static bool take_values(struct feed *feed, const char *values)
{
	const char *type = strchr(values, '|'), *rate = strstr(values, "|@");
	struct request request = { .time = clock_seconds(CLOCK_REALTIME),
				   .weight = rate ? 1 / strtod(rate + 2, NULL) : 1 };
	size_t length = type ? strcspn(++type, "|\r") : 0;
	char *end;

	if (!length || !(request.weight >= 1 && request.weight <= 1 / LOWEST_SAMPLE_RATE))
		return false;
	if (length == 1 ? !strchr("hd", *type) : length != 2 || strncmp(type, "ms", 2) != 0)
		return length == 1 && strchr("cgs", *type);
	do {
		request.ms = strtod(values, &end);
		if (end == values || !strchr(":|", *end) ||
		    !(request.ms >= 0 && request.ms <= LONGEST_MS))
			return false;
		feed__deliver(feed, &request);
		values = end + 1;
	} while (*end == ':');
	return true;
}

static void take_line(struct feed *feed, const char *line)
{
	const char *metric = feed->queue->objective->metric, *colon = strchr(line, ':');
	size_t length = strcspn(line, ":,;"); /* tags may follow the name */

	if (colon && *metric && (strlen(metric) != length || strncmp(line, metric, length) != 0))
		return;
	if (!colon || !take_values(feed, colon + 1))
		feed->unparsed++;
}

static void receive(evutil_socket_t fd, short what, void *context)
{
	static char datagram[65536];
	struct statsd_feed *each;

	(void)what;
	for (int turn = 0; turn < DATAGRAMS_PER_TURN; turn++) {
		ssize_t length = recv(fd, datagram, sizeof(datagram) - 1, 0);
		char *rest = datagram, *line;

		if (length < 0)
			return;
		datagram[length] = '\0';
		while ((line = strtok_r(rest, "\n", &rest)))
			for (each = LIST_FIRST(&feeds); each; each = LIST_NEXT(each, link))
				if (share_address(context, each))
					take_line(&each->feed, line);
	}
}

static void remove_stale_socket(int fd, const struct address *address)
{
	struct stat status;

	if (!lstat(address->local.sun_path, &status) && S_ISSOCK(status.st_mode) &&
	    connect(fd, &address->any, address->length) && errno == ECONNREFUSED)
		unlink(address->local.sun_path);
}

/* Takes `fd` over. */
static int watch_socket(struct statsd_feed *statsd, int fd)
{
	statsd->reader =
		event_new(event_get_base(statsd->retry), fd, EV_READ | EV_PERSIST, receive, statsd);
	if (statsd->reader)
		return event_add(statsd->reader, NULL);
	close(fd);
	return error_no_memory();
}

static int start_reader(struct statsd_feed *statsd)
{
	const struct address *address = &statsd->address;
	const char *name = statsd->feed.queue->objective->target;
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int bytes = RECEIVE_BUFFER_BYTES, err;
	bool local = address->any.sa_family == AF_UNIX;

	if (fd < 0)
		return error_from_errno("cannot listen on %s", name);
	if (local)
		remove_stale_socket(fd, address);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	if (local ? access_bind_private(fd, &address->local, address->length)
		  : bind(fd, &address->any, address->length)) {
		err = error_from_errno("cannot listen on %s", name);
		close(fd);
		return err;
	}
	return watch_socket(statsd, fd);
}

/* Objectives that share a socket share its writers. */
static int admit_writers(const struct statsd_feed *statsd)
{
	const char *path = statsd->address.local.sun_path;
	struct writers list[WRITERS_MAX];
	size_t count = 0;

	if (statsd->address.any.sa_family != AF_UNIX)
		return 0;
	for (const struct statsd_feed *each = LIST_FIRST(&feeds); each && count < WRITERS_MAX;
	     each = LIST_NEXT(each, link))
		if (share_address(statsd, each))
			list[count++] = each->feed.queue->objective->writers;
	if (access_set_writers(path, list, count))
		return error_from_errno("cannot set the ACL of %s", path);
	return 0;
}

static struct statsd_feed *find_reader(const struct statsd_feed *statsd)
{
	struct statsd_feed *each = LIST_FIRST(&feeds);

	while (each && !(each->reader && share_address(statsd, each)))
		each = LIST_NEXT(each, link);
	return each;
}

static void ensure_reader(evutil_socket_t fd, short what, void *context)
{
	struct statsd_feed *statsd = context;
	int err = 0;

	(void)fd, (void)what;
	if (!find_reader(statsd)) {
		statsd->admitted = false;
		err = start_reader(statsd);
	}
	if (!err && !statsd->admitted)
		err = admit_writers(statsd);
	statsd->admitted = !err;
	feed__set_problem(&statsd->feed, err ? error_message() : "");
}

/* Another objective on the same address inherits the socket, and misses nothing. */
static void release_socket(struct statsd_feed *statsd)
{
	struct statsd_feed *heir = LIST_FIRST(&feeds);
	int fd = event_get_fd(statsd->reader);

	event_free(statsd->reader);
	while (heir && !share_address(statsd, heir))
		heir = LIST_NEXT(heir, link);
	if (heir) {
		watch_socket(heir, fd);
		return;
	}
	close(fd);
	if (statsd->address.any.sa_family == AF_UNIX)
		unlink(statsd->address.local.sun_path);
}

static void close_statsd(struct feed *feed)
{
	struct statsd_feed *statsd = (struct statsd_feed *)feed;

	LIST_REMOVE(statsd, link);
	if (statsd->reader)
		release_socket(statsd);
	if (find_reader(statsd))
		admit_writers(statsd);
	event_free(statsd->retry);
	free(statsd);
}

struct feed *statsd_feed__open(struct event_base *events, struct interval_queue *queue)
{
	struct statsd_feed *statsd = calloc(1, sizeof(*statsd));

	if (statsd)
		statsd->retry = event_new(events, -1, EV_PERSIST, ensure_reader, statsd);
	if (!statsd || !statsd->retry) {
		free(statsd);
		return NULL;
	}
	statsd->feed = (struct feed){ .queue = queue, .close = close_statsd };
	parse_address(queue->objective->target, &statsd->address);
	LIST_INSERT_HEAD(&feeds, statsd, link);
	ensure_reader(-1, 0, statsd);
	event_add(statsd->retry, &(struct timeval){ .tv_sec = 1 });
	return &statsd->feed;
}
