#include "agent/resources/disk/disk.h"

#include <math.h>
#include <unistd.h>

#include "agent/resources/disk/trouble.h"
#include "util/text.h"

/* Below this, busy time and queue length are all but equal, and sysfs need not be read. */
#define LIGHT_QUEUE_LENGTH 0.05
/* Requests hang when a device with work in flight completes nothing for this long. */
#define HUNG_SECONDS 0.9
/* Those in flight when a device is first seen to have iostats off are never timed. */
#define FEW_UNTIMED 32

static const struct {
	enum feature requests, bytes, queued, stall, delay;
} direction_features[DIRECTION_COUNT] = {
	{ FEATURE_disk_reads, FEATURE_disk_read_bytes, FEATURE_disk_read_queued,
	  FEATURE_disk_read_stall, FEATURE_disk_read_delay },
	{ FEATURE_disk_writes, FEATURE_disk_write_bytes, FEATURE_disk_write_queued,
	  FEATURE_disk_write_stall, FEATURE_disk_write_delay },
};

void disk__init(struct disk *disk, const char *name)
{
	*disk = (struct disk){ .kind = disk_kind_read(name), .stat_file = -1 };
	disk->habits.prompt = disk->kind.prompt_seconds;
	text_copy(disk->name, sizeof(disk->name), name);
}

void disk__rest(struct disk *disk)
{
	if (disk->stat_file >= 0)
		close(disk->stat_file);
	disk->stat_file = -1;
}

bool disk__read_stat(struct disk *disk)
{
	if (disk_stat__read(&disk->stat, disk->stat_file))
		return true;
	disk__rest(disk);
	disk->stat_file = disk_stat_open(disk->name);
	if (disk_stat__read(&disk->stat, disk->stat_file))
		return true;
	disk->stat.in_flight = 0;
	return false;
}

static uint64_t requests_in(const struct device_sums *sums)
{
	return sums->directions[DIRECTION_READ].requests +
	       sums->directions[DIRECTION_WRITE].requests;
}

static double seconds_in(const struct device_sums *sums)
{
	return (sums->directions[DIRECTION_READ].total_ns +
		sums->directions[DIRECTION_WRITE].total_ns) *
	       1e-9;
}

static bool progressed(const struct device_sums *sums)
{
	return requests_in(sums) || sums->transfers || sums->flushes ||
	       sums->failed[DIRECTION_READ] || sums->failed[DIRECTION_WRITE];
}

/* Returns whether the load's busy time is the kernel's own, rather than an upper bound. */
static bool complete_load(struct disk *disk, struct disk_load *load, double elapsed)
{
	struct disk_stat before = disk->stat;
	bool had_baseline = disk->stat_is_recent, submitted = load->sums.submitted, timed;
	bool light =
		progressed(&load->sums) && seconds_in(&load->sums) < LIGHT_QUEUE_LENGTH * elapsed;
	uint32_t busy_milliseconds;

	disk->stat_is_recent = (disk->kind.bio_based || !light) && disk__read_stat(disk);
	if (!disk->stat_is_recent)
		disk->stat.in_flight = 0;
	else if (disk->kind.bio_based)
		disk_stat__count_since(&disk->stat, &before, &load->sums);
	if (disk->stat_is_recent && !disk->stat.in_flight)
		disk->stat.in_flight = __builtin_popcount(disk->unanswered);
	busy_milliseconds = disk->stat.busy_milliseconds - before.busy_milliseconds;
	/* With iostats off, the kernel's busy time stands still. */
	timed = disk->stat_is_recent && busy_milliseconds;
	load->queue_length = seconds_in(&load->sums) / elapsed;
	load->busy =
		fmin(load->queue_length, timed ? fmin(busy_milliseconds * 1e-3 / elapsed, 1) : 1);

	if (progressed(&load->sums) || !disk->stat.in_flight) {
		disk->stuck_seconds = 0;
	} else if (before.in_flight || !submitted) {
		disk->stuck_seconds += elapsed;
		load->queue_length = disk->stat.in_flight;
		load->busy = 1;
	}
	return timed && had_baseline;
}

static void measure_queueing(struct disk *disk, const struct disk_load *load, double elapsed)
{
	unsigned hung[DIRECTION_COUNT];

	if (disk->stuck_seconds >= HUNG_SECONDS + disk->pace.excuse &&
	    disk_in_flight_read(disk->name, hung)) {
		for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
			double requests = fmax(hung[direction], disk->unanswered >> direction & 1);
			double stall = requests > 0;

			disk->queueing[direction] =
				(struct queueing){ requests, stall, stall * disk->stuck_seconds };
		}
		return;
	}
	/* An interval that is shorter than the requests has no news. */
	if (disk->stuck_seconds > 0)
		return;
	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		disk->queueing[direction] = queueing_measure(&load->sums, direction, &disk->habits,
							     elapsed, load->busy);
}

static void put(struct sample *sample, int place, enum feature feature, double value)
{
	if (place == NO_PLACE)
		sample->features[feature] = value;
	else
		sample__note(sample, place, feature, value);
}

static void put_load(struct sample *sample, int place, const struct disk_load *load)
{
	uint64_t requests = requests_in(&load->sums);
	double timed = (double)requests - load->sums.untimed;

	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		const struct direction_sums *own = &load->sums.directions[direction];

		put(sample, place, direction_features[direction].requests,
		    own->requests / sample->elapsed);
		put(sample, place, direction_features[direction].bytes,
		    own->bytes / sample->elapsed);
	}
	put(sample, place, FEATURE_disk_operations, requests / sample->elapsed);
	put(sample, place, FEATURE_disk_queue_length, load->queue_length);
	put(sample, place, FEATURE_disk_busy, load->busy);
	put(sample, place, FEATURE_disk_transfer_time,
	    timed > 0 ? seconds_in(&load->sums) * 1e3 / timed : NAN);
}

static void note_queueing(struct sample *sample, int place, const struct queueing *queueing)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		const struct queueing *own = &queueing[direction];

		sample__note_worst(sample, place, direction_features[direction].queued,
				   own->queued);
		sample__note_worst(sample, place, direction_features[direction].stall, own->stall);
		sample__note_worst(sample, place, direction_features[direction].delay,
				   own->delay * 1e3);
	}
}

void disk_note_blind_spot(struct sample *sample, const struct device_sums *sums, const char *reason)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		if (!sums->directions[direction].requests)
			continue;
		sample__note_blind_spot(sample, direction_features[direction].queued, reason);
		sample__note_blind_spot(sample, direction_features[direction].stall, reason);
		sample__note_blind_spot(sample, direction_features[direction].delay, reason);
	}
}

static void add_load(struct disk_load *host, const struct disk_load *load)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		const struct direction_sums *own = &load->sums.directions[direction];

		host->sums.directions[direction].requests += own->requests;
		host->sums.directions[direction].bytes += own->bytes;
		host->sums.directions[direction].total_ns += own->total_ns;
	}
	host->sums.untimed += load->sums.untimed;
	host->queue_length += load->queue_length;
	host->busy = fmax(host->busy, load->busy);
}

int disk__measure(struct disk *disk, const struct device_sums *traced, struct sample *sample,
		  struct disk_totals *totals)
{
	struct disk_load load = { .sums = *traced };
	bool was_in_flight = disk->stat.in_flight;
	bool busy_is_exact = complete_load(disk, &load, sample->elapsed);
	int place;

	pace__add(&disk->pace, &disk->kind,
		  &(struct pace_interval){ &load.sums, totals->now, sample->elapsed, load.busy,
					   progressed(&load.sums), disk->stat.in_flight,
					   was_in_flight });
	measure_queueing(disk, &load, sample->elapsed);
	if (!progressed(&load.sums) && !disk->stat.in_flight && !disk->pace.slowness.factor)
		return NO_PLACE;
	if (busy_is_exact)
		device_habits__learn(&disk->habits, &load.sums, sample->elapsed, load.busy);
	if (!disk->kind.stacked)
		add_load(&totals->load, &load);
	place = sample__add_place(sample, PLACE_DEVICE, disk->place_key, disk->name);
	note_queueing(sample, place, disk->queueing);
	troubles__add(&totals->troubles, disk, place, traced);
	if (place != NO_PLACE)
		put_load(sample, place, &load);
	if (traced->untimed > FEW_UNTIMED && 2 * traced->untimed > requests_in(traced))
		disk_note_blind_spot(sample, traced,
				     "most requests of a device carry no time: write 1 to its "
				     "/sys/block/NAME/queue/iostats");
	if (traced->flushes)
		sample__add_tally(sample, "disk_flushes", place, "", traced->flushes);
	if (traced->untimed)
		sample__add_tally(sample, "disk_untimed_requests", place, "", traced->untimed);
	return place;
}

void disk_load__set_host_features(const struct disk_load *host, struct sample *sample)
{
	static const struct queueing none[DIRECTION_COUNT];

	put_load(sample, NO_PLACE, host);
	note_queueing(sample, NO_PLACE, none);
}
