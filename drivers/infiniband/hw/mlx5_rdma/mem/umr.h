/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Changing a key by UMR, which is much cheaper than a firmware command. */
#ifndef MLXR_MEM_UMR_H
#define MLXR_MEM_UMR_H

#include "mem/mkey.h"

/* A change to a key. The fields outside @mask are ignored. */
struct mlxr_key_change {
	u32 key;
	u64 mask;
	struct mlx5_mkey_seg fields;
	/* Pages to load first, or NULL. */
	struct ib_umem *umem;
	u8 page_shift;
	/* Or @count 8-byte words of the list from word @first, both in whole units. */
	void (*fill)(const void *source, __be64 *words, u64 first, u32 count);
	const void *source;
	u64 first, count;
};

/*
 * After an error the key is in no known state. Once one call has succeeded, no later one enters
 * reclaim or waits for anything that does.
 */
int mlxr_umr_apply(struct mlxr_dev *dev, const struct mlxr_key_change *change);
/* Makes a key free, and moves it to the driver's own PD. */
int mlxr_umr_revoke(struct mlxr_dev *dev, u32 key);

#endif
