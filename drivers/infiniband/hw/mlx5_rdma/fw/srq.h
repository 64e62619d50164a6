/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shared receive queue in the card. A plain one is an RMP, and XRC has its own kind. */
#ifndef MLXR_FW_SRQ_H
#define MLXR_FW_SRQ_H

#include "fw/device.h"

struct mlxr_srq_shape {
	struct mlxr_wq_size size;
	u32 pdn;
	bool is_xrc;
	/* Of an XRC queue only. */
	u32 xrcdn;
	u32 cqn;
	u32 user_index;
};

/* The memory is the SRQ's from here on, and a failure frees it. */
int mlxr_cmd_create_srq(struct mlxr_dev *dev, struct mlxr_queue_memory *memory,
			const struct mlxr_srq_shape *shape, u32 *srqn);
int mlxr_cmd_destroy_srq(struct mlxr_dev *dev, struct mlxr_queue_memory *memory, bool is_xrc,
			 u32 srqn, bool may_fail);
int mlxr_cmd_set_srq_limit(struct mlxr_dev *dev, bool is_xrc, u32 srqn, u16 limit);
int mlxr_cmd_query_srq_limit(struct mlxr_dev *dev, bool is_xrc, u32 srqn, u32 *limit);

#endif
