/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Work that may wait for a process's pages runs on the workers of its address space, so it delays
 * no other. A PD belongs to the address space that registered its first ODP MR.
 */
#ifndef MLXR_ODP_SPACE_H
#define MLXR_ODP_SPACE_H

#include "odp/odp.h"

#define MLXR_DEMAND_WORKERS	32
/* Of those, so many may look ahead after their answer. */
#define MLXR_AHEAD_WORKERS	4
#define MLXR_PREFETCH_WORKERS	8
#define MLXR_QUEUED_RANGES	8192

/**
 * struct mlxr_space - one address space on one device
 * @kref: counts its PDs, its MRs and its faults
 * @dev: stays allocated, with its parent, even if it is unbound meanwhile
 * @mm: what tells it from the others
 * @link: in the device's list
 * @demands: the workers for faults
 * @prefetches: those for advise_mr
 * @looking_ahead: how many of the first do
 * @queued_ranges: what waits for the second, or is with them
 * @release: frees it, since no worker can destroy its own queue
 */
struct mlxr_space {
	struct kref kref;
	struct mlxr_dev *dev;
	struct mm_struct *mm;
	struct list_head link;
	struct workqueue_struct *demands;
	struct workqueue_struct *prefetches;
	atomic_t looking_ahead;
	atomic_t queued_ranges;
	struct work_struct release;
};

/* Each returns a reference. The first gives the PD to the caller's address space if it has none. */
struct mlxr_space *mlxr_space_join(struct mlxr_dev *dev, u32 pdn);
struct mlxr_space *mlxr_space_of_pd(struct mlxr_dev *dev, u32 pdn);
void mlxr_space_put(struct mlxr_space *space);

#endif
