// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/ibdev.h"
#include "ethernet/interface.h"
#include "port/port.h"
#include "verbs/verbs.h"

static void describe_limits(const struct mlxr_dev *dev, struct ib_device_attr *attr)
{
	const struct mlxr_caps *caps = &dev->caps;
	struct mlx5_core_dev *mdev = dev->mdev;

	attr->max_pd = BIT(MLX5_CAP_GEN(mdev, log_max_pd));
	attr->max_ah = INT_MAX;
	attr->max_pkeys = caps->last_pkey_index + 1;
	attr->max_cq = BIT(MLX5_CAP_GEN(mdev, log_max_cq));
	attr->max_cqe = caps->max_cq_entries - 1;
	if (caps->cq_moderation) {
		attr->cq_caps.max_cq_moderation_count = MLXR_MAX_CQ_COUNT;
		attr->cq_caps.max_cq_moderation_period = MLXR_MAX_CQ_PERIOD;
	}

	attr->max_qp = BIT(MLX5_CAP_GEN(mdev, log_max_qp));
	attr->max_qp_wr = mlxr_max_send_wr(&caps->wq);
	attr->max_send_sge = mlxr_max_send_sge(&caps->wq);
	attr->max_sge_rd = attr->max_send_sge;
	attr->max_recv_sge = mlxr_max_receive_sge(&caps->wq);
	attr->max_sgl_rd = MLX5_CAP_GEN(mdev, max_sgl_for_optimized_performance);
	attr->max_qp_init_rd_atom = caps->max_reads_out;
	attr->max_qp_rd_atom = caps->max_reads_in;
	attr->max_res_rd_atom = attr->max_qp * caps->max_reads_in;
	attr->local_ca_ack_delay = MLX5_CAP_GEN(mdev, local_ca_ack_delay);

	attr->max_srq = BIT(MLX5_CAP_GEN(mdev, log_max_srq));
	attr->max_srq_wr = caps->wq.max_srq_entries - 1;
	attr->max_srq_sge = attr->max_recv_sge - 1;

	attr->max_mr = BIT(MLX5_CAP_GEN(mdev, log_max_mkey));
	attr->max_mw = caps->key_lists ? attr->max_mr : 0;
	attr->max_mr_size = U64_MAX;
	attr->max_dm_size = caps->max_device_memory;
	attr->page_size_cap = GENMASK_ULL(63, MLX5_ADAPTER_PAGE_SHIFT);
	attr->max_fast_reg_page_list_len = caps->max_list_entries;

	attr->max_mcast_grp = BIT(MLX5_CAP_GEN(mdev, log_max_mcg));
	attr->max_mcast_qp_attach = MLX5_CAP_GEN(mdev, max_qp_mcg);
	attr->max_total_mcast_qp_attach =
		min_t(u64, (u64)attr->max_mcast_grp * attr->max_mcast_qp_attach, INT_MAX);
}

static void describe_features(const struct mlxr_caps *caps, struct ib_device_attr *attr)
{
	attr->atomic_cap = caps->wq.atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE;
	attr->masked_atomic_cap = caps->wq.masked_atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE;
	attr->kernel_cap_flags = (caps->key_lists ? IBK_SG_GAPS_REG : 0) |
				 (caps->blocks_loopback ? IBK_BLOCK_MULTICAST_LOOPBACK : 0);
	if (caps->key_lists)
		attr->device_cap_flags |= IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B;
	attr->odp_caps = caps->odp;
	if (caps->odp.general_caps)
		attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	if (caps->xrc)
		attr->device_cap_flags |= IB_DEVICE_XRC;
	if (caps->datagram_offloads) {
		attr->kernel_cap_flags |= IBK_UD_TSO;
		attr->device_cap_flags |= IB_DEVICE_UD_IP_CSUM;
	}
	if (caps->wq.signatures) {
		attr->kernel_cap_flags |= IBK_INTEGRITY_HANDOVER;
		attr->sig_guard_cap = IB_GUARD_T10DIF_CSUM | IB_GUARD_T10DIF_CRC;
		attr->sig_prot_cap = IB_PROT_T10DIF_TYPE_3 | IB_PROT_T10DIF_TYPE_2 |
				     IB_PROT_T10DIF_TYPE_1;
		/* Data and metadata share one list. */
		attr->max_pi_fast_reg_page_list_len = caps->max_list_entries / 2;
	}
}

static void describe_ethernet(const struct mlxr_dev *dev, struct ib_device_attr *attr)
{
	const struct mlxr_caps *caps = &dev->caps;

	attr->max_wq_type_rq = BIT(MLX5_CAP_GEN(dev->mdev, log_max_rq));
	attr->rss_caps = (struct ib_rss_caps){
		.supported_qpts = BIT(IB_QPT_RAW_PACKET),
		.max_rwq_indirection_tables = BIT(MLX5_CAP_GEN(dev->mdev, log_max_rqt)),
		.max_rwq_indirection_table_size = caps->max_hash_queues,
	};
	attr->raw_packet_caps = (caps->vlan_stripping ? IB_RAW_PACKET_CAP_CVLAN_STRIPPING : 0) |
				(caps->raw_checksums ? IB_RAW_PACKET_CAP_IP_CSUM : 0);
	attr->device_cap_flags |= (caps->max_flows ? IB_DEVICE_MANAGED_FLOW_STEERING : 0) |
				  (caps->raw_checksums ? IB_DEVICE_RAW_IP_CSUM : 0);
}

static int describe_device(struct mlxr_dev *dev, struct ib_device_attr *attr)
{
	struct mlx5_core_dev *mdev = dev->mdev;

	*attr = (struct ib_device_attr){
		.fw_ver = (u64)fw_rev_maj(mdev) << 32 | (u32)fw_rev_min(mdev) << 16 |
			  fw_rev_sub(mdev),
		.sys_image_guid = dev->port->system_image_guid,
		.vendor_part_id = mdev->pdev->device,
		.hw_ver = mdev->pdev->revision,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SYS_IMAGE_GUID,
	};
	describe_features(&dev->caps, attr);
	describe_limits(dev, attr);
	if (mlx5_core_is_vf(mdev))
		attr->kernel_cap_flags |= IBK_VIRTUAL_FUNCTION;
	if (dev->caps.raw_packets)
		describe_ethernet(dev, attr);
	if (mlxr_is_infiniband(&dev->caps))
		attr->device_cap_flags |= (MLX5_CAP_GEN(mdev, pkv) ? IB_DEVICE_BAD_PKEY_CNTR : 0) |
					  (MLX5_CAP_GEN(mdev, qkv) ? IB_DEVICE_BAD_QKEY_CNTR : 0);
	attr->hca_core_clock = MLX5_CAP_GEN(mdev, device_frequency_khz);
	if (dev->caps.timestamps)
		attr->timestamp_mask = S64_MAX;
	return mlx5_core_query_vendor_id(mdev, &attr->vendor_id);
}

static void describe_cqes(const struct mlxr_dev *dev, struct mlx5_ib_query_device_resp *reply)
{
	const struct mlxr_caps *caps = &dev->caps;

	reply->flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_SCAT2CQE_DCT;
	if (caps->cqe_padding)
		reply->flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD;
	if (caps->cqe_compression[1])
		reply->flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP;
	if (caps->cqe_compression[0]) {
		reply->cqe_comp_caps.supported_format = caps->compressed_formats;
		reply->cqe_comp_caps.max_num = MLX5_CAP_GEN(dev->mdev, cqe_compression_max_num);
	}
}

static int write_device_reply(const struct mlxr_dev *dev, struct ib_udata *udata)
{
	const struct mlxr_caps *caps = &dev->caps;
	struct mlx5_ib_query_device_resp reply;
	struct mlxr_refusal why = {};

	memset(&reply, 0, sizeof(reply));
	reply.response_length = min(udata->outlen, sizeof(reply));
	describe_cqes(dev, &reply);
	if (caps->multi_packet_sends)
		reply.mlx5_ib_support_multi_pkt_send_wqes = MLX5_IB_ALLOW_MPW;
	if (caps->raw_packets && MLX5_CAP_ETH(dev->mdev, enhanced_multi_pkt_send_wqe))
		reply.mlx5_ib_support_multi_pkt_send_wqes |= MLX5_IB_SUPPORT_EMPW;
	reply.tso_caps.max_tso = caps->max_tso;
	reply.tso_caps.supported_qpts = caps->max_tso ? BIT(IB_QPT_RAW_PACKET) : 0;
	reply.packet_pacing_caps.supported_qpts = caps->pacing.types;
	reply.packet_pacing_caps.qp_rate_limit_min = caps->pacing.min_rate;
	reply.packet_pacing_caps.qp_rate_limit_max = caps->pacing.max_rate;
	if (caps->pacing.burst_sizes && caps->pacing.packet_sizes)
		reply.packet_pacing_caps.cap_flags = MLX5_IB_PP_SUPPORT_BURST;
	if (caps->raw_packets) {
		reply.rss_caps.rx_hash_fields_mask = MLXR_HASH_FIELDS;
		reply.rss_caps.rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ;
	}
	if (mlxr_user_read_nothing(udata))
		return -EOPNOTSUPP;
	return mlxr_user_write(udata, &reply, sizeof(reply), 0, &why);
}

int mlxr_query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *udata)
{
	/* The core asks once for its own copy, which then serves every process. */
	if (attr == &ibdev->attrs)
		return describe_device(to_mlxr_dev(ibdev), attr);
	*attr = ibdev->attrs;
	return udata ? write_device_reply(to_mlxr_dev(ibdev), udata) : 0;
}

void mlxr_get_firmware_version(struct ib_device *ibdev, char *text)
{
	u64 version = ibdev->attrs.fw_ver;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%04u", upper_32_bits(version),
		 upper_16_bits(version), lower_16_bits(version));
}

static struct mlx5_core_dev *sysfs_core_dev(struct device *device)
{
	return rdma_device_to_drv_device(device, struct mlxr_dev, ibdev)->mdev;
}

/* ibstat and monitoring tools read these. */
static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "MT%u\n", sysfs_core_dev(device)->pdev->device);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%x\n", sysfs_core_dev(device)->pdev->revision);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%.*s\n", MLX5_BOARD_ID_LEN, sysfs_core_dev(device)->board_id);
}
static DEVICE_ATTR_RO(board_id);

static ssize_t fw_pages_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%u\n", sysfs_core_dev(device)->priv.fw_pages);
}
static DEVICE_ATTR_RO(fw_pages);

static ssize_t reg_pages_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%d\n", atomic_read(&sysfs_core_dev(device)->priv.reg_pages));
}
static DEVICE_ATTR_RO(reg_pages);

static struct attribute *attributes[] = {
	&dev_attr_fw_pages.attr,
	&dev_attr_reg_pages.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	NULL
};

const struct attribute_group mlxr_sysfs_group = { .attrs = attributes };
