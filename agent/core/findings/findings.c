#include "agent/core/findings/findings.h"

#include <math.h>
#include <string.h>

#include "agent/core/findings/waiters.h"
#include "agent/core/owners/parties.h"

/* A server that waits less than this share of one thread's time is not slow for it. */
#define LEAST_SERVER_STALL 0.1F

static struct location locate(const struct finding *finding, const struct fault_info *info,
			      const struct sample *sample)
{
	struct location location = { sample, NO_PLACE };

	for (size_t i = finding->evidence_count; i-- > 0;) {
		int feature = feature_find(finding->evidence[i].feature);

		if (feature < 0)
			continue;
		feature = FEATURE_MEASURED(feature);
		if (sample->worst_places[feature] != NO_PLACE && sample->features[feature] > 0)
			location.place = sample->worst_places[feature];
	}
	if (info->locate)
		location.place = info->locate(sample, location.place);
	return location;
}

static bool is_charged_there(const struct location *location, enum account account)
{
	const struct sample *sample = location->sample;

	for (size_t i = 0; location->place != NO_PLACE && i < sample->charge_count; i++)
		if (sample->charges[i].key.account == account &&
		    sample->charges[i].key.place == sample->places[location->place].key)
			return true;
	return location->place == NO_PLACE;
}

static size_t rank_first_charged(const struct location *location, bool only_there,
				 const enum account accounts[2], struct party *parties)
{
	size_t count = 0;

	for (int i = 0; i < 2 && !count && accounts[i] != ACCOUNT_NONE; i++)
		if (!only_there || is_charged_there(location, accounts[i]))
			count = parties_rank(location->sample, accounts[i], location->place,
					     parties);
	return count;
}

/* A tracer that rests names nobody, so its parties stand even if the worst place has moved. */
static const struct finding *forerunner(const struct finding *finding,
					const struct verdict *verdict)
{
	bool is_blank = !finding->culprit_count && !finding->victim_count;

	for (size_t i = 0; verdict && i < verdict->finding_count; i++)
		if (finding__same(finding, &verdict->findings[i]) &&
		    (is_blank || !strcmp(finding->where, verdict->findings[i].where)))
			return &verdict->findings[i];
	return NULL;
}

/* A cgroup stands for its threads in a sample that did not reach them, and tells nothing new. */
static size_t blend_news(struct party *parties, size_t count, const struct party *earlier,
			 size_t earlier_count, const struct location *location)
{
	bool is_place = count == 1 && !*parties->comm &&
			!strcmp(parties->cgroup, location__name(location, ""));

	return parties_blend(parties, is_place ? 0 : count, earlier, earlier_count) ?: count;
}

static void take_charged(struct finding *finding, const struct location *location,
			 const struct verdict *before)
{
	const struct fault_info *info = fault_info(finding->fault);
	const struct finding *earlier;

	finding->culprit_count =
		rank_first_charged(location, info->per_place, info->culprits, finding->culprits);
	finding->victim_count =
		rank_first_charged(location, info->per_place, info->victims, finding->victims);
	earlier = info->is_event ? NULL : forerunner(finding, before);
	if (!earlier)
		return;
	finding->culprit_count = blend_news(finding->culprits, finding->culprit_count,
					    earlier->culprits, earlier->culprit_count, location);
	finding->victim_count = blend_news(finding->victims, finding->victim_count,
					   earlier->victims, earlier->victim_count, location);
}

void finding__complete(struct finding *finding, const struct sample *sample, int place,
		       const struct verdict *earlier)
{
	const struct fault_info *info = fault_info(finding->fault);
	struct location location = place == NO_PLACE ? locate(finding, info, sample)
						     : (struct location){ sample, place };

	if (location.place == NO_PLACE || sample->places[location.place].kind == PLACE_HOST)
		snprintf(finding->where, sizeof(finding->where), "host");
	else
		snprintf(finding->where, sizeof(finding->where), "%s %s",
			 place_kind_name(sample->places[location.place].kind),
			 sample->places[location.place].name);
	finding->caused_by = -1;
	finding->cause_place = 0;
	finding->seconds_left = NAN;
	finding->has_stack = false;
	*finding->stack = '\0';
	finding->stack_of = (struct thread_id){ 0 };
	if (!finding__take_waiters(finding, &location))
		take_charged(finding, &location, earlier);
	info->describe(&location, finding);
}

/* A party that was made from waiting threads may be one worker, or go by another of its cgroups. */
static bool is_member(const struct party *member, const struct party *party)
{
	return party->pid && (member->pid == party->pid ||
			      (member->children.count < 0 && member->parent_pid == party->pid &&
			       !strcmp(member->comm, party->comm)));
}

static const struct party *among(const struct party *party, const struct party *parties,
				 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (party__same(party, &parties[i]) || is_member(&parties[i], party))
			return &parties[i];
	return NULL;
}

/* Two faults that could be linked are, only if the same workload is behind both. */
static bool drives(const struct finding *cause, const struct finding *effect)
{
	const struct fault_info *info = fault_info(cause->fault);
	const struct party *culprit = &effect->culprits[0], *user, *victim;

	if (effect->caused_by >= 0)
		return effect->caused_by == cause->fault;
	if (!effect->culprit_count || !fault_can_cause(cause->fault, effect->fault))
		return false;
	if (info->kernel_thread &&
	    !strncmp(culprit->comm, info->kernel_thread, strlen(info->kernel_thread)))
		return true;
	user = among(culprit, cause->culprits, cause->culprit_count);
	if (user && info->spreads != THROUGH_ANY)
		return info->spreads == THROUGH_CULPRITS;
	victim = info->spreads == THROUGH_CULPRITS
			 ? NULL
			 : among(culprit, cause->victims, cause->victim_count);
	if (victim && fault_info(effect->fault)->kind == KIND_SERVICE)
		return !(victim->stalled < LEAST_SERVER_STALL);
	/* Who only waits at one queue puts less load on the next, and so is not driven to it. */
	if (info->kind == KIND_QUEUE && fault_info(effect->fault)->kind == KIND_QUEUE)
		return user && user->share >= cause->culprits[0].share / 2;
	return victim || user;
}

static bool says_more(const struct finding *finding, const struct finding *other)
{
	int order = fault_info(finding->fault)->kind - fault_info(other->fault)->kind;
	int leads = fault_can_cause(other->fault, finding->fault) -
		    fault_can_cause(finding->fault, other->fault);

	return (leads ?: order ?: strcmp(finding->name, other->name) ?: strcmp(finding->where, other->where)) < 0;
}

/* Whether the chain of causes from `finding` reaches `root`, which may be itself. */
static bool stems_from(const struct verdict *verdict, const struct finding *finding,
		       const struct finding *root)
{
	for (int steps = 0; finding && finding != root && steps < FINDINGS_MAX; steps++)
		finding = verdict__cause(verdict, finding);
	return finding == root;
}

/* A server's wait for a peer is seen request by request. Beside it, a queue is mere chance. */
static bool explains_better(const struct finding *cause, const struct finding *other)
{
	enum fault_kind kind = fault_info(cause->fault)->kind,
			others = fault_info(other->fault)->kind;

	if ((kind == KIND_SERVICE) != (others == KIND_SERVICE))
		return kind == KIND_SERVICE ? others >= KIND_QUEUE : kind < KIND_QUEUE;
	return says_more(cause, other);
}

static void name_cause(struct finding *effect, const struct finding *cause)
{
	size_t length = strlen(effect->summary);

	effect->caused_by = cause->fault;
	effect->cause_place = finding__place(cause);
	/* In place of the full stop. */
	snprintf(effect->summary + length - 1, sizeof(effect->summary) - length + 1,
		 "; this is caused by %s.", cause->name);
	if (fault_info(effect->fault)->kind == KIND_SERVICE)
		ADVISE(effect, "see to the cause first: %s on %s", cause->name, cause->where);
}

void verdict__link_causes(struct verdict *verdict)
{
	struct finding *end = verdict->findings + verdict->finding_count;

	for (struct finding *effect = verdict->findings; effect < end; effect++) {
		const struct finding *cause = NULL;

		/* Two services may wait for each other. */
		for (const struct finding *each = verdict->findings; each < end; each++)
			if (drives(each, effect) && !stems_from(verdict, each, effect) &&
			    (!cause || explains_better(each, cause)))
				cause = each;
		effect->caused_by = -1;
		if (cause && *effect->summary)
			name_cause(effect, cause);
	}
}

/* Whether `cause` belongs before `effect`, if it is as urgent. */
static bool precedes(const struct verdict *verdict, const struct finding *cause,
		     const struct finding *effect)
{
	if (fault_info(cause->fault)->kind == KIND_SERVICE ||
	    fault_info(effect->fault)->kind == KIND_SERVICE)
		return verdict__cause(verdict, effect) == cause;
	return fault_can_cause(cause->fault, effect->fault);
}

/* A finding is as urgent as the worst that it can drive, so a cause never follows its effect. */
static enum severity urgency(const struct verdict *verdict, const struct finding *finding,
			     int depth)
{
	enum severity highest = finding->severity;

	for (size_t i = 0; finding->fault >= 0 && depth && i < verdict->finding_count; i++) {
		const struct finding *other = &verdict->findings[i];

		if (verdict__cause(verdict, other) == finding ||
		    finding__may_follow(other, finding)) {
			enum severity effect = urgency(verdict, other, depth - 1);

			highest = effect > highest ? effect : highest;
		}
	}
	return highest;
}

/* Whether a finding that can cause the one at `index`, and is as urgent, is still to be placed. */
static bool awaits_cause(const struct verdict *verdict, const enum severity *urgencies,
			 size_t placed, size_t index)
{
	for (size_t i = placed; i < verdict->finding_count; i++)
		if (urgencies[i] >= urgencies[index] &&
		    precedes(verdict, &verdict->findings[i], &verdict->findings[index]))
			return true;
	return false;
}

void verdict__order(struct verdict *verdict)
{
	struct finding *findings = verdict->findings;
	enum severity urgencies[FINDINGS_MAX];
	size_t count = verdict->finding_count;

	for (size_t i = 0; i < count; i++)
		urgencies[i] = urgency(verdict, &findings[i], count);
	for (size_t i = 0; i < count; i++) {
		struct finding displaced;
		size_t first = count;

		for (size_t j = i; j < count; j++)
			if (!awaits_cause(verdict, urgencies, i, j) &&
			    (first == count || urgencies[j] > urgencies[first] ||
			     (urgencies[j] == urgencies[first] &&
			      says_more(&findings[j], &findings[first]))))
				first = j;
		if (first == i || first == count)
			continue;
		displaced = findings[i];
		findings[i] = findings[first];
		findings[first] = displaced;
		urgencies[first] = urgencies[i];
	}
}
