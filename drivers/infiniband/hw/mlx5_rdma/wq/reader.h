/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a posted WQE back, and finding the memory that it names. */
#ifndef MLXR_WQ_READER_H
#define MLXR_WQ_READER_H

#include <linux/mlx5/qp.h>
#include <mlxr/wqe.h>
#include <rdma/ib_verbs.h>

#include "wq/ring.h"

enum mlxr_queue_kind {
	MLXR_SEND_QUEUE,
	MLXR_RECEIVE_QUEUE,
	MLXR_SHARED_QUEUE,
};

struct mlxr_queue_view {
	struct mlxr_ring ring;
	/* Holds a process's ring, which then has no fragments. */
	struct ib_umem *umem;
	enum mlxr_queue_kind kind;
	/* Of a send queue. */
	enum ib_qp_type type;
	u32 pdn;
};

/* A process can change its ring at any time, so only this copy is parsed. */
struct mlxr_wqe_copy {
	u8 bytes[ALIGN(MLXR_WQE_MAX_BYTES, MLX5_SEND_WQE_BB)] __aligned(8);
	u32 length;
};

struct mlxr_range {
	u64 address;
	u32 length;
	u32 key;
};

#define MLXR_MAX_RANGES (sizeof_field(struct mlxr_wqe_copy, bytes) / MLX5_SEND_WQE_DS)

/* Does not sleep. */
int mlxr_wqe_read(const struct mlxr_queue_view *view, u16 counter, struct mlxr_wqe_copy *wqe);
/* Lists what follows the message's first @done bytes. Returns the count, or -EINVAL. */
int mlxr_wqe_ranges(const struct mlxr_queue_view *view, const struct mlxr_wqe_copy *wqe, u32 done,
		    u32 terminator_key, struct mlxr_range *ranges);

#endif
