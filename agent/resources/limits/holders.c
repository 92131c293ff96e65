#include "agent/resources/limits/holders.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "agent/resources/limits/processes.h"

#define REST_SECONDS 1.5
#define BATCH_FILES 256

/* A full list gives up its smallest. A process's files come together, so a large one stays. */
static void add_holder(struct holder_list *list, uint64_t key, uint32_t pid, double amount)
{
	struct holder *smallest = list->of;

	for (size_t i = list->count; i-- > 0;) {
		struct holder *holder = &list->of[i];

		if (holder->key == key && holder->pid == pid) {
			holder->amount += amount;
			return;
		}
		if (holder->amount < smallest->amount)
			smallest = holder;
	}
	*(list->count < HOLDERS_MAX ? &list->of[list->count++] : smallest) =
		(struct holder){ key, pid, amount };
}

static void take(struct holder_list *list, const struct held_file *file, struct pools *pools,
		 double now)
{
	if (!file->is_inotify) {
		add_holder(list, file->subject, file->pid, 1);
		return;
	}
	add_holder(list, LIMIT_KEY(LIMIT_INOTIFY_INSTANCES, file->subject), file->pid, 1);
	add_holder(list, LIMIT_KEY(LIMIT_INOTIFY_WATCHES, file->subject), file->pid,
		   fmin(file->watches, file->users_inotify[INOTIFY_WATCHES].used));
	if (pools)
		pools__read_inotify(pools, file->subject, file->pid, file->users_inotify, now);
}

static void begin(struct holders *holders, const struct destination *destination, double now)
{
	holders__stop(holders);
	*holders->search =
		!destination ? (struct file_search){ 0 }
			     : (struct file_search){ 0, destination->key, destination->namespace,
						     destination->lowest, destination->highest };
	holders->finding.destination = holders->search->destination;
	holders->finding.count = 0;
	holders->iterator = bpf_iter_create(bpf_link__fd(holders->link));
	holders->is_searching = holders->iterator >= 0;
	holders->began_at = now;
}

void holders__search(struct holders *holders, const struct destination *destination, int files,
		     struct pools *pools, double now)
{
	bool is_new = destination && destination->key != holders->finding.destination;
	struct held_file batch[BATCH_FILES];

	if (is_new || (!holders->is_searching && now - holders->began_at >= REST_SECONDS))
		begin(holders, destination, now);
	/* No read may find more than it has room for, or it would end within a record. */
	for (; holders->is_searching && files > 0;
	     files -= BATCH_FILES - holders->search->allowance) {
		ssize_t size;

		holders->search->allowance = BATCH_FILES;
		size = read(holders->iterator, batch, sizeof(batch));
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*batch); i++)
			take(&holders->finding, &batch[i], pools, now);
		if (!size)
			holders->found = holders->finding;
		if (!size || (size < 0 && errno != EAGAIN))
			holders__stop(holders);
		else if (holders->search->allowance == BATCH_FILES)
			break;
	}
}

void holders__stop(struct holders *holders)
{
	if (holders->is_searching)
		close(holders->iterator);
	holders->is_searching = false;
}
