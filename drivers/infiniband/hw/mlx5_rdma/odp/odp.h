/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* On-demand paging, as the device sees it. */
#ifndef MLXR_ODP_ODP_H
#define MLXR_ODP_ODP_H

#include "fw/device.h"

/**
 * struct mlxr_odp - the device's part of paging, which a fault may use after the unbind
 * @dev: the device
 * @mutex: protects making @eq, and @spaces
 * @eq: brings the faults
 * @interrupt: of that queue
 * @drain: takes its events
 * @lock: protects @unanswered
 * @unanswered: the faults that it has taken, and that still wait for pages
 * @answering: held for reading while a worker answers one, and for writing while the unbind does
 * @spaces: struct mlxr_space
 * @pd_spaces: the same, by the number of each PD that has had an ODP MR
 */
struct mlxr_odp {
	struct mlxr_dev *dev;
	struct mutex mutex; /* see above */
	struct mlx5_eq *eq;
	struct notifier_block interrupt;
	struct work_struct drain;
	spinlock_t lock; /* see above */
	struct list_head unanswered;
	struct rw_semaphore answering;
	struct list_head spaces;
	struct xarray pd_spaces;
};

#define MLXR_ODP_IS_BUILT IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)

static __always_inline bool mlxr_has_odp(const struct mlxr_dev *dev)
{
	return MLXR_ODP_IS_BUILT && dev->caps.odp.general_caps;
}

/* These take the place of the operations that know only pinned memory. */
extern const struct ib_device_ops mlxr_odp_operations;

/* For the module's life. The second waits for the faults that have outlived their device. */
int mlxr_spaces_init(void);
void mlxr_spaces_exit(void);
/* Before the PD's number can be another's. */
void mlxr_space_leave(struct mlxr_dev *dev, u32 pdn);

void mlxr_faults_start(struct mlxr_dev *dev);
void mlxr_faults_stop(struct mlxr_dev *dev);
/* The card reports no fault before this has succeeded once. */
int mlxr_faults_listen(struct mlxr_dev *dev);

#endif
