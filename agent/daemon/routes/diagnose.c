/* `diagnose` with a target. The request waits while the sampler gathers its samples. */
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <sys/socket.h>

#include "agent/daemon/http/server.h"
#include "agent/daemon/state.h"

/* To find the threads, to ask for their stacks, and to get them. */
#define FEWEST_SAMPLES 3
#define LONGEST_SECONDS 25
/* What a client allows beyond the duration, less a margin. */
#define OVERRUN_SECONDS 8

static struct diagnosis *start(struct agent *agent, struct evhttp_request *request,
			       const json_t *parameters)
{
	int fd = bufferevent_getfd(
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
	double duration = json_number_value(json_object_get(parameters, "duration"));
	double samples = fmax(round(duration / agent->settings.interval), FEWEST_SAMPLES);
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }))
		error_from_errno("cannot tell who asks");
	else if (duration > LONGEST_SECONDS)
		error_set(ERANGE, "the agent diagnoses for at most %d s", LONGEST_SECONDS);
	else if (samples * agent->settings.interval > duration + OVERRUN_SECONDS)
		error_set(ERANGE,
			  "the agent samples too rarely for this; diagnose with sudo instead");
	else
		return monitor__diagnose(agent->monitor, parameters, peer.uid, samples);
	return NULL;
}

void agent__diagnose(struct agent *agent, struct evhttp_request *request, const json_t *parameters)
{
	int slot = 0;

	while (slot < DIAGNOSES_MAX && agent->diagnoses[slot].request)
		slot++;
	if (slot == DIAGNOSES_MAX)
		error_set(EBUSY, "too many diagnoses are under way: try again");
	else if ((agent->diagnoses[slot].diagnosis = start(agent, request, parameters)))
		agent->diagnoses[slot].request = request;
	if (slot == DIAGNOSES_MAX || !agent->diagnoses[slot].request)
		reply_json(request, NULL);
	sampling__defer(agent->sampling, 1);
}

bool agent__answer_diagnoses(struct agent *agent, bool stopping)
{
	bool waiting = false;

	for (int slot = 0; slot < DIAGNOSES_MAX; slot++) {
		struct diagnosis *diagnosis = agent->diagnoses[slot].diagnosis;

		if (diagnosis && (stopping || diagnosis__is_done(diagnosis))) {
			reply_json(agent->diagnoses[slot].request, diagnosis__to_json(diagnosis));
			diagnosis__free(diagnosis);
			agent->diagnoses[slot].diagnosis = NULL;
			agent->diagnoses[slot].request = NULL;
		}
		waiting |= !!agent->diagnoses[slot].request;
	}
	return waiting;
}
