/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The port, of either link layer. */
#ifndef MLXR_PORT_PORT_H
#define MLXR_PORT_PORT_H

#include <rdma/ib_mad.h>

#include "fw/device.h"

/**
 * struct mlxr_port - the device's port
 * @dev: the device
 * @system_image_guid: as the port reports it
 * @counters: the names of those that the card has
 * @counter_set: where queues count, unless they are bound to a set of their own
 * @notifier: takes an InfiniBand port's changes from firmware
 * @cap_mask_mutex: changing its capability mask
 * @follower: links a RoCE port into the module's list. It and the next two change under the RTNL.
 * @netdev: its netdev, or NULL
 * @reported_state: the state that consumers heard of last
 */
struct mlxr_port {
	struct mlxr_dev *dev;
	__be64 system_image_guid;
	struct mlxr_counters *counters;
	struct mlxr_object counter_set;
	struct notifier_block notifier;
	struct mutex cap_mask_mutex; /* see above */
	struct list_head follower;
	struct net_device __rcu *netdev;
	enum ib_port_state reported_state;
};

/* What differs between the kinds of port. */
struct mlxr_port_type {
	const struct ib_device_ops operations;
	/* Reads the GUIDs, the node's description, and any table sizes that the port has. */
	int (*identify)(struct mlxr_dev *dev);
};

extern const struct mlxr_port_type mlxr_roce_port, mlxr_physical_port, mlxr_virtual_port;

int mlxr_port_identify(struct mlxr_dev *dev);
void mlxr_port_set_operations(struct mlxr_dev *dev);
int mlxr_read_description(struct mlxr_dev *dev);

/* For the module's life. */
int mlxr_netdevs_listen(void);
void mlxr_netdevs_leave(void);
/* @netdev may be NULL. */
enum ib_port_state mlxr_netdev_state(const struct net_device *netdev);
int mlxr_roce_start(struct mlxr_dev *dev);
void mlxr_roce_stop(struct mlxr_dev *dev);
void mlxr_roce_catch_up(struct mlxr_dev *dev);
int mlxr_add_gid(const struct ib_gid_attr *attr, void **context);
int mlxr_del_gid(const struct ib_gid_attr *attr, void **context);

/* Adds what does not depend on the kind of InfiniBand port. */
int mlxr_describe_link(struct mlxr_dev *dev, struct ib_port_attr *attr);
/* Refuses every change but those of capability bits in @writable. */
int mlxr_check_port_change(struct mlxr_dev *dev, int mask, const struct ib_port_modify *change,
			   u32 writable);
int mlxr_get_ipoib_parameters(struct ib_device *ibdev, u32 port, enum rdma_netdev_t type,
			      struct rdma_netdev_alloc_params *parameters);

/* Has firmware answer a MAD. @flags are IB_MAD_IGNORE_*. @in may be @out. */
int mlxr_ask_firmware(struct mlxr_dev *dev, int flags, const void *in, void *out);
int mlxr_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		     size_t *out_bytes, u16 *out_pkey_index);

int mlxr_counters_start(struct mlxr_dev *dev);
void mlxr_counters_stop(struct mlxr_dev *dev);
extern const struct ib_device_ops mlxr_counter_operations;

#endif
