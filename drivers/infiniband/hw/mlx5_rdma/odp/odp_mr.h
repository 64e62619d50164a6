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
	struct mutex mutex; /* adding and removing mirrors, their users, and `is_dead` */
	/* It is deregistered, and only faults or prefetches that wait for pages keep it. */
	bool is_dead;

	/* Of an implicit MR only. */
	bool is_implicit;
	struct delayed_work reaper;
	struct mlxr_odp_key key;
	/* Empty slots lead here. It is the card's own, with no object, unless faults name keys. */
	struct mlxr_odp_key null_key;
};

static inline struct mlxr_odp_mr *to_mlxr_odp_mr(struct mlxr_key_owner *owner)
{
	return container_of(owner, struct mlxr_odp_mr, owner);
}

static inline u64 mlxr_odp_address(const struct mlxr_odp_mr *mr, u64 iova)
{
	return iova - mr->base.region.ibmr.iova + mr->address;
}

static inline bool mlxr_odp_holds(const struct mlxr_odp_mr *mr, u64 iova, u64 length)
{
	const struct ib_mr *ibmr = &mr->base.region.ibmr;

	return iova >= ibmr->iova && iova - ibmr->iova <= ibmr->length &&
	       length <= ibmr->length - (iova - ibmr->iova);
}

struct ib_mr *mlxr_odp_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access);
/* Waits for no fault. */
void mlxr_odp_destroy(struct mlxr_odp_mr *mr);

/* The MR holds the ranges that these take. */
int mlxr_odp_map(struct mlxr_odp_mr *mr, u64 iova, u64 length, enum mlxr_map_mode mode,
		 atomic64_t *counter);
/* Maps what of a range lies in the same mapping as @faulted. */
void mlxr_odp_map_ahead(struct mlxr_odp_mr *mr, u64 faulted, u64 iova, u64 length);
/* The mapped bytes right before an address, up to @limit. */
u64 mlxr_odp_run_before(struct mlxr_odp_mr *mr, u64 iova, u64 limit);
/* As mlxr_mirror_has_refused_writes(), in the first mirror of the range. */
bool mlxr_odp_has_refused_writes(struct mlxr_odp_mr *mr, u64 iova, u64 length);

#endif
