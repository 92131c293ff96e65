/* Times a GET of the operator's URL, or only a connect, on a fresh connection and one at a time. */
#include <event2/bufferevent.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/http.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/slo/feeds/feed.h"
#include "agent/slo/feeds/probe_target.h"
#include "agent/slo/feeds/tls.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define HEADERS_MAX_BYTES 65536

struct probe_feed {
	struct feed feed;
	struct probe_target target;
	struct evdns_base *resolver; /* NULL for a numeric host */
	struct tls *tls;
	struct event *ticker, *deadline;
	struct evhttp_connection *connection;
	struct bufferevent *stream; /* of a TCP probe */
	double started;		    /* NaN between probes */
	bool timed_out;		    /* the last one did */
};

int probe_check(const struct objective *objective)
{
	struct probe_target target;
	struct tls *tls;

	if (probe_target__parse(&target, objective->target, objective->host))
		return -EINVAL;
	if (target.scheme != PROBE_HTTPS)
		return *objective->ca_file ? error_set(EINVAL, "ca_file needs an https URL") : 0;
	/* The system's certificates are many, and are read when the probe starts. */
	tls = *objective->ca_file ? tls__new(objective->ca_file) : NULL;
	tls__free(tls);
	return *objective->ca_file && !tls ? -EINVAL : 0;
}

static void deliver(struct probe_feed *probe, enum answer answer)
{
	struct request request = { .time = NAN, .weight = 1, .answer = answer };

	request.ms = (clock_seconds(CLOCK_MONOTONIC) - probe->started) * 1e3;
	feed__deliver(&probe->feed, &request);
}

static void conclude(struct probe_feed *probe, const char *failure)
{
	deliver(probe, *failure ? ANSWER_FAILED : ANSWER_GOOD);
	feed__set_problem(&probe->feed, failure);
	evtimer_del(probe->deadline);
	probe->started = NAN;
	probe->timed_out = false;
}

static void disconnect(struct probe_feed *probe)
{
	if (probe->connection)
		evhttp_connection_free(probe->connection);
	if (probe->stream)
		bufferevent_free(probe->stream);
	probe->connection = NULL;
	probe->stream = NULL;
}

static void on_response(struct evhttp_request *request, void *context)
{
	struct probe_feed *probe = context;
	int status = request ? evhttp_request_get_response_code(request) : 0;
	const char *refusal = NULL;
	char failure[160] = "";

	if (!status && probe->tls)
		refusal = tls_failure(evhttp_connection_get_bufferevent(probe->connection));
	if (refusal)
		snprintf(failure, sizeof(failure), "the probe's TLS handshake failed: %s", refusal);
	else if (!status)
		text_copy(failure, sizeof(failure), "the probe got no answer");
	else if (status >= HTTP_BADREQUEST)
		snprintf(failure, sizeof(failure), "the probe got HTTP status %d", status);
	conclude(probe, failure);
}

static void on_connect(struct bufferevent *stream, short what, void *context)
{
	int lookup = bufferevent_socket_get_dns_error(stream);
	char failure[160] = "";

	if (!(what & BEV_EVENT_CONNECTED))
		snprintf(failure, sizeof(failure), "the probe cannot connect: %s",
			 lookup ? evutil_gai_strerror(lookup) : strerror(errno));
	disconnect(context);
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

static int send_connect(struct probe_feed *probe)
{
	probe->stream = bufferevent_socket_new(event_get_base(probe->ticker), -1,
					       BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
	if (!probe->stream)
		return -ENOMEM;
	bufferevent_setcb(probe->stream, NULL, NULL, on_connect, probe);
	return bufferevent_socket_connect_hostname(probe->stream, probe->resolver, AF_UNSPEC,
						   probe->target.address, probe->target.port);
}

static int open_connection(struct probe_feed *probe)
{
	struct event_base *events = event_get_base(probe->ticker);
	struct bufferevent *stream = NULL;

	/* Given no stream, libevent would send the request in the clear. */
	if (probe->tls && !(stream = tls_stream(probe->tls, events, probe->target.name)))
		return -ENOMEM;
	probe->connection = evhttp_connection_base_bufferevent_new(
		events, probe->resolver, stream, probe->target.address, probe->target.port);
	return probe->connection ? 0 : -ENOMEM;
}

static int send_request(struct probe_feed *probe)
{
	struct evhttp_request *request;
	struct evkeyvalq *headers;

	request = open_connection(probe) ? NULL : evhttp_request_new(on_response, probe);
	if (!request)
		return -ENOMEM;
	evhttp_connection_set_max_headers_size(probe->connection, HEADERS_MAX_BYTES);
	evhttp_connection_set_timeout(probe->connection, probe->feed.queue->objective->timeout + 2);
	evhttp_request_set_chunked_cb(request, on_body);
	headers = evhttp_request_get_output_headers(request);
	evhttp_add_header(headers, "Host", probe->target.authority);
	evhttp_add_header(headers, "User-Agent", "stalldx/" STALLDX_VERSION);
	evhttp_add_header(headers, "Connection", "close");
	return evhttp_make_request(probe->connection, request, EVHTTP_REQ_GET,
				   probe->target.resource);
}

/* Without TLS of our own nothing is known of the service, so that is no violation. */
static bool is_ready(struct probe_feed *probe)
{
	if (probe->target.scheme != PROBE_HTTPS || probe->tls)
		return true;
	probe->tls = tls__new(probe->feed.queue->objective->ca_file);
	if (!probe->tls)
		feed__set_problem(&probe->feed, error_message());
	return probe->tls;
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
		if (probe->timed_out ||
		    (now - probe->started) * 1e3 > objective->limits.threshold_ms)
			deliver(probe, probe->timed_out ? ANSWER_FAILED : ANSWER_UNRATED);
		return;
	}
	if (!is_ready(probe))
		return;
	disconnect(probe);
	probe->started = clock_seconds(CLOCK_MONOTONIC);
	evtimer_add(probe->deadline, &timeout);
	if ((probe->target.scheme == PROBE_TCP ? send_connect : send_request)(probe) &&
	    !isnan(probe->started))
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
	tls__free(probe->tls);
	free(probe);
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
	if (probe_target__parse(&probe->target, queue->objective->target, queue->objective->host) ||
	    !probe->ticker || !probe->deadline)
		goto fail;
	if (needs_resolver(probe->target.address)) {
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
