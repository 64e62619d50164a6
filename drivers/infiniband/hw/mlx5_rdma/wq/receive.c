// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "wq/receive.h"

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

static void fill_first_free(struct mlxr_rq *rq, u64 wr_id)
{
	rq->wr_ids[rq->first_free] = wr_id;
	rq->first_free = be16_to_cpu(link_of(rq, rq->first_free)->next_wqe_index);
	rq->posted++;
}

int mlxr_srq_build(struct mlxr_rq *rq, const struct ib_recv_wr *wr)
{
	struct mlx5_wqe_srq_next_seg *link = link_of(rq, rq->first_free);
	int err = mlxr_rq_check(rq, wr, rq->first_free == rq->last_free);

	if (unlikely(err))
		return err;
	mlxr_rq_write_list(rq, wr, (void *)(link + 1));
	fill_first_free(rq, wr->wr_id);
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

	memcpy(link_of(rq, rq->first_free) + 1, link_of(rq, entry) + 1,
	       rq->max_sge * sizeof(struct mlx5_wqe_data_seg));
	fill_first_free(rq, wr_id);
}
