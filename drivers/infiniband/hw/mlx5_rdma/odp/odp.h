/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* On-demand paging, as the device sees it. */
#ifndef MLXR_ODP_ODP_H
#define MLXR_ODP_ODP_H

#include "fw/device.h"

/* These take the place of the operations that know only pinned memory. */
extern const struct ib_device_ops mlxr_odp_operations;

int mlxr_faults_start(struct mlxr_dev *dev);
void mlxr_faults_stop(struct mlxr_dev *dev);
/* The card reports no fault before this has succeeded once. */
int mlxr_faults_listen(struct mlxr_dev *dev);
/* Runs work that may wait for pages. */
void mlxr_faults_defer(struct mlxr_dev *dev, struct work_struct *work);

#endif
