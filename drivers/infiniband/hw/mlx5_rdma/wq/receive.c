// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "wq/receive.h"

void mlxr_rq_init(struct mlxr_rq *rq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size)
{
	rq->max_wr = size->max_wr;
	rq->max_sge = size->max_sge;
	rq->stride = BIT(rq->ring.log_stride);
	rq->terminator_key = caps->terminator_key;
	mlxr_rq_set_state(rq, IB_QPS_RESET);
}

void mlxr_rq_set_state(struct mlxr_rq *rq, enum ib_qp_state state)
{
	rq->open = state != IB_QPS_RESET;
	rq->may_drain = state == IB_QPS_ERR;
	rq->span = (struct mlxr_span){};
	if (!rq->open) {
		rq->posted = 0;
		rq->retired = 0;
	}
}

void mlxr_rq_die(struct mlxr_rq *rq)
{
	rq->is_dead = true;
	rq->span = (struct mlxr_span){};
}

static int check_receive_list(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	struct mlxr_refusal *why = &rq->refusal;
	int i;

	/* ib_drain_rq() posts an empty request, and waits for its flush. */
	if (unlikely(rq->is_dead) && (wr->num_sge || wr->next || !rq->may_drain))
		return mlxr_refuse_value(why, -EIO, NULL, 0);
	if (mlxr_check_limit(why, "num_sge", wr->num_sge, rq->max_sge))
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++)
		if (mlxr_check_limit(why, "SGE length", wr->sg_list[i].length, MLXR_SGE_MAX_BYTES))
			return -EINVAL;
	return 0;
}

static void write_receive_list(const struct mlxr_rq *rq, const struct ib_recv_wr *wr,
			       struct mlx5_wqe_data_seg *list)
{
	struct mlx5_wqe_data_seg *end = mlxr_write_sges(list, wr->sg_list, wr->num_sge);

	if (end < list + rq->max_sge)
		mlxr_rq_terminate(rq, end);
}

/* Returns false when the queue is full. */
static bool open_rq_span(struct mlxr_rq *rq)
{
	/* Pairs with mlxr_rq_retire(). */
	u32 room = rq->max_wr - (rq->posted - smp_load_acquire(&rq->retired));

	if (!room)
		return false;
	/* A dead queue never has a span left for the short lane. */
	rq->span = mlxr_ring_span(&rq->ring, rq->posted, rq->is_dead ? 1 : room);
	rq->wr_id = &rq->wr_ids[rq->posted & rq->ring.mask];
	return true;
}

int mlxr_rq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	int err;

	if (unlikely(!rq->open && !rq->is_dead))
		return mlxr_refuse(&rq->refusal, -EINVAL, "state" AS_STATE, IB_QPS_RESET,
				   "comes before" AS_STATE, IB_QPS_INIT);
	err = check_receive_list(rq, wr);
	if (unlikely(err))
		return err;
	if (rq->span.next == rq->span.end && !open_rq_span(rq))
		return mlxr_refuse_value(&rq->refusal, -ENOMEM, NULL, 0);
	write_receive_list(rq, wr, rq->span.next);
	mlxr_rq_commit(rq, rq->span.next, wr->wr_id);
	return rq->is_dead * MLXR_MARKER_TAKEN;
}

static void append_free(struct mlxr_rq *rq, u16 entry)
{
	mlxr_srq_entry(rq, rq->last_free)->next_wqe_index = cpu_to_be16(entry);
	rq->last_free = entry;
}

void mlxr_srq_link(struct mlxr_rq *rq)
{
	rq->first_free = 0;
	rq->last_free = 0;
	while (rq->last_free < rq->ring.mask)
		append_free(rq, rq->last_free + 1);
}

int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	int err = check_receive_list(rq, wr);

	if (unlikely(err))
		return err;
	if (unlikely(rq->first_free == rq->last_free))
		return mlxr_refuse_value(&rq->refusal, -ENOMEM, NULL, 0);
	write_receive_list(rq, wr, (void *)(mlxr_srq_entry(rq, rq->first_free) + 1));
	mlxr_srq_commit(rq, mlxr_srq_entry(rq, rq->first_free), wr->wr_id);
	return 0;
}

u64 mlxr_srq_retire(struct mlxr_rq *rq, u16 entry)
{
	entry &= rq->ring.mask;
	append_free(rq, entry);
	return rq->wr_ids[entry];
}

/* The entry becomes the spare one, so it keeps its list for the handler of its page fault. */
void mlxr_srq_repost(struct mlxr_rq *rq, u16 entry)
{
	u64 wr_id = mlxr_srq_retire(rq, entry);

	memcpy(mlxr_srq_entry(rq, rq->first_free) + 1, mlxr_srq_entry(rq, entry) + 1,
	       rq->max_sge * sizeof(struct mlx5_wqe_data_seg));
	mlxr_srq_commit(rq, mlxr_srq_entry(rq, rq->first_free), wr_id);
}
