// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "wq/receive.h"
#include "wq/segments.h"

void mlxr_rq_init(struct mlxr_rq *rq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size)
{
	rq->max_wr = size->max_wr;
	rq->max_sge = size->max_sge;
	rq->terminator_key = caps->terminator_key;
	mlxr_rq_set_state(rq, IB_QPS_RESET);
}

void mlxr_rq_set_state(struct mlxr_rq *rq, enum ib_qp_state state)
{
	rq->open = state != IB_QPS_RESET;
	if (!rq->open) {
		rq->posted = 0;
		rq->retired = 0;
	}
}

static __always_inline int check(const struct mlxr_rq *rq, const struct ib_recv_wr *wr,
				 bool is_full, struct mlxr_refusal *why)
{
	int i;

	if (mlxr_check_limit(why, "num_sge", wr->num_sge, rq->max_sge))
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++)
		if (mlxr_check_limit(why, "SGE length", wr->sg_list[i].length, MLXR_SGE_MAX_BYTES))
			return -EINVAL;
	return unlikely(is_full) ? mlxr_refuse_value(why, -ENOMEM, NULL, 0) : 0;
}

/* The card reads on into stale segments unless a short list is terminated. */
static __always_inline void write_list(const struct mlxr_rq *rq, const struct ib_recv_wr *wr,
				       struct mlx5_wqe_data_seg *list)
{
	struct mlx5_wqe_data_seg *end = mlxr_write_sges(list, wr->sg_list, wr->num_sge);

	if (end < list + rq->max_sge)
		mlxr_write_data(end, 0, 0, rq->terminator_key);
}

int mlxr_rq_build(struct mlxr_rq *rq, const struct ib_recv_wr **wr, struct mlxr_refusal *why)
{
	if (unlikely(!rq->open))
		return mlxr_refuse(why, -EINVAL, "state", IB_QPS_RESET,
				   "comes before INIT, which is", IB_QPS_INIT);

	for (; *wr; *wr = (*wr)->next) {
		/* Pairs with mlxr_rq_retire(). */
		u32 outstanding = rq->posted - smp_load_acquire(&rq->retired);
		int err = check(rq, *wr, outstanding >= rq->max_wr, why);

		if (unlikely(err))
			return err;
		write_list(rq, *wr, mlxr_ring_entry(&rq->ring, rq->posted));
		rq->wr_ids[rq->posted++ & rq->ring.mask] = (*wr)->wr_id;
	}
	return 0;
}

static struct mlx5_wqe_srq_next_seg *link_of(const struct mlxr_rq *rq, u16 entry)
{
	return mlxr_ring_entry(&rq->ring, entry);
}

static void append_free(struct mlxr_rq *rq, u16 entry)
{
	link_of(rq, rq->last_free)->next_wqe_index = cpu_to_be16(entry);
	rq->last_free = entry;
}

void mlxr_srq_link(struct mlxr_rq *rq)
{
	rq->first_free = 0;
	rq->last_free = 0;
	while (rq->last_free < rq->ring.mask)
		append_free(rq, rq->last_free + 1);
}

int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr **wr, struct mlxr_refusal *why)
{
	for (; *wr; *wr = (*wr)->next) {
		struct mlx5_wqe_srq_next_seg *link = link_of(rq, rq->first_free);
		int err = check(rq, *wr, rq->first_free == rq->last_free, why);

		if (unlikely(err))
			return err;
		write_list(rq, *wr, (void *)(link + 1));
		rq->wr_ids[rq->first_free] = (*wr)->wr_id;
		rq->first_free = be16_to_cpu(link->next_wqe_index);
		rq->posted++;
	}
	return 0;
}

u64 mlxr_srq_retire(struct mlxr_rq *rq, u16 entry)
{
	entry &= rq->ring.mask;
	append_free(rq, entry);
	return rq->wr_ids[entry];
}
