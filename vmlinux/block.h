#pragma once

#include "vmlinux/cgroup.h"

#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0
#define REQ_OP_WRITE 1
#define REQ_OP_FLUSH 2
#define REQ_OP_DISCARD 3
#define REQ_OP_FIRST_PASSTHROUGH 32
#define THROTL_TG_PENDING 1
#define BLKCG_MAX_POLS 6

enum req_flag_bits {
	__REQ_SYNC,
	__REQ_NOMERGE,
	__REQ_FUA,
	__REQ_PREFLUSH,
	__REQ_RAHEAD
};

enum bpf_func_id___typed {
	BPF_FUNC_get_current_task_btf___typed
};

struct gendisk {
	int first_minor;
	char disk_name[32];
	struct request_queue *queue;
	u64 diskseq;
} CO_RE;

struct block_device {
	struct gendisk *bd_disk;
} CO_RE;

struct request_queue {
	struct elevator_queue *elevator;
	const struct blk_mq_ops *mq_ops;
	struct gendisk *disk;
	int id;
	struct throtl_data *td;
} CO_RE;

struct bvec_iter {
	u64 bi_sector;
	unsigned int bi_size;
} CO_RE;

struct bio_vec {
	struct page *bv_page;
} CO_RE;

struct bio {
	struct block_device *bi_bdev;
	unsigned int bi_opf;
	u8 bi_status;
	struct bio_vec *bi_io_vec;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct blkcg_gq *bi_blkg;
} CO_RE;

/* Before 5.12. */
struct bio___disk {
	struct gendisk *bi_disk;
} CO_RE;

struct request {
	struct request_queue *q;
	unsigned int cmd_flags;
	unsigned int rq_flags;
	unsigned int __data_len;
	struct bio *bio;
	struct block_device *part;
	u64 start_time_ns;
	u64 io_start_time_ns;
} CO_RE;

/* Before 5.17. */
struct request___disk {
	struct gendisk *rq_disk;
} CO_RE;

struct blkcg {
	struct cgroup_subsys_state css;
} CO_RE;

struct blkcg_gq {
	struct blkcg *blkcg;
	struct blkcg_gq *parent;
	struct blkg_policy_data *pd[1];
} CO_RE;

struct work_struct {
	void *func;
} CO_RE;

struct throtl_data {
	struct work_struct dispatch_work;
} CO_RE;

struct throtl_grp {
	struct throtl_data *td;
	unsigned int flags;
	u64 bps[2];
	unsigned int iops[2];
} CO_RE;

/* How a workqueue's thread leads to the work that it runs. */
struct worker {
	struct work_struct *current_work;
} CO_RE;

struct kthread {
	void *data;
} CO_RE;

struct task_struct___worker {
	void *worker_private;
	int *set_child_tid; /* served for it before 5.17 */
} CO_RE;

/* How a cgroup leads to its tasks. */
struct cgroup___tasks {
	struct list_head cset_links;
} CO_RE;

struct cgrp_cset_link {
	struct css_set___tasks *cset;
	struct list_head cset_link;
} CO_RE;

struct css_set___tasks {
	struct list_head tasks;
} CO_RE;

struct task_struct___tasks {
	struct list_head cg_list;
} CO_RE;
