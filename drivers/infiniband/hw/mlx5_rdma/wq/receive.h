/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive queues. A QP's own is a plain ring, and a shared one is a linked list in a ring. */
#ifndef MLXR_WQ_RECEIVE_H
#define MLXR_WQ_RECEIVE_H

#include "wq/ring.h"
#include "wq/segments.h"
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
	struct mlxr_refusal refusal;
};

/* The caller sets `ring` and `wr_ids` first. */
void mlxr_rq_init(struct mlxr_rq *rq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size);
void mlxr_rq_set_state(struct mlxr_rq *rq, enum ib_qp_state state);
/* Turns a new queue into a shared one. */
void mlxr_srq_link(struct mlxr_rq *rq);

static __always_inline int mlxr_rq_check(struct mlxr_rq *rq, const struct ib_recv_wr *wr,
					 bool is_full)
{
	struct mlxr_refusal *why = &rq->refusal;
	int i;

	if (mlxr_check_limit(why, "num_sge", wr->num_sge, rq->max_sge))
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++)
		if (mlxr_check_limit(why, "SGE length", wr->sg_list[i].length, MLXR_SGE_MAX_BYTES))
			return -EINVAL;
	return unlikely(is_full) ? mlxr_refuse_value(why, -ENOMEM, NULL, 0) : 0;
}

/* The card reads on into stale segments unless a short list is terminated. */
static __always_inline void mlxr_rq_write_list(const struct mlxr_rq *rq,
					       const struct ib_recv_wr *wr,
					       struct mlx5_wqe_data_seg *list)
{
	struct mlx5_wqe_data_seg *end = mlxr_write_sges(list, wr->sg_list, wr->num_sge);

	if (end < list + rq->max_sge)
		mlxr_write_data(end, 0, 0, rq->terminator_key);
}

/*
 * These two build one request. After an error nothing has changed but `refusal`, whose `what`
 * is NULL when the queue is merely full.
 */
int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr);

static __always_inline int mlxr_rq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	/* Pairs with mlxr_rq_retire(). */
	u32 outstanding = rq->posted - smp_load_acquire(&rq->retired);
	int err;

	if (unlikely(!rq->open))
		return mlxr_refuse(&rq->refusal, -EINVAL, "state", IB_QPS_RESET,
				   "comes before INIT, which is", IB_QPS_INIT);
	err = mlxr_rq_check(rq, wr, outstanding >= rq->max_wr);
	if (unlikely(err))
		return err;
	mlxr_rq_write_list(rq, wr, mlxr_ring_entry(&rq->ring, rq->posted));
	rq->wr_ids[rq->posted++ & rq->ring.mask] = wr->wr_id;
	return 0;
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
