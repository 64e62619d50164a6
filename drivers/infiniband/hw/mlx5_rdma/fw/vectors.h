/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a kernel queue takes from its completion vector: a doorbell page and a NUMA node. */
#ifndef MLXR_FW_VECTORS_H
#define MLXR_FW_VECTORS_H

#include "fw/device.h"

int mlxr_kernel_uars_start(struct mlxr_dev *dev);
void mlxr_kernel_uars_stop(struct mlxr_dev *dev);

static inline struct mlxr_kernel_uar *mlxr_vector_uar(struct mlxr_dev *dev, u32 vector)
{
	return &dev->uars[vector % MLXR_KERNEL_UARS];
}

int mlxr_vector_node(const struct mlxr_dev *dev, u32 vector);

#endif
