/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive queues. A QP's own is a plain ring, and a shared one is a linked list in a ring. */
#ifndef MLXR_WQ_RECEIVE_H
#define MLXR_WQ_RECEIVE_H

#include "wq/ring.h"
#include "wq/segments.h"
#include "wq/size.h"

struct mlxr_rq {
	/* The caller's, as in a send queue. */
	spinlock_t lock;
	u32 stride;
	/* Of a QP's own queue: free entries from `posted` on, and the first one's id. */
	struct mlxr_span span;
	u64 *wr_id;
	u32 posted;
	u32 max_sge;
	u32 terminator_key;
	u32 max_wr;
	/* False in RESET, and true in ERR. */
	bool open, may_drain;
	/* The card will take nothing more. */
	bool is_dead;
	/* In a shared queue: the entry to fill next, and the spare one that ends the list. */
	u16 first_free;
	u16 last_free;

	struct mlxr_ring ring;
	u64 *wr_ids;
	u32 retired;
	struct mlxr_refusal refusal;
};

/* The caller sets `ring` and `wr_ids` first. */
void mlxr_rq_init(struct mlxr_rq *rq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size);
void mlxr_rq_set_state(struct mlxr_rq *rq, enum ib_qp_state state);
void mlxr_rq_die(struct mlxr_rq *rq);
/* Turns a new queue into a shared one. */
void mlxr_srq_link(struct mlxr_rq *rq);

/*
 * These two build one request. After an error no WQE and no counter has changed, and `refusal`
 * says why. Its `what` is NULL when the queue is merely full, or dead.
 */
int mlxr_rq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr);
int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr);

/* The card reads on into stale segments unless a short list is terminated. */
static __always_inline void mlxr_rq_terminate(const struct mlxr_rq *rq, void *end)
{
	mlxr_write_data(end, 0, 0, rq->terminator_key);
}

static __always_inline void mlxr_rq_commit(struct mlxr_rq *rq, void *wqe, u64 wr_id)
{
	rq->span.next = wqe + rq->stride;
	rq->posted++;
	*rq->wr_id++ = wr_id;
}

/* Returns false, with nothing changed, for a request that needs mlxr_rq_build(). */
static __always_inline bool mlxr_rq_build_short(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	void *wqe = rq->span.next, *end;

	if (unlikely(wqe == rq->span.end || wr->num_sge != 1 || !mlxr_sge_is_plain(wr->sg_list)))
		return false;
	end = mlxr_write_sge(wqe, wr->sg_list);
	if (rq->max_sge > 1)
		mlxr_rq_terminate(rq, end);
	mlxr_rq_commit(rq, wqe, wr->wr_id);
	return true;
}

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
/* Retires an entry, and builds its request again. */
void mlxr_srq_repost(struct mlxr_rq *rq, u16 entry);

#endif
