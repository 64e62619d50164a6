/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive queues. A QP's own is a plain ring, and a shared one is a linked list in a ring. */
#ifndef MLXR_WQ_RECEIVE_H
#define MLXR_WQ_RECEIVE_H

#include "wq/ring.h"
#include "wq/size.h"

struct mlxr_rq {
	struct mlxr_ring ring;
	u64 *wr_ids;
	u32 posted;
	u32 retired;
	u32 max_wr;
	u32 max_sge;
	u32 terminator_key;
	/* False in RESET. */
	bool open;
	/* In a shared queue: the entry to fill next, and the spare one that ends the list. */
	u16 first_free;
	u16 last_free;
};

/* The caller sets `ring` and `wr_ids` first. */
void mlxr_rq_init(struct mlxr_rq *rq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size);
void mlxr_rq_set_state(struct mlxr_rq *rq, enum ib_qp_state state);
/* Turns a new queue into a shared one. */
void mlxr_srq_link(struct mlxr_rq *rq);

/*
 * Each builds a chain, up to a request that it refuses, and leaves @wr at that one. @why has
 * no `what` when the queue is merely full.
 */
int mlxr_rq_build(struct mlxr_rq *rq, const struct ib_recv_wr **wr, struct mlxr_refusal *why);
int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr **wr, struct mlxr_refusal *why);

/* Returns the wr_id of the oldest request. It may run beside a post. */
static inline u64 mlxr_rq_retire(struct mlxr_rq *rq)
{
	u64 wr_id = rq->wr_ids[rq->retired & rq->ring.mask];

	/* Pairs with mlxr_rq_build(), so that the id is read before it is replaced. */
	smp_store_release(&rq->retired, rq->retired + 1);
	return wr_id;
}

/* Shared entries complete in any order. This must not run beside a post. */
u64 mlxr_srq_retire(struct mlxr_rq *rq, u16 entry);

#endif
