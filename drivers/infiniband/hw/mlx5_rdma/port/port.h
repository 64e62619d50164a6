/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The port, of either link layer. */
#ifndef MLXR_PORT_PORT_H
#define MLXR_PORT_PORT_H

#include <rdma/ib_mad.h>

#include "fw/device.h"

/* One word, so that it is read whole without a lock. */
struct mlxr_rate {
	u16 width;
	u16 speed;
} __aligned(4);

/* All but the table change under the RTNL. */
struct mlxr_bond {
	struct mlx5_flow_table *demux_table;
	/* The netdev of each port, from port 1 on. Without the RTNL they are only compared. */
	struct net_device *slaves[MLX5_MAX_PORTS];
	/* Of a port that has link. */
	struct mlxr_rate rate;
};

/**
 * struct mlxr_port - the device's port
 * @dev: the device
 * @system_image_guid: as the port reports it
 * @counters: the names of those that the card has
 * @counter_set: where queues count, unless they are bound to a set of their own
 * @notifier: takes an InfiniBand port's changes from firmware
 * @cap_mask_mutex: changing its capability mask
 * @congestion: the files of its congestion settings, or NULL
 * @follower: links a RoCE port into the module's list. It and the rest change under the RTNL.
 * @netdev: its function's netdev, or NULL
 * @upper: the netdev whose state and MTU it has: that one, or its bond's
 * @reported_state: the state that consumers heard of last
 * @bond: of a bonded card
 */
struct mlxr_port {
	struct mlxr_dev *dev;
	__be64 system_image_guid;
	struct mlxr_counters *counters;
	struct mlxr_object counter_set;
	struct notifier_block notifier;
	struct mutex cap_mask_mutex; /* see above */
	struct mlxr_congestion *congestion;
	struct list_head follower;
	struct net_device __rcu *netdev;
	struct net_device __rcu *upper;
	enum ib_port_state reported_state;
	struct mlxr_bond bond;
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
/* The caller keeps @mdev, which may be another function of the card, from going. */
int mlxr_roce_read_rate(struct mlx5_core_dev *mdev, struct mlxr_rate *rate);
int mlxr_add_gid(const struct ib_gid_attr *attr, void **context);
int mlxr_del_gid(const struct ib_gid_attr *attr, void **context);

int mlxr_bond_start(struct mlxr_dev *dev);
void mlxr_bond_stop(struct mlxr_dev *dev);
/* Under the RTNL. Looks at the bond's slaves anew, and returns the one whose GIDs the port has. */
struct net_device *mlxr_bond_follow(struct mlxr_port *port, struct net_device *master);
void mlxr_bond_read_rate(struct mlxr_port *port);
/* In any context. Zero for NULL, and for a netdev that is no port of this bond. */
u8 mlxr_bond_port_of(const struct mlxr_dev *dev, const struct net_device *slave);
/* Lists a function, and the others of its bond if it has one. The caller puts them. */
int mlxr_functions_get(struct mlx5_core_dev *mdev, struct pci_dev *functions[MLX5_MAX_PORTS]);
/* Under the RTNL. The netdev may be in any namespace. */
struct net_device *mlxr_function_netdev(const struct mlx5_core_dev *mdev);

extern const struct ib_device_ops mlxr_vf_operations;
int mlxr_congestion_start(struct mlxr_dev *dev);
void mlxr_congestion_stop(struct mlxr_dev *dev);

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
