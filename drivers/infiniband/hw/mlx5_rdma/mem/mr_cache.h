/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The MRs that kernel consumers have freed, so that a reconnect needs no firmware command for them.
 *
 * Nothing moves a PSV to another PD. So an MR stays in its firmware PD, which outlives the
 * consumer's ib_pd with it, and serves that consumer's next ib_pd.
 */
#ifndef MLXR_MEM_MR_CACHE_H
#define MLXR_MEM_MR_CACHE_H

#include "mem/mr.h"

int mlxr_mr_cache_start(struct mlxr_dev *dev);
/* Keeps nothing more, since the device is about to go. */
void mlxr_mr_cache_close(struct mlxr_dev *dev);
void mlxr_mr_cache_stop(struct mlxr_dev *dev);

/* Gives a kernel consumer's PD a shelf, and with a used one also its firmware object. */
int mlxr_shelf_open(struct mlxr_dev *dev, struct mlxr_pd *pd);
/* Takes over that object, if there is one, and destroys it after the shelf's last MR. */
void mlxr_shelf_leave(struct mlxr_dev *dev, struct mlxr_pd *pd);

/* For the kinds that a work request registers. */
struct mlxr_mr *mlxr_mr_get(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 max_entries);
void mlxr_mr_put(struct mlxr_mr *mr);

#endif
