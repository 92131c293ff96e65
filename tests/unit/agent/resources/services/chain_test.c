/* From made-up reports of sockets to verdicts and incidents. */
#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/classifier/classifier.h"
#include "agent/core/findings/findings.h"
#include "agent/core/incidents/incidents.h"
#include "agent/resources/services/intake.h"
#include "agent/resources/services/readings.h"
#include "agent/resources/services/saved.h"
#include "util/text.h"

#define NET 7
#define CLIENTS 8

enum pid {
	USERS = 10,
	PROXY,
	APP,
	DATABASE
};

static struct intake intake = { .endpoints.tick_ms = 1 };
static struct record record;
static struct classifier *classifier;
static json_t *incident;
static int opened, second;

static void note_event(void *context, enum incident_event event, json_t *json)
{
	(void)context;
	opened += event == INCIDENT_OPEN;
	json_decref(incident);
	incident = json_incref(json);
}

static struct incidents incidents = { .notify = note_event };

static void begin(void)
{
	classifier = classifier__open(NULL);
	intake__begin_sweep(&intake, 0);
}

static void release(void)
{
	incidents__close_all(&incidents);
	json_decref(incident);
	classifier__close(classifier);
	endpoints__release(&intake.endpoints);
	record__release(&record);
}

TestSuite(chain, .init = begin, .fini = release);

static void report(enum pid pid, struct socket_report socket)
{
	static const char *const names[] = { "users", "proxy", "app", "database" };
	struct owner_report owner = { REPORT_OWNER, pid, pid, .workload.pid = pid };

	text_copy(owner.comm, COMM_LENGTH, names[pid - USERS]);
	text_copy(owner.workload.comm, COMM_LENGTH, owner.comm);
	socket.pid = pid;
	intake__take(&intake, &owner, sizeof(owner));
	intake__take(&intake, &socket, sizeof(socket));
}

static void set_address(uint32_t address[4], const char *text)
{
	cr_assert_eq(inet_pton(AF_INET6, text, address), 1);
}

/* The clients call the server by an address and a port that are not its own, as through NAT. */
static void talk(enum pid client, enum pid server, uint16_t port, int waited_ms)
{
	for (uint32_t i = 1; i <= CLIENTS; i++) {
		struct socket_report socket = {
			REPORT_CLIENT,
			waited_ms ? PHASE_WAITING : PHASE_ANSWERED,
			IS_REUSED,
			.id = port * 32 + i,
			.ticks = waited_ms ?: 5,
			.mark = port * 32 + i,
			.ends.net = NET,
			.ends.remote_port = port + 1,
		};

		set_address(socket.ends.remote, "::ffff:10.96.0.1");
		report(client, socket);
		socket.kind = REPORT_ACCEPTED;
		socket.id += CLIENTS;
		socket.ends.local_port = port;
		if (server)
			report(server, socket);
	}
}

static void end_look(void)
{
	struct endpoints *endpoints = &intake.endpoints;

	for (size_t i = 0; i < endpoints->count; i++)
		endpoints__name(endpoints, endpoints->all[i], NULL);
	endpoints__end_sweep(endpoints, 1);
	sample__clear(&record.sample);
	record.sample.time = ++second;
	record.sample.elapsed = record.sample.features[FEATURE_sample_length] = 1;
	endpoints_read(endpoints, NULL, &record.sample);
	classifier__assess(classifier, &record.sample, &record.verdict);
	incidents__add(&incidents, &record, NULL);
	intake__begin_sweep(&intake, second);
}

static void run_tiers(int seconds, bool stuck, enum pid database)
{
	for (int i = 0; i < seconds; i++) {
		talk(USERS, PROXY, 80, stuck * (500 + i * 1000));
		talk(PROXY, APP, 8000, stuck * (500 + i * 1000));
		talk(APP, database, 5432, stuck * (500 + i * 1000));
		end_look();
	}
}

static void assert_chain(const char *const *places, size_t count)
{
	const struct verdict *verdict = &record.verdict;

	cr_assert_eq(verdict->finding_count, count);
	for (size_t i = 0; i < count; i++) {
		cr_assert_str_eq(verdict->findings[i].where, places[i]);
		cr_assert_eq(verdict__cause(verdict, &verdict->findings[i]),
			     i ? &verdict->findings[i - 1] : NULL, "%s", places[i]);
	}
	cr_assert_eq(opened, 1);
	cr_assert_str_eq(json_text_at(incident, "where"), places[0]);
	cr_assert_eq(json_array_size(json_object_get(incident, "findings")), count);
	cr_assert_eq(json_array_size(json_object_get(incident, "faults")), 2);
}

static const char *const tiers[] = { "port 5432", "peer 10.96.0.1:5433",
				     "port 8000", "peer 10.96.0.1:8001",
				     "port 80",	  "peer 10.96.0.1:81" };

Test(chain, leads_from_the_users_to_the_database)
{
	const struct finding *root = record.verdict.findings;

	run_tiers(10, false, DATABASE);
	cr_assert_eq(opened, 0);
	run_tiers(6, true, DATABASE);
	assert_chain(tiers, 6);
	cr_assert_str_eq(root->culprits->comm, "database");
	cr_assert_str_eq(root->victims->comm, "app");
	cr_assert_float_eq(root->victims->stalled, CLIENTS, 0.01);
	cr_assert_str_eq(root->summary, "8 requests have gone unanswered for up to 5.5 s; they "
					"usually take under 10 ms.");
	cr_assert(strstr(root->advice, "no host resource is short"));
	cr_assert_null(strstr(root[2].advice, "no host resource is short"));
}

Test(chain, ends_at_a_peer_on_another_host)
{
	run_tiers(10, false, 0);
	run_tiers(6, true, 0);
	assert_chain(tiers + 1, 5);
	cr_assert_eq(record.verdict.findings->culprit_count, 0);
}

Test(chain, services_that_wait_for_each_other_still_have_a_root)
{
	for (int i = -10; i < 6; i++) {
		talk(PROXY, APP, 8000, i < 0 ? 0 : 500 + i * 1000);
		talk(APP, PROXY, 80, i < 0 ? 0 : 500 + i * 1000);
		end_look();
	}
	cr_assert_eq(record.verdict.finding_count, 4);
	cr_assert_eq(record.verdict.findings->caused_by, -1);
	cr_assert_eq(opened, 1);
}

Test(chain, unrelated_services_have_an_incident_each)
{
	for (int i = -10; i < 6; i++) {
		talk(USERS, PROXY, 80, i < 0 ? 0 : 500 + i * 1000);
		talk(APP, 0, 5432, i < 0 ? 0 : 500 + i * 1000);
		end_look();
	}
	cr_assert_eq(opened, 2);
}

Test(chain, what_is_usual_outlasts_the_agent)
{
	json_t *saved = saved_parse("{\"80\": {\"response_ms\": -1}, \"x\": 3");
	char *text;

	run_tiers(10, false, DATABASE);
	text = saved_update(saved, &intake.endpoints);
	json_decref(saved);
	endpoints__release(&intake.endpoints);
	run_tiers(1, true, DATABASE);
	cr_assert(isnan(record.verdict.probabilities[FAULT_slow_service]));
	saved = saved_parse(text);
	for (size_t i = 0; i < intake.endpoints.count; i++)
		saved_recall(saved, intake.endpoints.all[i]);
	run_tiers(5, true, DATABASE);
	assert_chain(tiers, 6);
	json_decref(saved);
	free(text);
}

Test(chain, two_containers_on_one_port_get_two_names)
{
	struct endpoint *one = endpoints__meet(&intake.endpoints, port_key(1, 8080));
	struct endpoint *other = endpoints__meet(&intake.endpoints, port_key(2, 8080));

	endpoints__name(&intake.endpoints, one, "java");
	endpoints__name(&intake.endpoints, other, "java");
	cr_assert_str_eq(one->name, "8080 (java)");
	cr_assert_str_eq(other->name, "8080 (java, net 2)");
}

Test(chain, a_refusal_on_ipv6_is_no_fault_beside_a_listener_on_ipv4)
{
	struct failure_report failure = { 50, .ends = { .remote_port = 80, .net = NET } };

	set_address(failure.ends.remote, "::1");
	for (int i = 0; i < 10; i++) {
		if (i < 5)
			report(PROXY,
			       (struct socket_report){ REPORT_LISTENER, .id = 1,
						       .ends = { .local_port = 80, .net = NET } });
		intake__take_failure(&intake, &failure);
		end_look();
		cr_assert(i > 5 || !opened);
	}
	cr_assert_str_eq(record.verdict.findings->where, "peer [::1]:80");
}

Test(chain, peers_are_bounded_and_strangers_make_room)
{
	uint32_t address[4] = { 1 };

	for (int port = 1; port <= 2 * PEERS_MAX; port++)
		endpoints__meet(&intake.endpoints, peer_key(NET, address, port));
	cr_assert(intake.endpoints.overflowed && intake.endpoints.count == PEERS_MAX);
	end_look();
	cr_assert_null(endpoints__meet(&intake.endpoints, peer_key(NET, address, 9999)));
	end_look();
	cr_assert_not_null(endpoints__meet(&intake.endpoints, peer_key(NET, address, 9999)));
}

/* The database waits so much at a fault of the host. Returns whether that is named as the cause. */
static bool is_caused_by(enum fault_id fault, float stalled)
{
	struct verdict *verdict = &record.verdict;
	struct finding *cause;

	run_tiers(1, true, DATABASE);
	cause = &verdict->findings[verdict->finding_count++];
	*cause = (struct finding){ .fault = fault, .caused_by = -1, .victim_count = 1 };
	process__party(&(struct process){ 99, DATABASE, .comm = "database", .cgroup = "/v1" },
		       cause->victims);
	cause->victims[0].stalled = stalled;
	for (size_t i = 0; i < verdict->finding_count; i++)
		verdict->findings[i].caused_by = -1;
	verdict__link_causes(verdict);
	verdict__order(verdict);
	return verdict->findings[0].fault == (int)fault &&
	       verdict->findings[1].caused_by == (int)fault;
}

Test(chain, goes_on_to_what_holds_the_server_up)
{
	run_tiers(10, false, DATABASE);
	run_tiers(5, true, DATABASE);
	cr_assert(is_caused_by(FAULT_lock_wait, 8) && is_caused_by(FAULT_fs_wait, 1));
	cr_assert(is_caused_by(FAULT_disk_write, 0.5F) && is_caused_by(FAULT_runqueue, 2));
	cr_assert_not(is_caused_by(FAULT_runqueue, 0.01F));
}

/* The users' wait shows before the proxy's slowness, which links it to the rest. */
Test(chain, links_that_show_late_open_no_incident_of_their_own)
{
	for (int i = -10; i < 8; i++) {
		talk(PROXY, 0, 8000, i < 0 ? 0 : 500 + i * 1000);
		talk(USERS, PROXY, 80, i < 2 ? 0 : i * 1000);
		endpoints__find(&intake.endpoints, port_key(NET, 80))->tracker.usual.known = i > 5;
		end_look();
	}
	cr_assert_eq(opened, 1);
	cr_assert_str_eq(json_text_at(incident, "where"), "peer 10.96.0.1:8001");
}
