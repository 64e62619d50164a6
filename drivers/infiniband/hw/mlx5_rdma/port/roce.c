// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A RoCE port, whose state is its netdev's. */
#include <linux/mlx5/port.h>
#include <linux/netdevice.h>
#include <rdma/ib_addr.h>

#include "compat/rdma.h"
#include "fw/command.h"
#include "port/port.h"

/*
 * The bits of PTYS's two sets of link modes, by the InfiniBand rate that is nearest.
 * ib_get_eth_speed() would do this, but it takes the RTNL under its callers' locks.
 */
static const struct {
	u32 modes;
	u32 extended_modes;
	u8 width;
	u16 speed;
} rates[] = {
	{ 0x03000003, 0x00000003, IB_WIDTH_1X, IB_SPEED_SDR },
	{ 0x00000000, 0x00000008, IB_WIDTH_1X, IB_SPEED_DDR },
	{ 0x0400701c, 0x00000010, IB_WIDTH_1X, IB_SPEED_QDR },
	{ 0x38000000, 0x00000040, IB_WIDTH_1X, IB_SPEED_EDR },
	{ 0x000180c0, 0x00000020, IB_WIDTH_4X, IB_SPEED_QDR },
	{ 0x00000000, 0x00000080, IB_WIDTH_2X, IB_SPEED_EDR },
	{ 0xc0040000, 0x00000100, IB_WIDTH_1X, IB_SPEED_HDR },
	{ 0x00000100, 0x00000000, IB_WIDTH_4X, IB_SPEED_FDR },
	{ 0x00f00000, 0x00000200, IB_WIDTH_4X, IB_SPEED_EDR },
	{ 0x00000000, 0x00000400, IB_WIDTH_2X, IB_SPEED_HDR },
	{ 0x00000000, 0x00000800, IB_WIDTH_1X, IB_SPEED_NDR },
	{ 0x00000000, 0x00001000, IB_WIDTH_4X, IB_SPEED_HDR },
	{ 0x00000000, 0x00006000, IB_WIDTH_2X, IB_SPEED_NDR },
	{ 0x00000000, 0x00008000, IB_WIDTH_8X, IB_SPEED_HDR },
	{ 0x00000000, 0x00030000, IB_WIDTH_4X, IB_SPEED_NDR },
	{ 0x00000000, 0x00180000, IB_WIDTH_8X, IB_SPEED_NDR },
};

int mlxr_roce_read_rate(struct mlx5_core_dev *mdev, struct mlxr_rate *rate)
{
	u32 ptys[MLX5_ST_SZ_DW(ptys_reg)] = {};
	int err, i;

	MLX5_SET(ptys_reg, ptys, proto_mask, MLX5_PTYS_EN);
	err = mlxr_cmd_read_port_register(mdev, MLX5_REG_PTYS, ptys, sizeof(ptys));

	/* Verbs have no value for a link that is down, and this is what tools expect. */
	*rate = (struct mlxr_rate){ IB_WIDTH_4X, IB_SPEED_QDR };
	for (i = 0; i < ARRAY_SIZE(rates); i++)
		if (MLX5_GET(ptys_reg, ptys, ext_eth_proto_capability) ?
		    rates[i].extended_modes & MLX5_GET(ptys_reg, ptys, ext_eth_proto_oper) :
		    rates[i].modes & MLX5_GET(ptys_reg, ptys, eth_proto_oper))
			*rate = (struct mlxr_rate){ rates[i].width, rates[i].speed };
	return err;
}

static int roce_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	struct net_device *netdev;
	struct mlxr_rate rate;
	int err = 0;

	rcu_read_lock();
	netdev = rcu_dereference(dev->port->upper);
	attr->state = mlxr_netdev_state(netdev);
	attr->active_mtu = netdev ? iboe_get_mtu(READ_ONCE(netdev->mtu)) : IB_MTU_256;
	rcu_read_unlock();

	attr->phys_state = attr->state == IB_PORT_ACTIVE ? IB_PORT_PHYS_STATE_LINK_UP :
							   IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->max_msg_sz = BIT(dev->caps.log_max_message);
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;
	attr->gid_tbl_len = dev->caps.gid_entries;
	attr->pkey_tbl_len = 1;

	if (dev->caps.bond.is_bond)
		rate = READ_ONCE(dev->port->bond.rate);
	else
		err = mlxr_roce_read_rate(dev->mdev, &rate);
	attr->active_width = rate.width;
	attr->active_speed = rate.speed;
	return err;
}

static int roce_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static int roce_identify(struct mlxr_dev *dev)
{
	u64 reply[MLX5_ST_SZ_QW(query_nic_vport_context_out)] = {};
	void *vport = MLX5_ADDR_OF(query_nic_vport_context_out, reply, nic_vport_context);
	int err;

	err = mlxr_cmd_query(dev, MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT, NULL, reply, sizeof(reply));
	if (err)
		return err;
	dev->ibdev.node_guid = MLX5_GET64_BE(nic_vport_context, vport, node_guid);
	dev->port->system_image_guid = MLX5_GET64_BE(nic_vport_context, vport, system_image_guid);
	return mlxr_read_description(dev);
}

const struct mlxr_port_type mlxr_roce_port = {
	.operations = {
		.query_port = roce_query_port,
		.query_pkey = roce_query_pkey,
		.add_gid = mlxr_add_gid,
		.del_gid = mlxr_del_gid,
		MLXR_OWN_PORT_EVENTS
	},
	.identify = roce_identify,
};
