#include "agent/resources/filesystem/writers.h"

#include <math.h>
#include <string.h>

#include "bpf/filesystem.h"

#define HALF_LIFE_SECONDS 300.0
/* A new mount may be written before it is in a survey. */
#define UNSEEN_SECONDS 1.5

static const struct mount_usage *find_mount(const struct survey *survey, uint64_t place)
{
	for (size_t i = 0; i < survey->count; i++)
		if (MOUNT_PLACE(survey->mounts[i].device) == place)
			return &survey->mounts[i];
	return NULL;
}

static bool still_matters(struct writer *writer, const struct survey *survey, double elapsed)
{
	const struct mount_usage *mount = find_mount(survey, writer->key.place);

	writer->bytes *= exp2(-elapsed / HALF_LIFE_SECONDS);
	if (!mount) {
		writer->unseen_for += elapsed;
		return writer->mount_peak == 0 && writer->unseen_for < UNSEEN_SECONDS;
	}
	writer->mount_peak = fmax(writer->mount_peak, mount_usage__fullness(mount));
	return writer->bytes >= 1 && mount_usage__fullness(mount) >= writer->mount_peak / 2;
}

/* A full list gives up its smallest writer. */
static struct writer *writer_for(struct writers *writers, const struct ledger_key *key)
{
	struct writer *room = writers->items;

	for (struct writer *writer = room; writer < writers->items + writers->count; writer++) {
		if (!memcmp(&writer->key, key, sizeof(*key)))
			return writer;
		if (writer->bytes < room->bytes)
			room = writer;
	}
	if (writers->count < WRITERS_MAX)
		room = &writers->items[writers->count++];
	*room = (struct writer){ .key = *key };
	return room;
}

void writers__absorb(struct writers *writers, const struct survey *survey, struct sample *sample)
{
	size_t kept = 0;

	for (size_t i = writers->count; i-- > 0;)
		if (!still_matters(&writers->items[i], survey, sample->elapsed))
			writers->items[i] = writers->items[--writers->count];
	for (size_t i = 0; i < sample->charge_count; i++) {
		const struct charge *charge = &sample->charges[i];
		struct writer *writer;

		if (charge->key.account != ACCOUNT_filesystem_use) {
			sample->charges[kept++] = *charge;
			continue;
		}
		writer = writer_for(writers, &charge->key);
		writer->entry = charge->entry;
		writer->bytes += charge->entry.amount;
	}
	sample->charge_count = kept;
}

void writers__charge(const struct writers *writers, struct ledger *ledger, struct sample *sample,
		     int place)
{
	for (size_t i = 0; i < writers->count; i++) {
		const struct writer *writer = &writers->items[i];
		struct ledger_entry entry = writer->entry;

		entry.amount = writer->bytes;
		if (writer->key.place == sample->places[place].key)
			ledger__charge(ledger, sample, &writer->key, &entry);
	}
}
