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
	enum ib_port_state state = mlxr_netdev_state(rtnl_dereference(port->upper));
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
static bool is_netdev_of(const struct mlx5_core_dev *mdev, const struct net_device *netdev)
{
	return netdev->dev.parent == mdev->device;
}

static void set_port_netdev(struct mlxr_port *port, struct net_device *netdev)
{
	struct net_device *master = NULL, *with_gids = NULL;

	rcu_assign_pointer(port->netdev, netdev);
	if (port->dev->caps.bond.is_bond) {
		master = netdev ? netdev_master_upper_dev_get(netdev) : NULL;
		with_gids = mlxr_bond_follow(port, master);
	}
	rcu_assign_pointer(port->upper, master ? master : netdev);
	ib_device_set_netdev(&port->dev->ibdev, with_gids ? with_gids : netdev, MLXR_PORT);
}

static void follow_netdev_event(struct mlxr_port *port, struct net_device *netdev,
				unsigned long event)
{
	struct net_device *own = rtnl_dereference(port->netdev);
	bool is_slave = mlxr_bond_port_of(port->dev, netdev);

	if (event == NETDEV_REGISTER && !own && is_netdev_of(port->dev->mdev, netdev))
		own = netdev;
	else if (event == NETDEV_UNREGISTER && netdev == own)
		own = NULL;
	else if (netdev != own && netdev != rtnl_dereference(port->upper) && !is_slave)
		return;

	set_port_netdev(port, own);
	if (is_slave && (event == NETDEV_UP || event == NETDEV_CHANGE || event == NETDEV_DOWN))
		mlxr_bond_read_rate(port);
	report_port_state(port);
}

static int take_netdev_event(struct notifier_block *notifier, unsigned long event, void *data)
{
	struct mlxr_port *port;

	list_for_each_entry(port, &followers, follower)
		follow_netdev_event(port, netdev_notifier_info_to_dev(data), event);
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

struct net_device *mlxr_function_netdev(const struct mlx5_core_dev *mdev)
{
	struct net_device *netdev, *found = NULL;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		for_each_netdev_rcu(net, netdev)
			if (!found && is_netdev_of(mdev, netdev))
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
	set_port_netdev(dev->port, mlxr_function_netdev(dev->mdev));
	if (dev->caps.bond.is_bond)
		mlxr_bond_read_rate(dev->port);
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
