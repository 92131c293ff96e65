#include "agent/core/owners/parties.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

#define OWNER_SLOTS 512
#define OWNER_PROBES 16
#define SMALLEST_SHARE 0.01F
#define EARLIER_WEIGHT 0.4F

/* One owner's charges, summed over places. */
struct owner_sum {
	const struct charge *largest;
	uint64_t amount;
	uint64_t process_bits;
};

/* Owners go by this, not by the id: a unit that restarts has two ids for one path. */
static const char *cgroup_path(const struct sample *sample, const struct charge *charge)
{
	return charge->cgroup == NO_PLACE ? "" : sample->places[charge->cgroup].name;
}

static void add_charge(struct owner_sum *sums, size_t slots, const struct sample *sample,
		       const struct charge *charge)
{
	const char *path = cgroup_path(sample, charge);
	uint64_t hash = 0;

	for (const char *byte = path; *byte; byte++)
		hash = hash * 131 + *byte;
	for (const char *byte = charge->key.comm; byte < charge->key.comm + COMM_LENGTH && *byte;
	     byte++)
		hash = hash * 131 + *byte;
	for (size_t probe = 0; probe < OWNER_PROBES; probe++) {
		struct owner_sum *sum = &sums[(hash + probe) % slots];
		const struct charge *known = sum->largest;

		if (known && (strcmp(cgroup_path(sample, known), path) != 0 ||
			      strncmp(known->key.comm, charge->key.comm, COMM_LENGTH) != 0))
			continue;
		if (!known || charge->entry.amount > known->entry.amount)
			sum->largest = charge;
		sum->amount += charge->entry.amount;
		sum->process_bits |= charge->entry.process_bits;
		return;
	}
}

/* Where a party of this share goes in the ranking, with room made for it; NULL if nowhere. */
static struct party *make_room(struct party *parties, size_t *count, float share)
{
	size_t rank = *count;

	while (rank && parties[rank - 1].share < share)
		rank--;
	if (rank == PARTIES_MAX || share < SMALLEST_SHARE)
		return NULL;
	*count += *count < PARTIES_MAX;
	memmove(&parties[rank + 1], &parties[rank], (*count - rank - 1) * sizeof(*parties));
	return &parties[rank];
}

static void fill_party(struct party *party, const struct sample *sample,
		       const struct owner_sum *sum, float share)
{
	const struct charge *charge = sum->largest;

	*party = unknown_party;
	party->pid = charge->entry.pid;
	party->processes = party->pid ? __builtin_popcountll(sum->process_bits) : 0;
	text_copy(party->comm, sizeof(party->comm), charge->key.comm);
	text_copy(party->cgroup, sizeof(party->cgroup), cgroup_path(sample, charge));
	party->share = share;
	party->stalled =
		account_is_time(charge->key.account) ? sum->amount * 1e-9 / sample->elapsed : NAN;
}

size_t parties_rank(const struct sample *sample, enum account account, int place,
		    struct party parties[PARTIES_MAX])
{
	size_t slots =
		sample->charge_count < OWNER_SLOTS / 2 ? 2 * sample->charge_count + 1 : OWNER_SLOTS;
	struct owner_sum sums[OWNER_SLOTS];
	size_t count = 0;
	double total = 0;

	memset(sums, 0, slots * sizeof(*sums));
	for (size_t i = 0; i < sample->charge_count; i++) {
		const struct charge *charge = &sample->charges[i];

		/* A charge without a place, such as the overflow row, could belong to any. */
		if (charge->key.account != account ||
		    (place != NO_PLACE && charge->key.place != sample->places[place].key &&
		     (charge->key.place || charge->key.cgroup)))
			continue;
		add_charge(sums, slots, sample, charge);
		total += charge->entry.amount;
	}
	if (total == 0)
		return place == NO_PLACE ? 0 : parties_rank(sample, account, NO_PLACE, parties);

	for (size_t i = 0; i < slots; i++) {
		float share = sums[i].amount / total;
		struct party *party = sums[i].largest ? make_room(parties, &count, share) : NULL;

		if (party)
			fill_party(party, sample, &sums[i], share);
	}
	return count;
}

/* 0 for one that is not among them. */
static float share_of(const struct party *wanted, const struct party *parties, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (party__same(&parties[i], wanted))
			return parties[i].share;
	return 0;
}

static void rank_party(struct party *parties, size_t *count, const struct party *party, float share)
{
	struct party *room = make_room(parties, count, share);

	if (room) {
		*room = *party;
		room->share = share;
	}
}

size_t parties_blend(struct party parties[PARTIES_MAX], size_t count, const struct party *earlier,
		     size_t earlier_count)
{
	float weight = !earlier_count ? 0 : count ? EARLIER_WEIGHT : 1;
	struct party latest[PARTIES_MAX];
	size_t blended = 0;

	memcpy(latest, parties, count * sizeof(*parties));
	for (size_t i = 0; i < count; i++)
		rank_party(parties, &blended, &latest[i],
			   (1 - weight) * latest[i].share +
				   weight * share_of(&latest[i], earlier, earlier_count));
	for (size_t i = 0; i < earlier_count; i++)
		if (share_of(&earlier[i], latest, count) == 0)
			rank_party(parties, &blended, &earlier[i], weight * earlier[i].share);
	return blended;
}
