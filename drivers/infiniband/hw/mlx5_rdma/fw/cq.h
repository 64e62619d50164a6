/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A completion queue in the card, whoever polls it. */
#ifndef MLXR_FW_CQ_H
#define MLXR_FW_CQ_H

#include <linux/mlx5/cq.h>

#include "fw/device.h"
#include "wq/ring.h"

struct mlxr_cq_shape {
	u32 entries;
	u32 entry_bytes;
	u32 vector;
	u32 uar_page;
	bool ignore_overrun;
	/* The card writes all of a wide entry, even when half would do. */
	bool padded;
};

/* A CQ of the driver's own. */
struct mlxr_private_cq {
	struct mlx5_core_cq core;
	struct mlxr_queue_memory memory;
	struct mlxr_ring ring;
};

/* Gives a kernel CQ its memory, and @shape the kernel's UAR. */
int mlxr_cq_alloc(struct mlxr_dev *dev, struct mlx5_core_cq *core, struct mlxr_queue_memory *memory,
		  struct mlxr_ring *ring, struct mlxr_cq_shape *shape);
/* The memory is the CQ's from here on, and a failure frees it. */
int mlxr_cmd_create_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
		       struct mlxr_queue_memory *memory, const struct mlxr_cq_shape *shape);
int mlxr_cmd_resize_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
		       struct mlxr_queue_memory *next, const struct mlxr_cq_shape *shape);
int mlxr_cmd_destroy_cq(struct mlxr_dev *dev, struct mlx5_core_cq *core,
			struct mlxr_queue_memory *memory, bool may_fail);

/* The caller may have set `core.comp`. */
int mlxr_private_cq_create(struct mlxr_dev *dev, struct mlxr_private_cq *cq);

#endif
