/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A completion queue in the card, whoever polls it. */
#ifndef MLXR_FW_CQ_H
#define MLXR_FW_CQ_H

#include <linux/mlx5/cq.h>

#include "fw/kinds.h"
#include "wq/ring.h"

/* mlx5_core brings a CQ its interrupts, so it sends the create and the destroy command too. */
struct mlxr_fw_cq {
	struct mlx5_core_cq core;
	struct mlxr_object object;
	struct mlxr_memory memory;
	/* Set before anything else. */
	u32 vector;
};

/* Gives a kernel CQ its memory and its UAR. */
int mlxr_fw_cq_alloc(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_ring *ring,
		     struct mlxr_cq_shape *shape);
int mlxr_fw_cq_create(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_cq_shape *shape);
/* Both, for a CQ of the driver's own. A failure leaves nothing to destroy. */
int mlxr_fw_cq_create_private(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_ring *ring,
			      u32 entries);
int mlxr_fw_cq_resize(struct mlxr_dev *dev, struct mlxr_fw_cq *cq, struct mlxr_memory *next,
		      const struct mlxr_cq_shape *shape);

#endif
