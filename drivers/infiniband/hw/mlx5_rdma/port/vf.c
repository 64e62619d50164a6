// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What an InfiniBand parent sets up for its virtual functions, through `ip link`. */
#include <linux/mlx5/vport.h>

#include "port/port.h"

static const enum port_state_policy policies[] = {
	[IFLA_VF_LINK_STATE_AUTO] = MLX5_POLICY_FOLLOW,
	[IFLA_VF_LINK_STATE_ENABLE] = MLX5_POLICY_UP,
	[IFLA_VF_LINK_STATE_DISABLE] = MLX5_POLICY_DOWN,
};

/* mlx5_core keeps a record of each function, and restores it whenever it enables that one. */
static struct mlx5_vf_context *find_vf(struct ib_device *ibdev, int vf, const char *verb)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	int total = pci_sriov_get_totalvfs(dev->mdev->pdev);
	struct mlxr_refusal why;

	if (vf >= 0 && vf < total)
		return &dev->mdev->priv.sriov.vfs_ctx[vf];
	mlxr_refuse(&why, -EINVAL, "vf", vf, "is not below sriov_totalvfs", total);
	mlxr_log_refusal(dev, verb, 0, &why, -EINVAL);
	return NULL;
}

/* The parent has virtual port 0. */
static int change_vf(struct ib_device *ibdev, int vf, struct mlx5_hca_vport_context *change)
{
	return mlx5_core_modify_hca_vport_context(to_mlxr_dev(ibdev)->mdev, true, MLXR_PORT, vf + 1,
						  change);
}

static int set_vf_link_state(struct ib_device *ibdev, int vf, u32 port, int state)
{
	struct mlx5_hca_vport_context change = { .field_select = MLX5_HCA_VPORT_SEL_STATE_POLICY };
	struct mlx5_vf_context *record = find_vf(ibdev, vf, "set_vf_link_state");
	int err;

	if (!record || state < 0 || state >= ARRAY_SIZE(policies))
		return -EINVAL;
	change.policy = policies[state];
	err = change_vf(ibdev, vf, &change);
	if (!err)
		record->policy = change.policy;
	return err;
}

static int get_vf_config(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_info *info)
{
	struct mlx5_hca_vport_context vport = {};
	int err;

	if (!find_vf(ibdev, vf, "get_vf_config"))
		return -EINVAL;
	err = mlx5_query_hca_vport_context(to_mlxr_dev(ibdev)->mdev, true, MLXR_PORT, vf + 1,
					   &vport);
	if (err)
		return err;
	*info = (struct ifla_vf_info){};
	for (; info->linkstate < ARRAY_SIZE(policies); info->linkstate++)
		if (policies[info->linkstate] == vport.policy)
			return 0;
	return -EINVAL;
}

static int set_vf_guid(struct ib_device *ibdev, int vf, u32 port, u64 guid, int type)
{
	struct mlx5_vf_context *record = find_vf(ibdev, vf, "set_vf_guid");
	bool of_node = type == IFLA_VF_IB_NODE_GUID;
	struct mlx5_hca_vport_context change = {
		.field_select = of_node ? MLX5_HCA_VPORT_SEL_NODE_GUID :
					  MLX5_HCA_VPORT_SEL_PORT_GUID,
		.node_guid = guid,
		.port_guid = guid,
	};
	int err;

	if (!record || (!of_node && type != IFLA_VF_IB_PORT_GUID))
		return -EINVAL;
	err = change_vf(ibdev, vf, &change);
	if (err)
		return err;
	if (of_node) {
		record->node_guid_valid = true;
		record->node_guid = guid;
	} else {
		record->port_guid_valid = true;
		record->port_guid = guid;
	}
	return 0;
}

static int get_vf_guid(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_guid *of_node,
		       struct ifla_vf_guid *of_port)
{
	const struct mlx5_vf_context *record = find_vf(ibdev, vf, "get_vf_guid");

	if (!record)
		return -EINVAL;
	of_node->guid = record->node_guid_valid ? record->node_guid : 0;
	of_port->guid = record->port_guid_valid ? record->port_guid : 0;
	return 0;
}

#define COUNT(reply, name) MLX5_GET64(query_vport_counter_out, reply, name)

static int get_vf_stats(struct ib_device *ibdev, int vf, u32 port, struct ifla_vf_stats *stats)
{
	u64 reply[MLX5_ST_SZ_QW(query_vport_counter_out)] = {};
	int err;

	if (!find_vf(ibdev, vf, "get_vf_stats"))
		return -EINVAL;
	/* This one call counts the functions from zero. */
	err = mlx5_core_query_vport_counter(to_mlxr_dev(ibdev)->mdev, true, vf, MLXR_PORT, reply);
	if (err)
		return err;
	*stats = (struct ifla_vf_stats){
		.tx_bytes = COUNT(reply, transmitted_ib_unicast.octets),
		.tx_packets = COUNT(reply, transmitted_ib_unicast.packets),
		.rx_bytes = COUNT(reply, received_ib_unicast.octets),
		.rx_packets = COUNT(reply, received_ib_unicast.packets),
		.multicast = COUNT(reply, received_ib_multicast.packets),
	};
	return 0;
}

const struct ib_device_ops mlxr_vf_operations = {
	.set_vf_link_state = set_vf_link_state,
	.get_vf_config = get_vf_config,
	.set_vf_guid = set_vf_guid,
	.get_vf_guid = get_vf_guid,
	.get_vf_stats = get_vf_stats,
};
