// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What physical and virtual InfiniBand ports share. */
#include <linux/mlx5/port.h>

#include "fw/command.h"
#include "port/port.h"

/* Unlike PortInfo, PTYS has one field for every speed, with the bits that verbs use. */
int mlxr_describe_link(struct mlxr_dev *dev, struct ib_port_attr *attr)
{
	static const u8 widths[] = {
		IB_WIDTH_1X, IB_WIDTH_2X, IB_WIDTH_4X, IB_WIDTH_8X, IB_WIDTH_12X
	};
	u32 ptys[MLX5_ST_SZ_DW(ptys_reg)] = {};
	u32 width;
	int err;

	MLX5_SET(ptys_reg, ptys, proto_mask, MLX5_PTYS_IB);
	err = mlxr_cmd_read_port_register(dev->mdev, MLX5_REG_PTYS, ptys, sizeof(ptys));
	width = ffs(MLX5_GET(ptys_reg, ptys, ib_link_width_oper)) - 1;
	/* Verbs have no value for a link that is down. */
	attr->active_width = width < ARRAY_SIZE(widths) ? widths[width] : IB_WIDTH_4X;
	attr->active_speed = max_t(u16, MLX5_GET(ptys_reg, ptys, ib_proto_oper), IB_SPEED_SDR);
	attr->max_msg_sz = BIT(dev->caps.log_max_message);
	attr->gid_tbl_len = dev->caps.gid_entries;
	attr->pkey_tbl_len = dev->caps.last_pkey_index + 1;
	if (!(attr->port_cap_flags & IB_PORT_CAP_MASK2_SUP))
		attr->port_cap_flags2 = 0;
	return err;
}

int mlxr_check_port_change(struct mlxr_dev *dev, int mask, const struct ib_port_modify *change,
			   u32 writable)
{
	u32 bits = change->set_port_cap_mask | change->clr_port_cap_mask;
	struct mlxr_refusal why;
	int err;

	if (mask)
		err = mlxr_refuse_value(&why, -EOPNOTSUPP, "the port cannot change mask" AS_HEX,
					mask);
	else if (bits & ~writable)
		err = mlxr_refuse(&why, -EINVAL, "capability mask" AS_HEX, bits,
				  "has bits outside the writable" AS_HEX, writable);
	else
		return 0;
	return mlxr_log_refusal(dev, "modify_port", 0, &why, err);
}

/* mlx5_core then owns the netdev's queues, and takes only address handles from us. */
int mlxr_get_ipoib_parameters(struct ib_device *ibdev, u32 port, enum rdma_netdev_t type,
			      struct rdma_netdev_alloc_params *parameters)
{
	if (!IS_ENABLED(CONFIG_MLX5_CORE_IPOIB) || type != RDMA_NETDEV_IPOIB)
		return -EOPNOTSUPP;
	return mlx5_rdma_rn_get_params(to_mlxr_dev(ibdev)->mdev, ibdev, parameters);
}
