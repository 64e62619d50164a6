// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What all kinds of port share. */
#include "compat/rdma.h"
#include "port/port.h"

static const struct mlxr_port_type *const types[] = {
	[MLXR_PORT_ROCE] = &mlxr_roce_port,
	[MLXR_PORT_PHYSICAL] = &mlxr_physical_port,
	[MLXR_PORT_VIRTUAL] = &mlxr_virtual_port,
};

int mlxr_port_identify(struct mlxr_dev *dev)
{
	dev->port->dev = dev;
	mutex_init(&dev->port->cap_mask_mutex);
	return types[dev->caps.port_kind]->identify(dev);
}

static int access_description(struct mlxr_dev *dev, char *text, bool write)
{
	return mlx5_core_access_reg(dev->mdev, text, IB_DEVICE_NODE_DESC_MAX, text,
				    IB_DEVICE_NODE_DESC_MAX, MLX5_REG_NODE_DESC, 0, write);
}

int mlxr_read_description(struct mlxr_dev *dev)
{
	return access_description(dev, dev->ibdev.node_desc, false);
}

/* Firmware gives the description to the subnet, and tells the manager of a change. */
static int modify_node_description(struct ib_device *ibdev, int mask,
				   struct ib_device_modify *change)
{
	char text[IB_DEVICE_NODE_DESC_MAX];
	int err;

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return mask ? -EOPNOTSUPP : 0;
	memcpy(text, change->node_desc, sizeof(text));
	err = access_description(to_mlxr_dev(ibdev), text, true);
	if (!err)
		memcpy(ibdev->node_desc, change->node_desc, sizeof(text));
	return err;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *fixed)
{
	const struct mlxr_caps *caps = &to_mlxr_dev(ibdev)->caps;

	fixed->core_cap_flags = (mlxr_is_infiniband(caps) ? RDMA_CORE_PORT_IBA_IB : 0) |
				(caps->needs_grh ? RDMA_CORE_CAP_IB_GRH_REQUIRED : 0) |
				(caps->roce_v1 ? RDMA_CORE_PORT_IBA_ROCE : 0) |
				(caps->roce_v2 ? RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP : 0) |
				(caps->raw_packets ? RDMA_CORE_PORT_RAW_PACKET : 0);
	fixed->gid_tbl_len = caps->gid_entries;
	fixed->pkey_tbl_len = caps->last_pkey_index + 1;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 port)
{
	return mlxr_is_infiniband(&to_mlxr_dev(ibdev)->caps) ? IB_LINK_LAYER_INFINIBAND :
							       IB_LINK_LAYER_ETHERNET;
}

void mlxr_port_set_operations(struct mlxr_dev *dev)
{
	static const struct ib_device_ops common = {
		.get_port_immutable = get_port_immutable,
		.get_link_layer = get_link_layer,
		.modify_device = modify_node_description,
		.process_mad = mlxr_process_mad,
		MLXR_PORT_SPEED
	};

	if (IS_ENABLED(CONFIG_MLX5_CORE_IPOIB) && dev->caps.enhanced_ipoib)
		dev->ibdev.ops.rdma_netdev_get_params = mlxr_get_ipoib_parameters;
	if (dev->caps.port_kind == MLXR_PORT_VIRTUAL && mlx5_core_is_pf(dev->mdev))
		ib_set_device_ops(&dev->ibdev, &mlxr_vf_operations);
	ib_set_device_ops(&dev->ibdev, &types[dev->caps.port_kind]->operations);
	ib_set_device_ops(&dev->ibdev, &mlxr_counter_operations);
	ib_set_device_ops(&dev->ibdev, &common);
}
