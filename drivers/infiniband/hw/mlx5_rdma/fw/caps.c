// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitrev.h>
#include <linux/dma-mapping.h>
#include <linux/mlx5/fs.h>
#include <linux/mlx5/qp.h>
#include <linux/module.h>
#include <mlxr/ifc.h>
#include <rdma/mlx5-abi.h>

#include "compat/mlx5.h"
#include "fw/caps.h"

#define BOTH_IP_VERSIONS (MLX5_ROCE_L3_TYPE_IPV4_CAP | MLX5_ROCE_L3_TYPE_IPV6_CAP)
#define BASIC_ATOMICS (MLX5_ATOMIC_OPS_CMP_SWAP | MLX5_ATOMIC_OPS_FETCH_ADD)
#define MASKED_ATOMICS (MLX5_ATOMIC_OPS_EXTENDED_CMP_SWAP | MLX5_ATOMIC_OPS_EXTENDED_FETCH_ADD)
/* The fields that carry them: a path's GID index, and a UMR's count of 16-byte words. */
#define GID_ENTRIES_LIMIT 256U
#define LIST_ENTRIES_LIMIT 32768U

static bool t10_pi = true;
module_param(t10_pi, bool, 0644);
MODULE_PARM_DESC(t10_pi, "Offer T10-PI on the cards that are bound from now on (default: yes)");

static enum mlxr_port_kind port_kind(struct mlx5_core_dev *mdev)
{
	if (MLX5_CAP_GEN(mdev, port_type) == MLX5_CAP_PORT_TYPE_ETH)
		return MLXR_PORT_ROCE;
	return MLX5_CAP_GEN(mdev, ib_virt) ? MLXR_PORT_VIRTUAL : MLXR_PORT_PHYSICAL;
}

static bool has_planes(struct mlx5_core_dev *mdev)
{
	u32 reply[MLX5_ST_SZ_DW(query_hca_vport_context_out)] = {};
	u32 query[MLX5_ST_SZ_DW(query_hca_vport_context_in)] = {};
	void *vport = MLX5_ADDR_OF(query_hca_vport_context_out, reply, hca_vport_context);

	/* Without the capability, some firmware reports one plane on a plain port. */
	if (!MLX5_GET(mlxr_hca_cap_2, mdev->caps.hca[MLX5_CAP_GENERAL_2]->cur, multiplane))
		return false;
	MLX5_SET(query_hca_vport_context_in, query, opcode, MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT);
	return !mlx5_cmd_exec_inout(mdev, query_hca_vport_context, query, reply) &&
	       MLX5_GET(mlxr_vport, vport, num_port_plane);
}

const char *mlxr_unsupported(struct mlx5_core_dev *mdev)
{
	bool is_roce = port_kind(mdev) == MLXR_PORT_ROCE;

	/* It has no bus mastering of its own, so nothing could stop its DMA. */
	if (mdev->coredev_type == MLX5_COREDEV_SF)
		return "it is a subfunction";
	if (is_roce && !mlx5_get_roce_state(mdev))
		return "RoCE is off (devlink parameter enable_roce)";
	if (is_roce && (MLX5_CAP_ROCE(mdev, l3_type) & BOTH_IP_VERSIONS) != BOTH_IP_VERSIONS)
		return "its RoCE lacks IPv4 or IPv6";
	if (port_kind(mdev) == MLXR_PORT_VIRTUAL && has_planes(mdev))
		return "its port has several planes";
	if (mlx5_lag_is_active(mdev) && !mlx5_lag_is_roce(mdev))
		return "its bond serves virtual functions";
	if (mlx5_core_is_mp_master(mdev) || MLX5_CAP_GEN(mdev, num_ports) != 1)
		return "it serves more than one port";
	if (MLX5_CAP_GEN(mdev, umr_modify_entity_size_disabled))
		return "its firmware lacks fast registration";
	return NULL;
}

static u8 umr_fence(struct mlx5_core_dev *mdev)
{
	static const u8 modes[] = {
		[MLX5_CAP_UMR_FENCE_STRONG] = MLX5_FENCE_MODE_STRONG_ORDERING,
		[MLX5_CAP_UMR_FENCE_SMALL] = MLX5_FENCE_MODE_INITIATOR_SMALL,
		[MLX5_CAP_UMR_FENCE_NONE] = MLX5_FENCE_MODE_NONE,
	};
	u32 cap = MLX5_CAP_GEN(mdev, umr_fence);

	return modes[cap < ARRAY_SIZE(modes) ? cap : MLX5_CAP_UMR_FENCE_STRONG];
}

static void read_atomics(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	if (!MLX5_CAP_GEN(mdev, atomic) ||
	    (MLX5_CAP_ATOMIC(mdev, atomic_operations) & BASIC_ATOMICS) != BASIC_ATOMICS)
		return;

	caps->atomic_mode = MLX5_ATOMIC_MODE_IB_COMP;
	caps->wq.umr_atomics = !MLX5_CAP_GEN(mdev, umr_modify_atomic_disabled);
	/* Verbs promise results in the host's byte order. */
	caps->wq.atomics = MLX5_CAP_ATOMIC(mdev, atomic_req_8B_endianness_mode) &&
			   MLX5_CAP_ATOMIC(mdev, atomic_size_qp) &
			   MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES;
	caps->wq.masked_atomics = caps->wq.atomics &&
		(MLX5_CAP_ATOMIC(mdev, atomic_operations) & MASKED_ATOMICS) == MASKED_ATOMICS;
	if (caps->wq.masked_atomics)
		caps->atomic_mode = MLX5_ATOMIC_MODE_8B;
}

static void read_dc(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	if (!MLX5_CAP_GEN(mdev, dct))
		return;
	caps->max_dc_reads_out = BIT(MLX5_CAP_GEN(mdev, log_max_ra_req_dc));
	if (MLX5_CAP_ATOMIC(mdev, atomic_size_dc) & MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES)
		caps->dc_atomic_mode = caps->atomic_mode;
	else if (caps->atomic_mode)
		caps->dc_atomic_mode = MLX5_ATOMIC_MODE_IB_COMP;
}

static void read_compression(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	caps->cqe_compression[0] = MLX5_CAP_GEN(mdev, cqe_compression);
	caps->cqe_compression[1] = MLX5_CAP_GEN(mdev, cqe_compression_128);
	caps->compressed_formats = MLX5_IB_CQE_RES_FORMAT_HASH | MLX5_IB_CQE_RES_FORMAT_CSUM;
	if (MLX5_CAP_GEN(mdev, mini_cqe_resp_stride_index))
		caps->compressed_formats |= MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX;
}

static int read_dump_fill_key(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	u32 reply[MLX5_ST_SZ_DW(query_special_contexts_out)] = {};
	u32 query[MLX5_ST_SZ_DW(query_special_contexts_in)] = {};
	int err;

	if (!MLX5_CAP_GEN(mdev, dump_fill_mkey))
		return 0;
	MLX5_SET(query_special_contexts_in, query, opcode, MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS);
	err = mlx5_cmd_exec_inout(mdev, query_special_contexts, query, reply);
	caps->dump_fill_key = MLX5_GET(query_special_contexts_out, reply, dump_fill_mkey);
	return err;
}

/* A card that has both clocks would choose the real-time one by default. */
static u8 timestamp_format(u32 capability)
{
	return capability == MLX5_TIMESTAMP_FORMAT_CAP_REAL_TIME ?
		       MLX5_TIMESTAMP_FORMAT_DEFAULT :
		       MLX5_TIMESTAMP_FORMAT_FREE_RUNNING;
}

static void read_bond(struct mlx5_core_dev *mdev, struct mlxr_bond_caps *bond)
{
	u8 ports = MLX5_CAP_GEN(mdev, num_lag_ports);
	bool takes_turns;

	bond->is_bond = mlx5_lag_is_roce(mdev);
	if (bond->is_bond)
		/* Where a QP's own port would override the card's hash, the hash is better. */
		takes_turns = !mlx5_lag_mode_is_hash(mdev) ||
			      !MLX5_CAP_PORT_SELECTION(mdev, port_select_flow_table_bypass);
	else
		/* A virtual function cannot know whether its parent has a bond. */
		takes_turns = !mlx5_lag_is_lacp_owner(mdev) && ports > 1 &&
			      MLX5_CAP_GEN(mdev, lag_tx_port_affinity);
	bond->tx_ports = takes_turns ? ports : 0;
	bond->late_tx_port = takes_turns && MLX5_CAP_GEN(mdev, init2_lag_tx_port_affinity);
	bond->strict_tis = !takes_turns && mlx5_lag_is_lacp_owner(mdev);
}

static void read_roce(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	caps->gid_entries = min(MLX5_CAP_ROCE(mdev, roce_address_table_size), GID_ENTRIES_LIMIT);
	caps->min_udp_port = MLX5_CAP_ROCE(mdev, r_roce_min_src_udp_port);
	caps->timestamp_format = timestamp_format(MLX5_CAP_ROCE(mdev, qp_ts_format));
	caps->roce_v1 = MLX5_CAP_ROCE(mdev, roce_version) & MLX5_ROCE_VERSION_1_CAP;
	caps->roce_v2 = MLX5_CAP_ROCE(mdev, roce_version) & MLX5_ROCE_VERSION_2_CAP;
	read_bond(mdev, &caps->bond);
	caps->qp1_aliases = caps->bond.is_bond && caps->bond.tx_ports &&
			    MLX5_CAP_GEN(mdev, set_deth_sqpn);
}

/* The port itself tells the rest. */
static void read_infiniband(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	caps->timestamp_format = timestamp_format(MLX5_CAP_GEN(mdev, sq_ts_format));
	caps->qp1_aliases = MLX5_CAP_GEN(mdev, set_deth_sqpn);
	caps->enhanced_ipoib = MLX5_CAP_GEN(mdev, ipoib_enhanced_offloads);
}

static void read_ethernet(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	if (mlxr_is_infiniband(caps) || !MLX5_CAP_GEN(mdev, eth_net_offloads) ||
	    !MLX5_CAP_GEN(mdev, log_max_transport_domain) || !caps->user_indexes)
		return;
	/* A raw QP would hear only one port of a bond that can have no demux table. */
	if (caps->bond.is_bond && !mlx5_get_flow_namespace(mdev, MLX5_FLOW_NAMESPACE_LAG))
		return;

	caps->raw_packets = true;
	caps->raw_checksums = MLX5_CAP_ETH(mdev, csum_cap);
	caps->multi_packet_sends = MLX5_CAP_ETH(mdev, multi_pkt_send_wqe);
	caps->vlan_stripping = MLX5_CAP_ETH(mdev, vlan_cap);
	caps->max_tso = MLX5_CAP_ETH(mdev, max_lso_cap) ? BIT(MLX5_CAP_ETH(mdev, max_lso_cap)) : 0;
	caps->max_eth_entries = BIT(MLX5_CAP_GEN(mdev, log_max_wq_sz));
	caps->max_hash_queues = BIT(MLX5_CAP_GEN(mdev, log_max_rqt_size));
	caps->eth_timestamp_formats[0] = timestamp_format(MLX5_CAP_GEN(mdev, rq_ts_format));
	caps->eth_timestamp_formats[1] = timestamp_format(MLX5_CAP_GEN(mdev, sq_ts_format));
	if (!mlx5_get_flow_namespace(mdev, MLX5_FLOW_NAMESPACE_BYPASS))
		return;
	caps->max_flows = BIT(min(MLX5_CAP_FLOWTABLE_NIC_RX(mdev, log_max_ft_size), 31U));
	caps->sniffing = MLX5_CAP_FLOWTABLE(mdev, allow_sniffer_and_nic_rx_shared_tir);
}

static void read_pacing(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	const struct mlx5_rl_table *table = &mdev->priv.rl_table;
	const void *qos = mdev->caps.hca[MLX5_CAP_QOS]->cur;

	if (!mlx5_rl_is_supported(mdev))
		return;
	caps->pacing = (struct mlxr_pacing_caps){
		.types = caps->raw_packets << IB_QPT_RAW_PACKET |
			 MLX5_GET(mlxr_qos_cap, qos, packet_pacing_req_ud) << IB_QPT_UD |
			 MLX5_GET(mlxr_qos_cap, qos, packet_pacing_req_uc) << IB_QPT_UC,
		.min_rate = max(table->min_rate, 1U),
		.max_rate = table->max_rate,
		.table_entries = table->max_size,
		.burst_sizes = MLX5_CAP_QOS(mdev, packet_pacing_burst_bound),
		.packet_sizes = MLX5_CAP_QOS(mdev, packet_pacing_typical_size),
	};
}

static u32 odp_support(u32 word)
{
	return bitrev32(word) & GENMASK(ilog2(IB_ODP_SUPPORT_SRQ_RECV), 0);
}

/* An MR's list is one DMA mapping, and a bounce buffer is small. */
static u32 max_list_entries(struct mlx5_core_dev *mdev)
{
	u64 mappable = dma_max_mapping_size(&mdev->pdev->dev) / sizeof(struct mlx5_klm);
	u64 offered = BIT_ULL(MLX5_CAP_GEN(mdev, log_max_klm_list_size));

	return min_t(u64, min(offered, mappable), LIST_ENTRIES_LIMIT);
}

static void read_odp(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	const void *page = mdev->caps.hca[MLX5_CAP_ODP]->cur, *scheme;

	if (!IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) || !MLX5_CAP_GEN(mdev, pg) ||
	    !caps->long_list_offsets)
		return;
	/* Only bounce buffers limit a mapping's size. The card would work on stale copies. */
	if (dma_max_mapping_size(&mdev->pdev->dev) != SIZE_MAX) {
		dev_info(mdev->device, "no on-demand paging, as DMA may use bounce buffers\n");
		return;
	}
	caps->memory_faults = MLX5_GET(mlxr_odp_cap, page, mem_page_fault);
	caps->max_key_depth = MLX5_CAP_GEN(mdev, max_indirection);
	scheme = page + caps->memory_faults * MLX5_ST_SZ_BYTES(mlxr_odp_scheme_cap);
	caps->odp = (struct ib_odp_caps){ IB_ODP_SUPPORT, {
		.rc_odp_caps = odp_support(MLX5_GET(mlxr_odp_scheme_cap, scheme, rc_odp_caps)),
		.uc_odp_caps = odp_support(MLX5_GET(mlxr_odp_scheme_cap, scheme, uc_odp_caps)),
		.ud_odp_caps = odp_support(MLX5_GET(mlxr_odp_scheme_cap, scheme, ud_odp_caps)),
		.xrc_odp_caps = odp_support(MLX5_GET(mlxr_odp_scheme_cap, scheme, xrc_odp_caps)),
	} };
	if (MLX5_CAP_GEN(mdev, fixed_buffer_size) && MLX5_CAP_GEN(mdev, null_mkey) &&
	    !MLX5_CAP_GEN(mdev, umr_indirect_mkey_disabled))
		caps->odp.general_caps |= IB_ODP_SUPPORT_IMPLICIT;
}

int mlxr_caps_read(struct mlx5_core_dev *mdev, struct mlxr_caps *caps)
{
	int err;

	*caps = (struct mlxr_caps){
		.port_kind = port_kind(mdev),
		.wq.max_entries = BIT(MLX5_CAP_GEN(mdev, log_max_qp_sz)),
		.wq.max_srq_entries = BIT(MLX5_CAP_GEN(mdev, log_max_srq_sz)),
		.wq.max_send_wqe_bytes = MLX5_CAP_GEN(mdev, max_wqe_sz_sq),
		.wq.max_receive_wqe_bytes = MLX5_CAP_GEN(mdev, max_wqe_sz_rq),
		.wq.umr_fence = umr_fence(mdev),
		.wq.signatures = MLX5_CAP_GEN(mdev, sho) && READ_ONCE(t10_pi),
		.max_cq_entries = BIT(MLX5_CAP_GEN(mdev, log_max_cq_sz)),
		.max_list_entries = max_list_entries(mdev),
		.log_max_message = MLX5_CAP_GEN(mdev, log_max_msg),
		.max_reads_out = BIT(MLX5_CAP_GEN(mdev, log_max_ra_req_qp)),
		.max_reads_in = BIT(MLX5_CAP_GEN(mdev, log_max_ra_res_qp)),
		.uars_per_page = MLX5_CAP_GEN(mdev, uar_4k) ? PAGE_SIZE / MLX5_ADAPTER_PAGE_SIZE :
							      1,
		.static_rates = MLX5_CAP_GEN(mdev, stat_rate_support),
		.key_lists = MLX5_CAP_GEN(mdev, imaicl),
		.relaxed_reads = mlxr_offers_relaxed_reads(mdev),
		.relaxed_writes = MLX5_CAP_GEN(mdev, relaxed_ordering_write),
		.address_translation = MLX5_CAP_GEN(mdev, ats),
		.cq_moderation = MLX5_CAP_GEN(mdev, cq_moderation),
		.cq_resize = MLX5_CAP_GEN(mdev, cq_resize),
		.cq_overrun = MLX5_CAP_GEN(mdev, cq_oi),
		.cqe_padding = MLX5_CAP_GEN(mdev, cqe_128_always),
		.scatter_to_cqe = MLX5_CAP_GEN(mdev, sctr_data_cqe),
		.long_list_offsets = MLX5_CAP_GEN(mdev, umr_extended_translation_offset),
		.datagram_offloads = MLX5_CAP_GEN(mdev, ipoib_basic_offloads) &&
				     MLX5_CAP_GEN(mdev, max_wqe_sz_sq) >= MLXR_LSO_MIN_WQE_BYTES,
		.blocks_loopback = MLX5_CAP_GEN(mdev, block_lb_mc),
		.go_back_n =
			MLX5_GET(mlxr_hca_cap, mdev->caps.hca[MLX5_CAP_GENERAL]->cur, go_back_n),
		.path_migration = MLX5_CAP_GEN(mdev, apm),
		.user_indexes = MLX5_CAP_GEN(mdev, cqe_version) == 1,
		.xrc = MLX5_CAP_GEN(mdev, xrc),
		.user_contexts = MLX5_CAP_GEN(mdev, log_max_uctx),
		.ece = MLX5_CAP_GEN(mdev, ece_support),
		.movable_counters = MLX5_CAP_GEN(mdev, rts2rts_qp_counters_set_id),
	};
	if (mlxr_is_infiniband(caps))
		read_infiniband(mdev, caps);
	else
		read_roce(mdev, caps);
	read_atomics(mdev, caps);
	read_dc(mdev, caps);
	read_compression(mdev, caps);
	read_ethernet(mdev, caps);
	read_pacing(mdev, caps);
	read_odp(mdev, caps);
	caps->timestamps = !(caps->timestamp_format | caps->eth_timestamp_formats[0] |
			     caps->eth_timestamp_formats[1]);
	if (MLX5_CAP_GEN(mdev, device_memory) && MLX5_CAP_DEV_MEM(mdev, memic))
		caps->max_device_memory = MLX5_CAP_DEV_MEM(mdev, max_memic_size);
	err = read_dump_fill_key(mdev, caps);
	if (err)
		return err;
	return mlxr_query_terminator(mdev, &caps->wq.terminator_key);
}
