// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A physical InfiniBand port, which the driver reads as a subnet manager would. */
#include <linux/mlx5/port.h>
#include <rdma/ib_smi.h>

#include "port/port.h"

/* It lies beyond struct ib_port_info. */
#define CAPABILITY_MASK_2_AT 60
#define PKEYS_PER_BLOCK (IB_SMP_DATA_SIZE / sizeof(__be16))
#define GUIDS_PER_BLOCK (IB_SMP_DATA_SIZE / sizeof(__be64))

union attribute_data {
	u8 bytes[IB_SMP_DATA_SIZE];
	__be16 words[PKEYS_PER_BLOCK];
	__be64 guids[GUIDS_PER_BLOCK];
	struct ib_node_info node;
	struct ib_port_info port;
};

static int smp_get(struct mlxr_dev *dev, __be16 attribute, u32 modifier, void *data)
{
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_GET,
		.attr_id = attribute,
		.attr_mod = cpu_to_be32(modifier),
	};
	int err = mlxr_ask_firmware(dev, IB_MAD_IGNORE_ALL, &smp, &smp);

	memcpy(data, smp.data, sizeof(smp.data));
	return !err && smp.status ? -EIO : err;
}

static int smp_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	union attribute_data data;
	const struct ib_port_info *info = &data.port;
	int err = smp_get(dev, IB_SMP_ATTR_PORT_INFO, MLXR_PORT, &data);

	if (err)
		return err;
	*attr = (struct ib_port_attr){
		.state = info->linkspeed_portstate & 0xf,
		.phys_state = info->portphysstate_linkdown >> 4,
		.max_mtu = info->inittypereply_mtucap & 0xf,
		.active_mtu = info->neighbormtu_mastersmsl >> 4,
		.max_vl_num = info->vlcap_inittype >> 4,
		.port_cap_flags = be32_to_cpu(info->cap_mask),
		.port_cap_flags2 = be16_to_cpu(data.words[CAPABILITY_MASK_2_AT / sizeof(__be16)]),
		.lid = be16_to_cpu(info->lid),
		.lmc = info->mkeyprot_resv_lmc & 0x7,
		.sm_lid = be16_to_cpu(info->sm_lid),
		.sm_sl = info->neighbormtu_mastersmsl & 0xf,
		.subnet_timeout = info->clientrereg_resv_subnetto & 0x1f,
		.init_type_reply = info->inittypereply_mtucap >> 4,
		.bad_pkey_cntr = be16_to_cpu(info->pkey_violations),
		.qkey_viol_cntr = be16_to_cpu(info->qkey_violations),
	};
	return mlxr_describe_link(dev, attr);
}

static int smp_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	union attribute_data info, block;
	int err;

	err = smp_get(dev, IB_SMP_ATTR_PORT_INFO, MLXR_PORT, &info);
	if (!err)
		err = smp_get(dev, IB_SMP_ATTR_GUID_INFO, index / GUIDS_PER_BLOCK, &block);
	if (err)
		return err;
	gid->global.subnet_prefix = info.port.gid_prefix;
	gid->global.interface_id = block.guids[index % GUIDS_PER_BLOCK];
	return 0;
}

static int smp_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	union attribute_data block;
	int err;

	if (index > dev->caps.last_pkey_index)
		return -EINVAL;
	err = smp_get(dev, IB_SMP_ATTR_PKEY_TABLE, index / PKEYS_PER_BLOCK, &block);
	*pkey = be16_to_cpu(block.words[index % PKEYS_PER_BLOCK]);
	return err;
}

/* Firmware takes only a whole mask. */
static int smp_modify_port(struct ib_device *ibdev, u32 port, int mask,
			   struct ib_port_modify *change)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	union attribute_data data;
	u32 bits;
	int err;

	err = mlxr_check_port_change(dev, mask, change, U32_MAX);
	if (err)
		return err;
	mutex_lock(&dev->port->cap_mask_mutex);
	err = smp_get(dev, IB_SMP_ATTR_PORT_INFO, MLXR_PORT, &data);
	if (!err) {
		bits = be32_to_cpu(data.port.cap_mask) | change->set_port_cap_mask;
		err = mlx5_set_port_caps(dev->mdev, MLXR_PORT, bits & ~change->clr_port_cap_mask);
	}
	mutex_unlock(&dev->port->cap_mask_mutex);
	return err;
}

static int smp_identify(struct mlxr_dev *dev)
{
	union attribute_data data, info;
	int err;

	err = smp_get(dev, IB_SMP_ATTR_NODE_INFO, 0, &data);
	if (!err)
		err = smp_get(dev, IB_SMP_ATTR_PORT_INFO, MLXR_PORT, &info);
	if (err)
		return err;
	dev->ibdev.node_guid = data.node.node_guid;
	dev->port->system_image_guid = data.node.sys_guid;
	dev->caps.last_pkey_index = be16_to_cpu(data.node.partition_cap) - 1;
	dev->caps.gid_entries = info.port.guid_cap;
	dev->caps.sends_smps = true;
	return smp_get(dev, IB_SMP_ATTR_NODE_DESC, 0, dev->ibdev.node_desc);
}

const struct mlxr_port_type mlxr_physical_port = {
	.operations = {
		.query_port = smp_query_port,
		.query_gid = smp_query_gid,
		.query_pkey = smp_query_pkey,
		.modify_port = smp_modify_port,
	},
	.identify = smp_identify,
};
