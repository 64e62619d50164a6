/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A mirror keeps one key's list equal to part of a process's page tables.
 *
 * Reclaim calls its notifier, so nothing under its mutex may allocate or wait for a page fault.
 * It is held for one leaf at a time. The mmap lock comes before it, and the UMR queue after it.
 */
#ifndef MLXR_ODP_MIRROR_H
#define MLXR_ODP_MIRROR_H

#include <linux/mmu_notifier.h>

#include "mem/mkey.h"
#include "odp/pages.h"
#include "odp/space.h"

#define MLXR_IDLE_DELAY	HZ
/* How exactly a mirror knows when it mapped a page. */
#define MLXR_STAMP_TICK	(HZ / 4)

/* What the mirrors of one MR share. */
struct mlxr_mirror_set {
	struct mlxr_dev *dev;
	struct mlxr_space *space;
	struct mm_struct *mm;
	bool is_writable;
	u8 page_shift;
	/* Scheduled when a mirror may have no page left, or NULL. */
	struct delayed_work *reaper;
	/* In pages. */
	struct ib_odp_counters counters;
};

struct mlxr_mirror {
	struct mmu_interval_notifier notifier;
	struct mlxr_mirror_set *set;
	struct mlxr_odp_key key;
	/* The address of page 0. */
	unsigned long start;
	struct mutex mutex; /* the leaves' contents, the key and its list, and the next two */
	u64 mapped_pages;
	bool is_closed;
	struct xarray leaves;
	/* Under the MR's mutex. */
	u32 users;
	/* Stands in the process's memory cgroup for a slot's list, which firmware keeps. */
	void *deposit;
};

static inline void mlxr_mirrors_reap_soon(const struct mlxr_mirror_set *set)
{
	if (set->reaper)
		queue_delayed_work(set->space->demands, set->reaper, MLXR_IDLE_DELAY);
}

/* The caller has set `set` and `start`. It makes `key`, live and with no page, before mapping. */
int mlxr_mirror_start(struct mlxr_mirror *mirror, u64 pages);
/* Gives up the pages and the key. The mirror then needs no device, and maps nothing more. */
void mlxr_mirror_close(struct mlxr_mirror *mirror);
/* For one that is closed or never had a key, and has no user left. */
void mlxr_mirror_stop(struct mlxr_mirror *mirror);
/* Adds the count of new pages to @counter. -EAGAIN means that a later try may succeed. */
int mlxr_mirror_map(struct mlxr_mirror *mirror, u64 first, u64 end, enum mlxr_map_mode mode,
		    atomic64_t *counter);
/* A mirror that a failed invalidation has left without a key is never idle. */
bool mlxr_mirror_is_idle(struct mlxr_mirror *mirror);
/* The mapped pages right before @page, up to @limit. It is only a hint. */
u64 mlxr_mirror_run_before(struct mlxr_mirror *mirror, u64 page, u64 limit);
/* Whether the card has had all these pages for over half a second, and one of them read-only. */
bool mlxr_mirror_has_refused_writes(struct mlxr_mirror *mirror, u64 first, u64 end);

#endif
