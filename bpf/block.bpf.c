/*
 * Block requests, counted and timed as they complete from the stamps that the kernel put on them.
 * The tracer on submission adds what a completion cannot know: whose work it is, whether it is a
 * piece of a larger transfer, and whether an I/O limit held it.
 */
#include "bpf/block.h"

#include "bpf/block/bio_timing.bpf.h"
#include "bpf/block/failure.bpf.h"
#include "bpf/block/limit.bpf.h"
#include "bpf/block/owner.bpf.h"

#define SUBMISSION_BITS 11
#define BIO_OWNER_BITS 9
#define SECTOR_BYTES 512
/* A stamp older than this was never set. */
#define IMPLAUSIBLE_NS (3600 * NSEC_PER_SEC)

const volatile __u32 cpu_count = 1, slot_count = 1;
const volatile __u32 flush_sequence_flag;

/* By the bio's address. A collision costs one bio its owner, and never a count. */
struct submission {
	u64 bio;
	u64 stamp;
	u32 weight;
	u16 piece;
	u16 limited;
};

/* Few bios have a weight, so their owners are kept apart. */
struct bio_owner {
	u64 bio;
	struct owner owner;
};

/* The latest large transfer on a device. */
struct transfer {
	u64 next_sector;
	u32 pid;
	u32 bytes;
};

SLOT_TABLE(submissions, struct submission, SUBMISSION_BITS);
SLOT_TABLE(bio_owners, struct bio_owner, BIO_OWNER_BITS);

/* The slots, each with its CPUs side by side. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct device_counters);
} block_counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* the slots */
	__type(key, u32);
	__type(value, struct transfer);
} transfers SEC(".maps");

/* Set here and cleared by the agent, which then reads no idle device. */
__u8 active[DEVICE_SLOTS_MAX];
struct device_identity identities[DEVICE_SLOTS_MAX];

static __always_inline u32 device_slot(struct request_queue *queue)
{
	u64 slot = (u32)queue->id;

	if (slot >= slot_count)
		slot = slot_count - 1;
	barrier_var(slot);
	return slot % DEVICE_SLOTS_MAX;
}

static __always_inline struct device_counters *touch_device(u32 slot, struct gendisk *disk)
{
	struct device_identity *identity = &identities[slot];
	u64 generation = disk_generation(disk);

	if (identity->generation != generation && slot != slot_count - 1) {
		BPF_CORE_READ_STR_INTO(&identity->name, disk, disk_name);
		identity->generation = generation;
	}
	if (!active[slot])
		active[slot] = true;
	return array_entry(&block_counters, slot * cpu_count + bpf_get_smp_processor_id());
}

/* One large read or write becomes many bios, which do not queue behind each other as rivals do. */
static __always_inline bool continues_transfer(u32 slot, struct bio *bio, u32 pid)
{
	u32 bytes = bio->bi_iter.bi_size;
	struct transfer *transfer;
	bool continues;

	if (bytes < PIECE_BYTES)
		return false;
	transfer = array_entry(&transfers, slot);
	if (!transfer)
		return false;
	continues = transfer->pid == pid && transfer->next_sector == bio->bi_iter.bi_sector &&
		    transfer->bytes < TRANSFER_BYTES;
	transfer->next_sector = bio->bi_iter.bi_sector + bytes / SECTOR_BYTES;
	transfer->pid = pid;
	transfer->bytes = continues ? transfer->bytes + bytes : bytes;
	return continues;
}

/* When false, a small bio is noted only to be charged, sparing its completion a cache miss. */
static __always_inline bool every_bio_is_noted(u32 slot)
{
	return limits_seen || identities[slot].unstamped;
}

static __always_inline bool is_synchronous(u32 flags)
{
	return (flags & REQ_OP_MASK) == REQ_OP_READ ||
	       flags & (REQUEST_FLAG(SYNC) | REQUEST_FLAG(FUA) | REQUEST_FLAG(PREFLUSH));
}

static __always_inline void time_bio(struct bio *bio, u64 address, u32 slot, bool piece,
				     bool limited)
{
	struct timed_bio started = { address, bpf_ktime_get_ns(), bio->bi_iter.bi_size, piece,
				     slot };
	bool discard = (bio->bi_opf & REQ_OP_MASK) == REQ_OP_DISCARD;

	start_timing(&started, !piece && !limited && !discard && is_synchronous(bio->bi_opf));
}

static __always_inline void note_answer(u32 slot)
{
	if (identities[slot].unanswered)
		identities[slot].unanswered = 0;
}

static __always_inline void count_submission(struct device_sums *sums, u32 flags)
{
	sums->submitted++;
	if (flags & (REQUEST_FLAG(PREFLUSH) | REQUEST_FLAG(FUA)))
		sums->barriers++;
	/* On a zoned device, appends count too. */
	if ((flags & REQ_OP_MASK) > REQ_OP_FLUSH)
		sums->chores++;
}

static __always_inline void count_failure(struct device_sums *sums, u32 slot, int status, u32 flags)
{
	u32 failure = failure_of(status, flags);

	if (!failure)
		return;
	identities[slot].status = failure;
	sums->failed[flags & 1]++;
}

static __always_inline int note_submission(struct bio *bio)
{
	struct task_struct *task = running_task();
	struct gendisk *disk = bio_disk(bio);
	u32 slot = device_slot(disk->queue), pid = TASK_FIELD(task, pid);
	struct device_counters *counters = touch_device(slot, disk);
	struct submission *submission;
	struct bio_owner *owned;
	bool limited, piece;
	u64 address;
	u32 weight;

	if (!counters)
		return 0;
	address = address_through(bio, &counters->scratch[0]);
	submission = slot_for(submissions, address);
	if (!submission)
		return 0;
	count_submission(&counters->sums, bio->bi_opf);
	limited = limit_account(bio, disk->queue, task);
	piece = continues_transfer(slot, bio, pid);
	if (!disk->queue->mq_ops)
		time_bio(bio, address, slot, piece, limited);
	else if (identities[slot].unstamped)
		identities[slot].unanswered |= 1 << (bio->bi_opf & 1);
	weight = ledger_armed() ? charge_weight(pid) : 0;
	if (bio->bi_iter.bi_size < PIECE_BYTES && !weight && !every_bio_is_noted(slot)) {
		if (submission->bio == address)
			submission->bio = 0;
		return 0;
	}
	submission->bio = address;

	submission->piece = piece;
	submission->limited = limited;
	submission->weight = weight;
	submission->stamp = 0;
	if (identities[slot].unstamped || (submission->weight && !disk->queue->mq_ops))
		submission->stamp = bpf_ktime_get_ns();
	owned = weight ? slot_for(bio_owners, address) : NULL;
	if (owned) {
		owned->bio = address;
		owner_of_bio(&owned->owner, bio, task);
	}
	return 0;
}

SEC("tp_btf/block_bio_queue")
int BPF_PROG(block_submit, struct bio *bio)
{
	return note_submission(bio);
}

/* Its arguments before 5.11. */
SEC("tp_btf/block_bio_queue")
int BPF_PROG(block_submit_q, struct request_queue *queue, struct bio *bio)
{
	return note_submission(bio);
}

static __always_inline struct submission *find_submission(u64 bio)
{
	struct submission *submission = slot_for(submissions, bio);

	return submission && bio && submission->bio == bio ? submission : NULL;
}

/*
 * The part that a split cut off points to the bio that was submitted. That comes first, since the
 * part may have the address of a bio that has ended, whose entry is still here.
 */
static __always_inline struct submission *
submission_of(struct request *request, struct device_counters *counters, bool *piece)
{
	struct submission *submission = NULL;

	if (request->cmd_flags & REQUEST_FLAG(NOMERGE))
		submission = find_submission((u64)BPF_CORE_READ(request, bio, bi_private));
	if (submission) {
		*piece = true;
		return submission;
	}
	submission = find_submission(address_through(request->bio, &counters->scratch[1]));
	*piece = submission && submission->piece;
	return submission;
}

/* When the request was made, or zero. With iostats off the kernel's stamp is stale or unset. */
static __always_inline u64 request_start(struct request *request, u32 slot,
					 const struct submission *submission)
{
	bool unstamped = !request->part;
	u64 stamp = request->start_time_ns;

	/* Else clang merges two loads into one instruction, which the verifier refuses. */
	barrier_var(stamp);
	if (identities[slot].unstamped != unstamped)
		identities[slot].unstamped = unstamped;
	if (!unstamped)
		return stamp;
	return submission ? submission->stamp : 0;
}

/* The driver's stamp needs queue statistics. With no scheduler, nothing comes before the driver. */
static __always_inline void count_times(struct device_counters *counters, struct request *request,
					bool write, u64 total_ns, u64 now)
{
	struct direction_sums *sums = &counters->sums.directions[write];
	u64 device_ns = now - request->io_start_time_ns;
	u32 bucket = histogram_bucket(total_ns);

	sums->total_ns += total_ns;
	counters->histograms.total[write][bucket]++;
	if (device_ns > total_ns) {
		if (request->q->elevator)
			return;
		device_ns = total_ns;
	}
	/* Mostly both times fall in one bucket. */
	if (device_ns <= (NSEC_PER_USEC << bucket) / 2)
		bucket = histogram_bucket(device_ns);
	sums->device_ns += device_ns;
	counters->histograms.device[write][bucket]++;
}

/* The context is the part of the time for which the owner waited. */
static __always_inline void charge_time(const struct submission *submission, u32 slot, bool write,
					u64 nanoseconds, bool awaited)
{
	const struct bio_owner *owned = slot_for(bio_owners, submission->bio);
	u64 amount = nanoseconds * submission->weight;

	if (owned && owned->bio == submission->bio)
		ledger_charge(&owned->owner, write ? ACCOUNT_disk_write_use : ACCOUNT_disk_read_use,
			      DISK_PLACE(slot), amount, awaited ? amount : 0);
}

static __always_inline void count_request(struct device_counters *counters, struct request *request,
					  u32 slot, u32 bytes)
{
	u32 flags = request->cmd_flags;
	bool write = flags & 1, discard = (flags & REQ_OP_MASK) == REQ_OP_DISCARD;
	struct direction_sums *sums = &counters->sums.directions[write];
	struct submission *submission = NULL;
	bool piece = false, awaited;
	u64 now = bpf_ktime_get_ns(), start, total_ns;

	if (bytes >= PIECE_BYTES || flags & REQUEST_FLAG(NOMERGE) || every_bio_is_noted(slot) ||
	    ledger_armed())
		submission = submission_of(request, counters, &piece);
	sums->requests += !discard;
	start = request_start(request, slot, submission);
	total_ns = now - start;
	if (!start || total_ns > IMPLAUSIBLE_NS) {
		counters->sums.untimed++;
		return;
	}
	if (!discard)
		count_times(counters, request, write, total_ns, now);
	awaited =
		!piece && !discard && is_synchronous(flags) && !(submission && submission->limited);
	if (!piece) {
		counters->sums.transfers++;
		counters->sums.transfer_ns += total_ns;
	}
	if (awaited) {
		sums->awaited++;
		sums->awaited_ns += total_ns;
	}
	if (submission && submission->weight)
		charge_time(submission, slot, write, total_ns, awaited);
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(block_complete, struct request *request, int status, unsigned int bytes)
{
	u32 operation = request->cmd_flags & REQ_OP_MASK, slot = device_slot(request->q);
	struct gendisk *disk = request_disk(request);
	struct device_counters *counters;

	if (!disk || operation >= REQ_OP_FIRST_PASSTHROUGH)
		return 0;
	counters = touch_device(slot, disk);
	if (!counters)
		return 0;
	note_answer(slot);
	/* The writes that asked for a flush are timed through it, and complete once more after it.
	 */
	if (operation == REQ_OP_FLUSH) {
		counters->sums.flushes++;
		return 0;
	}
	if (status && !(request->rq_flags & flush_sequence_flag))
		count_failure(&counters->sums, slot, status, request->cmd_flags);
	if (operation != REQ_OP_DISCARD)
		counters->sums.directions[operation & 1].bytes += bytes;
	if (bytes >= request->__data_len && !(request->rq_flags & flush_sequence_flag))
		count_request(counters, request, slot, bytes);
	return 0;
}

/* Where there are requests, this sees the bios that end without one, such as those refused. */
SEC("tp_btf/block_bio_complete")
int BPF_PROG(block_bio_done, struct request_queue *queue, struct bio *bio)
{
	u32 slot = device_slot(queue);
	struct device_counters *counters;
	struct submission *submission;
	u64 address;

	if (queue->mq_ops) {
		note_answer(slot);
		return 0;
	}
	counters = array_entry(&block_counters, slot * cpu_count + bpf_get_smp_processor_id());
	if (!counters)
		return 0;
	if (!active[slot])
		active[slot] = true;
	if (bio->bi_status)
		count_failure(&counters->sums, slot, bio->bi_status, bio->bi_opf);
	address = address_through(bio, &counters->scratch[2]);
	finish_timing(&counters->sums, slot, address, bio->bi_opf);
	submission = ledger_armed() ? find_submission(address) : NULL;
	if (submission && submission->weight && submission->stamp)
		charge_time(submission, slot, bio->bi_opf & 1,
			    time_between(submission->stamp, bpf_ktime_get_ns()),
			    is_synchronous(bio->bi_opf));
	return 0;
}
