#include "tools/cli/live.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/core/classifier/consensus.h"
#include "agent/core/stacks/scope.h"
#include "util/error.h"

#define DIAGNOSIS_SECONDS 5

int live_run__parse(struct live_run *run, const struct cli_args *args, double duration)
{
	double *interval = &run->monitor.interval;
	int err;

	*run = (struct live_run){ .monitor = { .interval = INTERVAL_DEFAULT,
					       .model_path = cli_text(args, "model"),
					       .stacks.scope =
						       cli_text(args, "stacks") ?: scope_default(),
					       .always_attribute = cli_options.debug,
					       .debug = cli_options.debug } };
	err = cli_duration(args, "interval", interval);
	if (!err)
		err = interval_check(*interval) ?: scope_check(run->monitor.stacks.scope);
	if (!err)
		err = cli_duration(args, "duration", &duration);
	if (err)
		return err;
	if (cli_text(args, "duration") && duration < *interval) {
		if (cli_text(args, "interval") || duration < INTERVAL_SHORTEST)
			return error_set(EINVAL, "the duration must be at least one interval (%gs)",
					 cli_text(args, "interval") ? *interval
								    : INTERVAL_SHORTEST);
		*interval = duration;
	}
	run->samples = duration > 0 ? fmax(round(duration / *interval), 1) : 0;
	return cli_integer(args, "count", 1, LONG_MAX, &run->samples);
}

/* A descriptor that becomes readable when we are asked to stop. It honours nohup. */
static int catch_stop_signals(void)
{
	struct sigaction hangup;
	sigset_t stops;
	int fd;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	/* A closed pipe becomes a write error, which still finishes the recording. */
	signal(SIGPIPE, SIG_IGN);
	fd = signalfd(-1, &stops, SFD_CLOEXEC);
	return fd < 0 ? error_from_errno("cannot catch signals") : fd;
}

int live_run__observe(const struct live_run *run, int (*start)(void *context),
		      int (*take)(void *context, struct record *record), void *context)
{
	int stop = catch_stop_signals(), err;
	struct monitor *monitor;

	if (stop < 0)
		return stop;
	monitor = monitor__open(&run->monitor);
	err = !monitor ? -errno : start ? start(context) : 0;
	for (long taken = 0; !err && (!run->samples || taken < run->samples); taken++) {
		struct pollfd waits[] = { { stop, POLLIN, 0 },
					  { monitor__fd(monitor), POLLIN, 0 } };
		struct record *record;

		if (poll(waits, 2, -1) > 0 && waits[0].revents)
			break;
		record = monitor__next(monitor);
		err = record ? take(context, record) : -errno;
	}
	monitor__close(monitor);
	close(stop);
	return err == -EPIPE ? 0 : err;
}

static int vote(void *consensus, struct record *record)
{
	consensus__add(consensus, &record->verdict);
	return 0;
}

json_t *live_diagnose(const struct cli_args *args)
{
	struct consensus *consensus = consensus__new();
	json_t *diagnosis = NULL;
	struct live_run run;

	if (consensus && !live_run__parse(&run, args, DIAGNOSIS_SECONDS)) {
		run.monitor.always_attribute = true;
		if (!live_run__observe(&run, NULL, vote, consensus)) {
			const struct verdict *verdict = consensus__verdict(consensus);

			if (verdict)
				diagnosis = verdict__to_json(verdict);
			else
				error_set(EINTR, "interrupted before the first sample");
		}
	}
	consensus__free(consensus);
	return diagnosis;
}
