/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Free keys that deregistration left, so that a warm registration needs no firmware command. */
#ifndef MLXR_MEM_KEY_CACHE_H
#define MLXR_MEM_KEY_CACHE_H

#include "mem/mkey.h"

/* What a UMR cannot change in a key. */
enum mlxr_key_trait {
	MLXR_TRAIT_ATOMIC = BIT(0),
	MLXR_TRAIT_RELAXED = BIT(1),
	MLXR_TRAIT_TRANSLATED = BIT(2),
	MLXR_TRAIT_SETS = BIT(3),
};

/* Lists have from one unit up to what a UMR's short offset reaches. */
#define MLXR_CACHE_MIN_ORDER	3
#define MLXR_CACHE_MAX_ORDER	17

struct mlxr_mkey_class {
	u8 traits;
	/* The list has room for 2^order pages. */
	u8 order;
};

int mlxr_key_cache_start(struct mlxr_dev *dev);
void mlxr_key_cache_stop(struct mlxr_dev *dev);
bool mlxr_key_cache_take(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 *key);
/* The key is free, and in the driver's PD. One that finds no room is destroyed. */
void mlxr_key_cache_give(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 key);

#endif
