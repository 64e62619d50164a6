// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Follows each RoCE port's netdev. One notifier serves the module's whole life: a device can be
 * removed while a network namespace ends, and unregistering a notifier there would deadlock.
 */
#include <linux/mlx5/vport.h>
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include "port/port.h"

/* Under the RTNL. */
static LIST_HEAD(followers);

enum ib_port_state mlxr_netdev_state(const struct net_device *netdev)
{
	if (netdev && netif_running(netdev) && netif_carrier_ok(netdev))
		return IB_PORT_ACTIVE;
	return IB_PORT_DOWN;
}

static void report_state(struct mlxr_dev *dev)
{
	enum ib_port_state state = mlxr_netdev_state(rtnl_dereference(dev->netdev));

	if (state != dev->reported_state &&
	    mlxr_report(dev, state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR))
		dev->reported_state = state;
}

void mlxr_roce_catch_up(struct mlxr_dev *dev)
{
	rtnl_lock();
	if (dev->reported_state == IB_PORT_NOP)
		ib_get_cached_port_state(&dev->ibdev, MLXR_PORT, &dev->reported_state);
	report_state(dev);
	rtnl_unlock();
}

/* A function in switchdev mode never reaches this driver, so ours has only the one netdev. */
static bool belongs_to(const struct net_device *netdev, const struct mlxr_dev *dev)
{
	return netdev->dev.parent == dev->mdev->device;
}

static void set_netdev(struct mlxr_dev *dev, struct net_device *netdev)
{
	rcu_assign_pointer(dev->netdev, netdev);
	ib_device_set_netdev(&dev->ibdev, netdev, MLXR_PORT);
}

static int follow(struct notifier_block *notifier, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct mlxr_dev *dev;

	list_for_each_entry(dev, &followers, follower) {
		if (!belongs_to(netdev, dev))
			continue;
		if (event == NETDEV_REGISTER && !rtnl_dereference(dev->netdev))
			set_netdev(dev, netdev);
		else if (event == NETDEV_UNREGISTER && rtnl_dereference(dev->netdev) == netdev)
			set_netdev(dev, NULL);
		report_state(dev);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = follow };

int mlxr_netdevs_listen(void)
{
	return register_netdevice_notifier(&notifier);
}

void mlxr_netdevs_leave(void)
{
	unregister_netdevice_notifier(&notifier);
}

/* It may be in any namespace. The caller's RTNL keeps it there. */
static struct net_device *find_netdev(const struct mlxr_dev *dev)
{
	struct net_device *netdev, *found = NULL;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		for_each_netdev_rcu(net, netdev)
			if (!found && belongs_to(netdev, dev))
				found = netdev;
	rcu_read_unlock();
	return found;
}

int mlxr_roce_start(struct mlxr_dev *dev)
{
	int err = mlx5_nic_vport_enable_roce(dev->mdev);

	if (err)
		return err;
	rtnl_lock();
	list_add(&dev->follower, &followers);
	set_netdev(dev, find_netdev(dev));
	rtnl_unlock();
	return 0;
}

void mlxr_roce_stop(struct mlxr_dev *dev)
{
	rtnl_lock();
	list_del(&dev->follower);
	set_netdev(dev, NULL);
	rtnl_unlock();
	mlx5_nic_vport_disable_roce(dev->mdev);
}
