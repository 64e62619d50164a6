// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An InfiniBand port that firmware shares between functions. Only one of them may send SMPs. */
#include <linux/mlx5/vport.h>

#include "fw/command.h"
#include "port/port.h"

static int read_hca_vport(struct mlxr_dev *dev, struct mlx5_hca_vport_context *vport)
{
	*vport = (struct mlx5_hca_vport_context){};
	return mlx5_query_hca_vport_context(dev->mdev, false, MLXR_PORT, 0, vport);
}

static int describe_lanes(struct mlxr_dev *dev, struct ib_port_attr *attr)
{
	u32 mtu[MLX5_ST_SZ_DW(pmtu_reg)] = {}, lanes[MLX5_ST_SZ_DW(pvlc_reg)] = {};
	int err = mlxr_cmd_read_port_register(dev->mdev, MLX5_REG_PMTU, mtu, sizeof(mtu));
	u32 count;

	if (!err)
		err = mlxr_cmd_read_port_register(dev->mdev, MLX5_REG_PVLC, lanes, sizeof(lanes));
	count = MLX5_GET(pvlc_reg, lanes, vl_hw_cap);
	attr->max_mtu = ib_mtu_int_to_enum(MLX5_GET(pmtu_reg, mtu, max_mtu));
	attr->active_mtu = ib_mtu_int_to_enum(MLX5_GET(pmtu_reg, mtu, oper_mtu));
	/* Codes 1 to 5 stand for 1, 2, 4, 8 and 15 lanes. */
	attr->max_vl_num = count == 15 ? 5 : fls(count);
	return err;
}

static int vport_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	struct mlx5_hca_vport_context vport;
	int err = read_hca_vport(dev, &vport);

	*attr = (struct ib_port_attr){
		.state = vport.vport_state,
		.phys_state = vport.port_physical_state,
		.port_cap_flags = vport.cap_mask1,
		.port_cap_flags2 = vport.cap_mask2,
		.lid = vport.lid,
		.lmc = vport.lmc,
		.sm_lid = vport.sm_lid,
		.sm_sl = vport.sm_sl,
		.subnet_timeout = vport.subnet_timeout,
		.init_type_reply = vport.init_type_reply,
		.bad_pkey_cntr = vport.pkey_violation_counter,
		.qkey_viol_cntr = vport.qkey_violation_counter,
	};
	if (!err)
		err = describe_lanes(dev, attr);
	return err ? err : mlxr_describe_link(dev, attr);
}

static int vport_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	return mlx5_query_hca_vport_gid(to_mlxr_dev(ibdev)->mdev, false, MLXR_PORT, 0, index, gid);
}

static int vport_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);

	/* To mlx5_core, the highest index asks for the whole table. */
	if (index > dev->caps.last_pkey_index)
		return -EINVAL;
	return mlx5_query_hca_vport_pkey(dev->mdev, false, MLXR_PORT, 0, index, pkey);
}

static int vport_modify_port(struct ib_device *ibdev, u32 port, int mask,
			     struct ib_port_modify *change)
{
	struct mlx5_hca_vport_context now, wanted = {
		.cap_mask1_perm = change->set_port_cap_mask | change->clr_port_cap_mask,
		.cap_mask1 = change->set_port_cap_mask & ~change->clr_port_cap_mask,
	};
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	int err = read_hca_vport(dev, &now);

	if (!err)
		err = mlxr_check_port_change(dev, mask, change, now.cap_mask1_perm);
	if (err)
		return err;
	return mlx5_core_modify_hca_vport_context(dev->mdev, false, MLXR_PORT, 0, &wanted);
}

static int vport_identify(struct mlxr_dev *dev)
{
	struct mlx5_hca_vport_context vport;
	struct mlxr_caps *caps = &dev->caps;
	int err = read_hca_vport(dev, &vport);

	if (err)
		return err;
	dev->ibdev.node_guid = cpu_to_be64(vport.node_guid);
	dev->port->system_image_guid = cpu_to_be64(vport.sys_image_guid);
	caps->sends_smps = vport.has_smi;
	caps->needs_grh = vport.grh_required;
	caps->gid_entries = mlx5_get_gid_table_len(MLX5_CAP_GEN(dev->mdev, gid_table_size));
	caps->last_pkey_index = mlx5_to_sw_pkey_sz(MLX5_CAP_GEN(dev->mdev, pkey_table_size)) - 1;
	return mlxr_read_description(dev);
}

const struct mlxr_port_type mlxr_virtual_port = {
	.operations = {
		.query_port = vport_query_port,
		.query_gid = vport_query_gid,
		.query_pkey = vport_query_pkey,
		.modify_port = vport_modify_port,
	},
	.identify = vport_identify,
};
