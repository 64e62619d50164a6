/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The keys that a page fault can name or lead through. */
#ifndef MLXR_MEM_PAGED_H
#define MLXR_MEM_PAGED_H

#include "fw/device.h"

/* An MR or a window, which outlives the faults and prefetches that use its keys. */
struct mlxr_key_owner {
	refcount_t users;
	struct completion unused;
	u32 pdn;
	/* The room in a window's list. It is zero for an MR. */
	u32 ranges;
};

struct mlxr_paged_key {
	u32 key;
	struct mlxr_key_owner *owner;
};

void mlxr_owner_init(struct mlxr_key_owner *owner, const struct ib_pd *pd, u32 ranges);
/* Returns NULL for any other key. */
struct mlxr_key_owner *mlxr_owner_get(struct mlxr_dev *dev, u32 key);
void mlxr_owner_put(struct mlxr_key_owner *owner);
/* Waits for the users, and admits no more. */
void mlxr_owner_retire(struct mlxr_key_owner *owner);

int mlxr_paged_key_publish(struct mlxr_dev *dev, struct mlxr_paged_key *key);
/* Takes a key that was never published too. Returns whether firmware has destroyed it. */
bool mlxr_paged_key_destroy(struct mlxr_dev *dev, struct mlxr_paged_key *key);

#endif
