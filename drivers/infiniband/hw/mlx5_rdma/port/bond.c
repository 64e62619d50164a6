// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A card whose ports are bonded in hardware. mlx5_core makes and steers the bond, and offers one
 * RDMA device for it. Another function of the card lives only as long as its netdev is a slave.
 */
#include <linux/mlx5/fs.h>
#include <net/bonding.h>

#include "compat/mlx5.h"
#include "port/port.h"

/* NULL for a slave of another card, which ends the hardware bond soon after it has joined. */
static struct mlx5_core_dev *function_of_slave(const struct mlx5_core_dev *mdev,
					       const struct net_device *slave)
{
	struct device *parent = slave->dev.parent;
	struct mlx5_core_dev *function;

	if (!parent || parent->driver != mdev->device->driver)
		return NULL;
	function = dev_get_drvdata(parent);
	return function->priv.lag == mdev->priv.lag ? function : NULL;
}

/* mlx5_lag_get_slave_port() would name the port that stands in while this one is down. */
static unsigned int port_of_function(struct mlx5_core_dev *function)
{
	unsigned int port = MLX5_CAP_GEN(function, native_port_num);

	return port && port <= MLX5_MAX_PORTS ? port : PCI_FUNC(function->pdev->devfn) + 1;
}

static void find_slaves(const struct mlx5_core_dev *mdev, struct net_device *master,
			struct net_device *slaves[MLX5_MAX_PORTS])
{
	struct net_device *slave;
	struct list_head *next;

	if (!master)
		return;
	netdev_for_each_lower_dev(master, slave, next) {
		struct mlx5_core_dev *function = function_of_slave(mdev, slave);

		if (function && port_of_function(function) <= MLX5_MAX_PORTS)
			slaves[port_of_function(function) - 1] = slave;
	}
}

u8 mlxr_bond_port_of(const struct mlxr_dev *dev, const struct net_device *slave)
{
	int i;

	for (i = 0; slave && i < MLX5_MAX_PORTS; i++)
		if (READ_ONCE(dev->port->bond.slaves[i]) == slave)
			return i + 1;
	return 0;
}

/* The RDMA core gives a port the bond's addresses only while its netdev is not a backup. */
struct net_device *mlxr_bond_follow(struct mlxr_port *port, struct net_device *master)
{
	struct net_device *slaves[MLX5_MAX_PORTS] = {}, *active;
	int i;

	find_slaves(port->dev->mdev, master, slaves);
	for (i = 0; i < MLX5_MAX_PORTS; i++)
		WRITE_ONCE(port->bond.slaves[i], slaves[i]);
	if (!master || !netif_is_bond_master(master))
		return NULL;
	rcu_read_lock();
	active = bond_option_active_slave_get_rcu(netdev_priv(master));
	rcu_read_unlock();
	return mlxr_bond_port_of(port->dev, active) ? active : NULL;
}

/* query_port may not take the RTNL, without which the other function could go. */
void mlxr_bond_read_rate(struct mlxr_port *port)
{
	struct mlx5_core_dev *function = port->dev->mdev;
	struct mlxr_rate rate;
	int i;

	for (i = MLX5_MAX_PORTS - 1; i >= 0; i--)
		if (mlxr_netdev_state(port->bond.slaves[i]) == IB_PORT_ACTIVE)
			function = dev_get_drvdata(port->bond.slaves[i]->dev.parent);
	mlxr_roce_read_rate(function, &rate);
	WRITE_ONCE(port->bond.rate, rate);
}

int mlxr_functions_get(struct mlx5_core_dev *mdev, struct pci_dev *functions[MLX5_MAX_PORTS])
{
	struct net_device *slaves[MLX5_MAX_PORTS] = {}, *own;
	int count = 1, i;

	functions[0] = pci_dev_get(mdev->pdev);
	if (!mlx5_lag_is_roce(mdev))
		return count;
	rtnl_lock();
	own = mlxr_function_netdev(mdev);
	if (own)
		find_slaves(mdev, netdev_master_upper_dev_get(own), slaves);
	for (i = 0; i < MLX5_MAX_PORTS && count < MLX5_MAX_PORTS; i++)
		if (slaves[i] && slaves[i] != own)
			functions[count++] = pci_dev_get(to_pci_dev(slaves[i]->dev.parent));
	rtnl_unlock();
	return count;
}

/* Raw QPs then hear every port, and the table returns to each netdev what no rule takes. */
int mlxr_bond_start(struct mlxr_dev *dev)
{
	struct mlx5_flow_namespace *namespace;
	struct mlx5_flow_table *table;
	int err;

	namespace = mlx5_get_flow_namespace(dev->mdev, MLX5_FLOW_NAMESPACE_LAG);
	if (!dev->caps.bond.is_bond || !namespace)
		return 0;
	err = mlx5_cmd_create_vport_lag(dev->mdev);
	if (err)
		return err;
	table = mlxr_create_demux_table(namespace);
	if (IS_ERR(table)) {
		mlx5_cmd_destroy_vport_lag(dev->mdev);
		return PTR_ERR(table);
	}
	dev->port->bond.demux_table = table;
	return 0;
}

void mlxr_bond_stop(struct mlxr_dev *dev)
{
	if (!dev->port->bond.demux_table)
		return;
	mlx5_destroy_flow_table(dev->port->bond.demux_table);
	mlx5_cmd_destroy_vport_lag(dev->mdev);
}
