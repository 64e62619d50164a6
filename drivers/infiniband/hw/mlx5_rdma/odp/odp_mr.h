/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An ODP MR. An explicit one is one mirror. An implicit one is a key with a slot for each
 * GiB of the address space, whose mirror is made by the first fault there and freed when it has
 * no page left.
 */
#ifndef MLXR_ODP_ODP_MR_H
#define MLXR_ODP_ODP_MR_H

#include "mem/mr.h"
#include "odp/mirror.h"

struct mlxr_odp_mr {
	struct mlxr_mr base;
	struct mlxr_key_owner owner;
	struct mlxr_mirror_set set;
	/* Where the iova lies in the process. */
	unsigned long address;
	int access;
	/* struct mlxr_mirror, by slot. */
	struct xarray mirrors;
	/* Held for reading while a mirror is in use, and for writing to free one. */
	struct rw_semaphore in_use;

	/* Of an implicit MR only. */
	bool is_implicit;
	struct mutex mutex; /* adding mirrors */
	struct delayed_work reaper;
	struct mlxr_odp_key key;
	/* Empty slots lead here. It is the card's own, with no object, unless faults name keys. */
	struct mlxr_odp_key null_key;
};

static inline struct mlxr_odp_mr *to_mlxr_odp_mr(struct mlxr_key_owner *owner)
{
	return container_of(owner, struct mlxr_odp_mr, owner);
}

static inline bool mlxr_odp_holds(const struct mlxr_odp_mr *mr, u64 iova, u64 length)
{
	const struct ib_mr *ibmr = &mr->base.region.ibmr;

	return iova >= ibmr->iova && iova - ibmr->iova <= ibmr->length &&
	       length <= ibmr->length - (iova - ibmr->iova);
}

struct ib_mr *mlxr_odp_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access);
void mlxr_odp_destroy(struct mlxr_odp_mr *mr);
/* The MR holds these ranges. */
int mlxr_odp_map(struct mlxr_odp_mr *mr, u64 iova, u64 length, enum mlxr_map_mode mode,
		 atomic64_t *counter);
/* The mapped bytes right before an address, up to @limit. */
u64 mlxr_odp_run_before(struct mlxr_odp_mr *mr, u64 iova, u64 limit);

#endif
