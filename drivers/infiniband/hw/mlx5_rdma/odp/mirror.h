/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A mirror keeps one key's list equal to part of a process's page tables.
 *
 * Reclaim calls its notifier, so nothing under its mutex may allocate or wait for a page fault.
 * The order is the mmap lock, a mirror's mutex, and the UMR queue's.
 */
#ifndef MLXR_ODP_MIRROR_H
#define MLXR_ODP_MIRROR_H

#include <linux/mmu_notifier.h>

#include "mem/mkey.h"

#define MLXR_IDLE_DELAY HZ

enum mlxr_map_mode {
	MLXR_MAP_PRESENT,
	MLXR_MAP_FOR_READING,
	MLXR_MAP_FOR_WRITING,
};

/* What the mirrors of one MR share. */
struct mlxr_mirror_set {
	struct mlxr_dev *dev;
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
	struct mutex mutex; /* the leaves' contents, the key and its list, and the count */
	u64 mapped_pages;
	struct xarray leaves;
};

/* The caller has set `set`, `start` and `key`, which is live and has no page. */
int mlxr_mirror_start(struct mlxr_mirror *mirror, u64 pages);
/* Destroys the key too. */
void mlxr_mirror_stop(struct mlxr_mirror *mirror);
/* Adds the count of new pages to @counter. -EAGAIN means that a later try may succeed. */
int mlxr_mirror_map(struct mlxr_mirror *mirror, u64 first, u64 end, enum mlxr_map_mode mode,
		    atomic64_t *counter);
/* A mirror that a failed invalidation has left without a key is never idle. */
bool mlxr_mirror_is_idle(struct mlxr_mirror *mirror);
/* The mapped pages right before @page, up to @limit. It is only a hint. */
u64 mlxr_mirror_run_before(struct mlxr_mirror *mirror, u64 page, u64 limit);

#endif
