/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The life of an RDMA device, and what it says of itself. */
#ifndef MLXR_DEVICE_IBDEV_H
#define MLXR_DEVICE_IBDEV_H

#include "fw/device.h"

#define MLXR_LOWEST_FREE (-1)

/* The device's name ends in @number, or in the lowest free one if that is taken. */
struct mlxr_dev *mlxr_device_add(struct mlx5_core_dev *mdev, int number);
void mlxr_device_remove(struct mlxr_dev *dev);

int mlxr_events_start(struct mlxr_dev *dev);
void mlxr_events_stop(struct mlxr_dev *dev);
/* Reports a change of state that came while the device was being registered. */
int mlxr_events_catch_up(struct mlxr_dev *dev);

int mlxr_query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *udata);
void mlxr_get_firmware_version(struct ib_device *ibdev, char *text);
extern const struct ib_device_ops mlxr_detail_operations;
extern const struct attribute_group mlxr_sysfs_group;

#endif
