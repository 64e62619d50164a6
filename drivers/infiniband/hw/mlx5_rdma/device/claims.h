/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeping a card whose auxiliary device is made anew. */
#ifndef MLXR_DEVICE_CLAIMS_H
#define MLXR_DEVICE_CLAIMS_H

#include <linux/auxiliary_bus.h>
#include <linux/mlx5/driver.h>

#define MLXR_AUXILIARY_NAME MLX5_ADEV_NAME ".rdma"

/* @would_take says whether the probe would accept a function. The driver is registered. */
int mlxr_claims_init(struct auxiliary_driver *driver, bool (*would_take)(struct mlx5_core_dev *));
void mlxr_claims_stop(void);
/* After the driver's last removal. */
void mlxr_claims_free(void);
/* Claims a function, and the others of its bond, until someone unbinds it by hand. */
void mlxr_claim(struct mlx5_core_dev *mdev);

#endif
