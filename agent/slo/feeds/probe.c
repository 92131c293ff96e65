/* Times a GET of the operator's URL on a fresh connection, one at a time. */
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/http.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/slo/feeds/feed.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define HEADERS_MAX_BYTES 65536

struct probe_feed {
	struct feed feed;
	char host[256], authority[272], resource[PATH_MAX + 2];
	int port;
	struct evdns_base *resolver; /* NULL for a numeric host */
	struct event *ticker, *deadline;
	struct evhttp_connection *connection;
	double started; /* NaN between probes */
	bool timed_out; /* the last one did */
};

static struct evhttp_uri *parse_url(const char *url)
{
	struct evhttp_uri *uri = evhttp_uri_parse(url);
	const char *scheme = uri ? evhttp_uri_get_scheme(uri) : NULL;
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL;

	if (scheme && !strcasecmp(scheme, "https"))
		error_set(EINVAL, "https is not supported; probe the service's plain http port");
	else if (!scheme || strcasecmp(scheme, "http") != 0 || !host || !*host ||
		 strlen(host) > 255)
		error_set(EINVAL, "'%s' is not a URL such as http://127.0.0.1:8080/health", url);
	else if (evhttp_uri_get_userinfo(uri))
		error_set(EINVAL, "a probe cannot log in; give a URL without a user name");
	else
		return uri;
	if (uri)
		evhttp_uri_free(uri);
	return NULL;
}

int probe_check(const char *url)
{
	struct evhttp_uri *uri = parse_url(url);

	if (!uri)
		return -EINVAL;
	evhttp_uri_free(uri);
	return 0;
}

static void deliver(struct probe_feed *probe, bool failed)
{
	struct request request = { .time = NAN, .weight = 1, .failed = failed };

	request.ms = (clock_seconds(CLOCK_MONOTONIC) - probe->started) * 1e3;
	feed__deliver(&probe->feed, &request);
}

static void conclude(struct probe_feed *probe, const char *failure)
{
	deliver(probe, *failure);
	feed__set_problem(&probe->feed, failure);
	evtimer_del(probe->deadline);
	probe->started = NAN;
	probe->timed_out = false;
}

static void disconnect(struct probe_feed *probe)
{
	if (probe->connection)
		evhttp_connection_free(probe->connection);
	probe->connection = NULL;
}

static void on_response(struct evhttp_request *request, void *context)
{
	int status = request ? evhttp_request_get_response_code(request) : 0;
	char failure[48] = "";

	if (!status)
		text_copy(failure, sizeof(failure), "the probe got no answer");
	else if (status >= HTTP_BADREQUEST)
		snprintf(failure, sizeof(failure), "the probe got HTTP status %d", status);
	conclude(context, failure);
}

/* With this callback set, libevent discards the body as it comes. */
static void on_body(struct evhttp_request *request, void *context)
{
	(void)request, (void)context;
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
	struct probe_feed *probe = context;

	(void)fd, (void)what;
	disconnect(probe);
	conclude(probe, "the probe timed out");
	probe->timed_out = true;
}

static int send_request(struct probe_feed *probe)
{
	struct evhttp_request *request;
	struct evkeyvalq *headers;

	disconnect(probe);
	probe->connection = evhttp_connection_base_new(event_get_base(probe->ticker),
						       probe->resolver, probe->host, probe->port);
	request = probe->connection ? evhttp_request_new(on_response, probe) : NULL;
	if (!request)
		return -ENOMEM;
	evhttp_connection_set_max_headers_size(probe->connection, HEADERS_MAX_BYTES);
	evhttp_connection_set_timeout(probe->connection, probe->feed.queue->objective->timeout + 2);
	evhttp_request_set_chunked_cb(request, on_body);
	headers = evhttp_request_get_output_headers(request);
	evhttp_add_header(headers, "Host", probe->authority);
	evhttp_add_header(headers, "User-Agent", "stalldx/" STALLDX_VERSION);
	evhttp_add_header(headers, "Connection", "close");
	return evhttp_make_request(probe->connection, request, EVHTTP_REQ_GET, probe->resource);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
	struct probe_feed *probe = context;
	const struct objective *objective = probe->feed.queue->objective;
	struct timeval timeout = timeval_of(objective->timeout);
	double now = clock_seconds(CLOCK_MONOTONIC);

	(void)fd, (void)what;
	if (!isnan(probe->started)) {
		/* A hung service must not leave intervals unknown until the probe gives up. */
		if (probe->timed_out || (now - probe->started) * 1e3 > objective->threshold_ms)
			deliver(probe, probe->timed_out);
		return;
	}
	probe->started = now;
	evtimer_add(probe->deadline, &timeout);
	if (send_request(probe) && !isnan(probe->started))
		conclude(probe, "the probe could not be sent");
}

static void close_probe(struct feed *feed)
{
	struct probe_feed *probe = (struct probe_feed *)feed;

	disconnect(probe);
	if (probe->ticker)
		event_free(probe->ticker);
	if (probe->deadline)
		event_free(probe->deadline);
	if (probe->resolver)
		evdns_base_free(probe->resolver, 1);
	free(probe);
}

static int aim(struct probe_feed *probe, const char *url)
{
	struct evhttp_uri *uri = parse_url(url);
	const char *host, *path, *query;
	int bracketed;

	if (!uri)
		return -EINVAL;
	host = evhttp_uri_get_host(uri);
	path = evhttp_uri_get_path(uri);
	query = evhttp_uri_get_query(uri);
	bracketed = *host == '[';
	probe->port = evhttp_uri_get_port(uri) < 0 ? 80 : evhttp_uri_get_port(uri);
	snprintf(probe->host, sizeof(probe->host), "%.*s", (int)strlen(host) - 2 * bracketed,
		 host + bracketed);
	snprintf(probe->authority, sizeof(probe->authority), probe->port == 80 ? "%s" : "%s:%d",
		 host, probe->port);
	snprintf(probe->resource, sizeof(probe->resource), "%s%s%s", *path ? path : "/",
		 query ? "?" : "", query ? query : "");
	evhttp_uri_free(uri);
	return 0;
}

static bool needs_resolver(const char *host)
{
	return !strchr(host, ':') && host[strspn(host, "0123456789.")];
}

struct feed *probe_feed__open(struct event_base *events, struct interval_queue *queue)
{
	struct probe_feed *probe = calloc(1, sizeof(*probe));
	struct timeval period = timeval_of(queue->objective->period);

	if (!probe)
		return NULL;
	probe->feed = (struct feed){ .queue = queue, .close = close_probe };
	probe->started = NAN;
	probe->ticker = event_new(events, -1, EV_PERSIST, on_tick, probe);
	probe->deadline = evtimer_new(events, on_deadline, probe);
	if (aim(probe, queue->objective->target) || !probe->ticker || !probe->deadline)
		goto fail;
	if (needs_resolver(probe->host)) {
		probe->resolver = evdns_base_new(events, EVDNS_BASE_DISABLE_WHEN_INACTIVE);
		if (!probe->resolver)
			goto fail;
		/* Without the file, this still loads /etc/hosts and asks the local name server. */
		evdns_base_resolv_conf_parse(probe->resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	}
	event_add(probe->ticker, &period);
	return &probe->feed;
fail:
	close_probe(&probe->feed);
	return NULL;
}
