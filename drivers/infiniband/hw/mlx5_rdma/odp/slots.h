/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An ODP MR's keys and mirrors. An explicit MR has only slot 0. */
#ifndef MLXR_ODP_SLOTS_H
#define MLXR_ODP_SLOTS_H

#include "odp/odp_mr.h"

#define MLXR_SLOT_SHIFT 30

static inline u64 mlxr_slot_of(const struct mlxr_odp_mr *mr, u64 address)
{
	return mr->is_implicit ? address >> MLXR_SLOT_SHIFT : 0;
}

void mlxr_slots_init(struct mlxr_odp_mr *mr);
/* Makes the key of an implicit MR, with every slot empty. */
int mlxr_slots_create_key(struct mlxr_odp_mr *mr);
/* Destroys every key. Only mlxr_slots_free() then remains, which needs no device. */
void mlxr_slots_close(struct mlxr_odp_mr *mr);
void mlxr_slots_free(struct mlxr_odp_mr *mr);

/* Each keeps the mirror until it is put. The first makes one, and the second gives NULL. */
struct mlxr_mirror *mlxr_slot_need(struct mlxr_odp_mr *mr, u64 slot);
struct mlxr_mirror *mlxr_slot_find(struct mlxr_odp_mr *mr, u64 slot);
void mlxr_slot_put(struct mlxr_odp_mr *mr, struct mlxr_mirror *mirror);

#endif
