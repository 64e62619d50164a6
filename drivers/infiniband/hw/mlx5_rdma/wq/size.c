// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/log2.h>

#include "wq/registration.h"
#include "wq/size.h"

#define SGE_BYTES	sizeof(struct mlx5_wqe_data_seg)
#define CONTROL_BYTES	sizeof(struct mlx5_wqe_ctrl_seg)
#define RDMA_HEADER	(CONTROL_BYTES + sizeof(struct mlx5_wqe_raddr_seg))
#define DATAGRAM_HEADER	(CONTROL_BYTES + sizeof(struct mlx5_av))
#define REG_MR_BYTES	(CONTROL_BYTES + MLXR_UMR_BYTES + MLXR_LIST_UNIT)
#define SIGNATURE_BYTES	(CONTROL_BYTES + MLXR_SIGNATURE_BYTES)
/* The inner key, the signature key, and one block for each domain's seeds. */
#define INTEGRITY_BYTES	(REG_MR_BYTES + SIGNATURE_BYTES + 2 * MLX5_SEND_WQE_BB)

static u32 max_wqe_bytes(const struct mlxr_wq_caps *caps)
{
	return min_t(u32, caps->max_send_wqe_bytes, MLXR_WQE_MAX_BYTES);
}

/* A READ has the tighter limit on most cards, and one limit for all spares the post a check. */
static u32 max_send_sge(const struct mlxr_wq_caps *caps, u32 header_bytes)
{
	return min_t(u32, MLX5_MAX_SGE_RD, (max_wqe_bytes(caps) - header_bytes) / SGE_BYTES);
}

/* libmlx5 leaves room for a window's binding ahead of each request's SGEs, so it needs the most. */
u32 mlxr_max_send_wr(const struct mlxr_wq_caps *caps)
{
	return caps->max_entries / DIV_ROUND_UP(REG_MR_BYTES + SGE_BYTES, MLX5_SEND_WQE_BB);
}

u32 mlxr_max_send_sge(const struct mlxr_wq_caps *caps)
{
	return max_send_sge(caps, REG_MR_BYTES);
}

u32 mlxr_max_receive_sge(const struct mlxr_wq_caps *caps)
{
	return caps->max_receive_wqe_bytes / SGE_BYTES;
}

/* The most that comes before the data. */
static u32 header_bytes_of(const struct ib_qp_init_attr *init)
{
	if (init->qp_type == IB_QPT_RC || init->qp_type == IB_QPT_UC)
		return RDMA_HEADER;
	if (init->create_flags & IB_QP_CREATE_IPOIB_UD_LSO)
		return DATAGRAM_HEADER + mlxr_ethernet_bytes(MLXR_LSO_MAX_HEADER);
	return DATAGRAM_HEADER;
}

/* The largest request that carries no data. */
static u32 registration_bytes_of(const struct ib_qp_init_attr *init)
{
	if (init->qp_type != IB_QPT_RC)
		return 0;
	return init->create_flags & IB_QP_CREATE_INTEGRITY_EN ? INTEGRITY_BYTES : REG_MR_BYTES;
}

/*
 * Every request gets room for the largest that the queue can be given, so posting counts
 * requests and never blocks.
 */
int mlxr_size_sq(const struct mlxr_wq_caps *caps, const struct ib_qp_init_attr *init,
		 struct mlxr_wq_size *size, struct mlxr_refusal *why)
{
	const struct ib_qp_cap *wanted = &init->cap;
	u32 header = header_bytes_of(init), room = max_wqe_bytes(caps) - header;
	u32 max_sge = max_send_sge(caps, max_t(u32, header, DATAGRAM_HEADER));
	u32 bytes, blocks;

	*size = (struct mlxr_wq_size){ .log_stride = ilog2(MLX5_SEND_WQE_BB) };
	if (mlxr_check_limit(why, "max_send_sge", wanted->max_send_sge, max_sge) ||
	    mlxr_check_limit(why, "max_inline_data", wanted->max_inline_data,
			     room - sizeof(struct mlx5_wqe_inline_seg)))
		return -EINVAL;
	if (!wanted->max_send_wr)
		return 0;

	bytes = header + max_t(u32, max(wanted->max_send_sge, 1U) * SGE_BYTES,
			       mlxr_inline_bytes(wanted->max_inline_data));
	blocks = DIV_ROUND_UP(max(bytes, registration_bytes_of(init)), MLX5_SEND_WQE_BB);

	/* Lustre and the SRP target ask for less after this error. */
	if (wanted->max_send_wr > caps->max_entries / blocks)
		return mlxr_refuse(why, -ENOMEM, "max_send_wr", wanted->max_send_wr,
				   "is too many requests of this size; the limit is",
				   caps->max_entries / blocks);

	size->entries = roundup_pow_of_two(wanted->max_send_wr * blocks);
	size->max_wr = size->entries / blocks;
	size->request_bytes = blocks * MLX5_SEND_WQE_BB;
	room = min(size->request_bytes, max_wqe_bytes(caps)) - header;
	size->max_sge = min_t(u32, room / SGE_BYTES, max_sge);
	size->max_inline = room - sizeof(struct mlx5_wqe_inline_seg);
	return 0;
}

static void size_receives(struct mlxr_wq_size *size, u32 entries, u32 segments)
{
	size->log_stride = order_base_2(segments * SGE_BYTES);
	/* An SQ may follow, and it starts on a block. */
	size->entries = roundup_pow_of_two(max_t(u32, entries,
						 MLX5_SEND_WQE_BB >> size->log_stride));
	size->max_wr = size->entries;
	size->max_sge = BIT(size->log_stride) / SGE_BYTES;
}

int mlxr_size_rq(const struct mlxr_wq_caps *caps, const struct ib_qp_cap *wanted,
		 struct mlxr_wq_size *size, struct mlxr_refusal *why)
{
	*size = (struct mlxr_wq_size){};
	if (mlxr_check_limit(why, "max_recv_wr", wanted->max_recv_wr, caps->max_entries) ||
	    mlxr_check_limit(why, "max_recv_sge", wanted->max_recv_sge, mlxr_max_receive_sge(caps)))
		return -EINVAL;
	if (wanted->max_recv_wr)
		size_receives(size, wanted->max_recv_wr, max(wanted->max_recv_sge, 1U));
	return 0;
}

/* Each entry begins with its link, and one entry is always spare. */
int mlxr_size_srq(const struct mlxr_wq_caps *caps, const struct ib_srq_attr *wanted,
		  struct mlxr_wq_size *size, struct mlxr_refusal *why)
{
	*size = (struct mlxr_wq_size){};
	if (mlxr_check_limit(why, "max_wr", wanted->max_wr, caps->max_srq_entries - 1) ||
	    mlxr_check_limit(why, "max_sge", wanted->max_sge, mlxr_max_receive_sge(caps) - 1))
		return -EINVAL;
	size_receives(size, wanted->max_wr + 1, max(wanted->max_sge, 1U) + 1);
	size->max_wr--;
	size->max_sge--;
	return 0;
}
