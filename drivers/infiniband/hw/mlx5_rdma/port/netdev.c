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

static void report_port_state(struct mlxr_port *port)
{
	enum ib_port_state state = mlxr_netdev_state(rtnl_dereference(port->netdev));
	bool is_up = state == IB_PORT_ACTIVE;

	if (state != port->reported_state &&
	    mlxr_report(port->dev, is_up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR))
		port->reported_state = state;
}

void mlxr_roce_catch_up(struct mlxr_dev *dev)
{
	rtnl_lock();
	if (dev->port->reported_state == IB_PORT_NOP)
		ib_get_cached_port_state(&dev->ibdev, MLXR_PORT, &dev->port->reported_state);
	report_port_state(dev->port);
	rtnl_unlock();
}

/* A function in switchdev mode never reaches this driver, so ours has only the one netdev. */
static bool is_port_netdev(const struct mlxr_port *port, const struct net_device *netdev)
{
	return netdev->dev.parent == port->dev->mdev->device;
}

static void set_port_netdev(struct mlxr_port *port, struct net_device *netdev)
{
	rcu_assign_pointer(port->netdev, netdev);
	ib_device_set_netdev(&port->dev->ibdev, netdev, MLXR_PORT);
}

static int take_netdev_event(struct notifier_block *notifier, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct mlxr_port *port;

	list_for_each_entry(port, &followers, follower) {
		if (!is_port_netdev(port, netdev))
			continue;
		if (event == NETDEV_REGISTER && !rtnl_dereference(port->netdev))
			set_port_netdev(port, netdev);
		else if (event == NETDEV_UNREGISTER && rtnl_dereference(port->netdev) == netdev)
			set_port_netdev(port, NULL);
		report_port_state(port);
	}
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = take_netdev_event };

int mlxr_netdevs_listen(void)
{
	return register_netdevice_notifier(&notifier);
}

void mlxr_netdevs_leave(void)
{
	unregister_netdevice_notifier(&notifier);
}

/* It may be in any namespace. The caller's RTNL keeps it there. */
static struct net_device *find_port_netdev(const struct mlxr_port *port)
{
	struct net_device *netdev, *found = NULL;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		for_each_netdev_rcu(net, netdev)
			if (!found && is_port_netdev(port, netdev))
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
	list_add(&dev->port->follower, &followers);
	set_port_netdev(dev->port, find_port_netdev(dev->port));
	rtnl_unlock();
	return 0;
}

void mlxr_roce_stop(struct mlxr_dev *dev)
{
	rtnl_lock();
	list_del(&dev->port->follower);
	set_port_netdev(dev->port, NULL);
	rtnl_unlock();
	mlx5_nic_vport_disable_roce(dev->mdev);
}
