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

static __always_inline bool mlxr_is_one_plain_sge(const struct ib_recv_wr *wr)
{
	return wr->num_sge == 1 && mlxr_sge_is_plain(wr->sg_list);
}

static __always_inline void mlxr_rq_write_one(const struct mlxr_rq *rq, void *list,
					      const struct ib_sge *sge)
{
	void *end = mlxr_write_sge(list, sge);

	if (rq->max_sge > 1)
		mlxr_rq_terminate(rq, end);
}

/* Returns false, with nothing changed, for a request that needs mlxr_rq_build(). */
static __always_inline bool mlxr_rq_build_short(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	void *wqe = rq->span.next;

	if (unlikely(wqe == rq->span.end || !mlxr_is_one_plain_sge(wr)))
		return false;
	mlxr_rq_write_one(rq, wqe, wr->sg_list);
	mlxr_rq_commit(rq, wqe, wr->wr_id);
	return true;
}

static __always_inline struct mlx5_wqe_srq_next_seg *mlxr_srq_entry(const struct mlxr_rq *rq,
								    u16 index)
{
	return mlxr_ring_entry(&rq->ring, index);
}

/* @entry is the first free one. */
static __always_inline void mlxr_srq_commit(struct mlxr_rq *rq,
					    const struct mlx5_wqe_srq_next_seg *entry, u64 wr_id)
{
	rq->wr_ids[rq->first_free] = wr_id;
	rq->first_free = be16_to_cpu(entry->next_wqe_index);
	rq->posted++;
}

/* Returns false, with nothing changed, for a request that needs mlxr_srq_build(). */
static __always_inline bool mlxr_srq_build_short(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	struct mlx5_wqe_srq_next_seg *entry;

	if (unlikely(rq->first_free == rq->last_free || rq->is_dead || !mlxr_is_one_plain_sge(wr)))
		return false;
	entry = mlxr_srq_entry(rq, rq->first_free);
	mlxr_rq_write_one(rq, entry + 1, wr->sg_list);
	mlxr_srq_commit(rq, entry, wr->wr_id);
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
