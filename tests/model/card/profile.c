// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/profile.h"
#include "card/setting.h"

#define EVERY_OPERATION 0xfc000000
/* Those of QPs, SRQs, CQs and DCTs, and the port's changes. */
#define OBJECT_EVENTS 0x301b00be
#define DEVICE_EVENTS BIT(9)

/* The features that the model has, with the limits that a ConnectX-6 Dx reports. */
static const struct setting roce[] = {
	GENERAL(num_ports, 1),
	GENERAL(port_type, MLX5_CAP_PORT_TYPE_ETH),
	GENERAL(log_pg_sz, PAGE_SHIFT),
	GENERAL(uar_sz, 4),
	GENERAL(bf, 1),
	GENERAL(log_bf_reg_size, 9),
	GENERAL(device_frequency_khz, 1000000),
	GENERAL(device_frequency_mhz, 1000),
	GENERAL(log_max_pd, 23),
	GENERAL(log_max_xrcd, 24),
	GENERAL(force_teardown, 1),

	GENERAL(max_qp_cnt, 127),
	GENERAL(vport_counters, 1),
	GENERAL(out_of_seq_cnt, 1),
	GENERAL(retransmission_q_counters, 1),
	GENERAL(enhanced_error_q_counters, 1),
	GENERAL(rts2rts_qp_counters_set_id, 1),
	GENERAL(roce_accl, 1),
	GENERAL(cc_query_allowed, 1),
	GENERAL(cc_modify_allowed, 1),
	ROCE(roce_cc_general, 1),
	GENERAL(pcam_reg, 1),

	GENERAL(log_max_eq, 7),
	GENERAL(log_max_eq_sz, 22),
	GENERAL(log_max_cq, 24),
	GENERAL(log_max_cq_sz, 22),
	GENERAL(cqe_version, 1),
	GENERAL(cq_oi, 1),
	GENERAL(cqe_128_always, 1),
	GENERAL(cq_resize, 1),
	GENERAL(cq_moderation, 1),
	GENERAL(sctr_data_cqe, 1),
	GENERAL(cqe_compression, 1),
	GENERAL(cqe_compression_128, 1),
	GENERAL(cqe_compression_max_num, 64),
	GENERAL(mini_cqe_resp_stride_index, 1),

	GENERAL(log_max_uctx, 15),
	GENERAL(log_max_umem, 20),
	GENERAL(uctx_cap, MLX5_UCTX_CAP_RAW_TX | MLX5_UCTX_CAP_INTERNAL_DEV_RES),
	GENERAL(event_cap, 1),
	EVENTS(user_affiliated_events[0], OBJECT_EVENTS),
	EVENTS(user_unaffiliated_events[0], DEVICE_EVENTS),
	GENERAL(ece_support, 1),
	GENERAL(dump_fill_mkey, 1),
	GENERAL(debug, 1),
	DEBUG(resource_dump, 1),

	GENERAL(dct, 1),
	GENERAL(lag_dct, 1),
	GENERAL(log_max_ra_req_dc, 4),
	GENERAL(log_max_ra_res_dc, 4),
	GENERAL(max_wqe_sz_sq_dc, 256),
	GENERAL(compact_address_vector, 1),

	GENERAL(device_memory, 1),
	MEMORY(memic, 1),
	MEMORY(log_min_memic_alloc_size, 6),
	MEMORY(log_max_memic_addr_alignment, 6),
	MEMORY(memic_bar_start_addr, MEMIC_AT),
	MEMORY(memic_bar_size, MEMIC_BYTES),
	MEMORY(max_memic_size, MEMIC_BYTES / 2),

	GENERAL(rc, 1),
	GENERAL(uc, 1),
	GENERAL(ud, 1),
	GENERAL(xrc, 1),
	GENERAL(log_max_qp, 17),
	GENERAL(log_max_qp_sz, 15),
	GENERAL(log_max_srq, 23),
	GENERAL(log_max_rmp, 23),
	GENERAL(log_max_srq_sz, 15),
	GENERAL(max_wqe_sz_sq, 1024),
	GENERAL(max_wqe_sz_rq, 512),
	GENERAL(log_max_msg, 30),
	GENERAL(log_max_ra_req_qp, 4),
	GENERAL(log_max_ra_res_qp, 4),
	GENERAL(max_sgl_for_optimized_performance, 3),
	GENERAL(local_ca_ack_delay, 16),
	GENERAL(stat_rate_support, 1),
	GENERAL(qkv, 1),
	GENERAL(pkv, 1),
	GENERAL(ipoib_basic_offloads, 1),
	GENERAL(block_lb_mc, 1),
	GENERAL(log_max_mcg, 21),
	GENERAL(max_qp_mcg, 240),

	GENERAL(log_max_mkey, 24),
	GENERAL(log_max_mrw_sz, 64),
	GENERAL(log_max_klm_list_size, 16),
	GENERAL(max_indirection, 4),
	GENERAL(imaicl, 1),
	GENERAL(sho, 1),
	GENERAL(log_max_bsf_list_size, 16),
	GENERAL(umr_fence, MLX5_CAP_UMR_FENCE_SMALL),
	GENERAL(umr_extended_translation_offset, 1),
	GENERAL(relaxed_ordering_write, 1),
	GENERAL(relaxed_ordering_read_pci_enabled, 1),

	GENERAL(atomic, 1),
	ATOMIC(supported_atomic_req_8B_endianness_mode_1, 1),
	ATOMIC(atomic_operations, ATOMIC_COMPARE_SWAP | ATOMIC_FETCH_ADD |
				  ATOMIC_MASKED_COMPARE_SWAP | ATOMIC_MASKED_FETCH_ADD),
	ATOMIC(atomic_size_qp, MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES),
	ATOMIC(atomic_size_dc, MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES),

	GENERAL(pg, 1),
	GENERAL(null_mkey, 1),
	GENERAL(fixed_buffer_size, 1),
	PAGING(transport_page_fault_scheme_cap.rc_odp_caps, EVERY_OPERATION),
	PAGING(transport_page_fault_scheme_cap.xrc_odp_caps, EVERY_OPERATION),
	PAGING(transport_page_fault_scheme_cap.dc_odp_caps, EVERY_OPERATION),
	PAGING(transport_page_fault_scheme_cap.ud_odp_caps.send, 1),

	GENERAL(qos, 1),
	QOS(packet_pacing, 1),
	QOS(packet_pacing_burst_bound, 1),
	QOS(packet_pacing_typical_size, 1),
	QOS(packet_pacing_uid, 1),
	QOS(packet_pacing_min_rate, 1),
	QOS(packet_pacing_max_rate, 100000000),
	QOS(packet_pacing_rate_table_size, RATE_ENTRIES),
	/* Only newer cards have these two. */
	QOS(packet_pacing_req_ud, 1),
	QOS(packet_pacing_req_uc, 1),

	GENERAL(roce, 1),
	ROCE(l3_type, 7),
	ROCE(roce_version, BIT(ROCE_V1) | BIT(ROCE_V2)),
	ROCE(sw_r_roce_src_udp_port, 1),
	ROCE(r_roce_dest_udp_port, 4791),
	ROCE(r_roce_min_src_udp_port, 49152),
	ROCE(r_roce_max_src_udp_port, 65535),
	ROCE(roce_address_table_size, GID_ENTRIES - 1),

	/* The port's state and GIDs come from the netdev, and these are what mlx5e needs. */
	GENERAL(eth_net_offloads, 1),
	GENERAL(nic_flow_table, 1),
	GENERAL(log_max_transport_domain, 16),
	GENERAL(log_max_sq, 16),
	GENERAL(log_max_rq, 16),
	GENERAL(log_max_wq_sz, 15),
	GENERAL(log_max_tir, 16),
	GENERAL(log_max_tis, 23),
	GENERAL(log_max_rqt, 20),
	GENERAL(log_max_rqt_size, 11),
	GENERAL(log_max_vlan_list, 12),
	GENERAL(log_max_current_uc_list, 7),
	GENERAL(log_max_current_mc_list, 14),
	ETHERNET(csum_cap, 1),
	ETHERNET(vlan_cap, 1),
	ETHERNET(max_lso_cap, 18),
	ETHERNET(rss_ind_tbl_cap, 11),
	ETHERNET(self_lb_en_modifiable, 1),
	ETHERNET(multi_pkt_send_wqe, 1),
	ETHERNET(enhanced_multi_pkt_send_wqe, 1),
	RX_TABLE(ft_support, 1),
	RX_TABLE(log_max_ft_size, 16),
	RX_TABLE(max_ft_level, 64),

	/* With these, mlx5_core chains tables before and after the netdev's. */
	RX_TABLE(flow_modify_en, 1),
	RX_TABLE(modify_root, 1),
	RX_TABLE(identified_miss_table_mode, 1),
	RX_TABLE(flow_table_modify, 1),
	STEERING(nic_rx_multi_path_tirs, 1),
	STEERING(allow_sniffer_and_nic_rx_shared_tir, 1),
	STEERING(flow_table_properties_nic_receive_sniffer.ft_support, 1),
	STEERING(flow_table_properties_nic_transmit_sniffer.ft_support, 1),
	GENERAL(disable_local_lb_uc, 1),
	GENERAL(disable_local_lb_mc, 1),
	{}
};

/* The other side of each capability that changes what a driver must write. */
static const struct setting minimal[] = {
	GENERAL(umr_fence, MLX5_CAP_UMR_FENCE_STRONG),
	GENERAL(umr_modify_atomic_disabled, 1),
	GENERAL(umr_extended_translation_offset, 0),
	GENERAL(relaxed_ordering_write, 0),
	GENERAL(relaxed_ordering_read_pci_enabled, 0),
	GENERAL(cqe_version, 0),
	GENERAL(cqe_128_always, 0),
	GENERAL(sho, 0),
	GENERAL(pg, 0),
	QOS(packet_pacing, 0),
	QOS(packet_pacing_req_ud, 0),
	QOS(packet_pacing_req_uc, 0),
	GENERAL(ipoib_basic_offloads, 0),
	ATOMIC(atomic_operations, ATOMIC_COMPARE_SWAP | ATOMIC_FETCH_ADD),
	GENERAL(max_sgl_for_optimized_performance, 0),
	GENERAL(enhanced_error_q_counters, 0),
	GENERAL(rts2rts_qp_counters_set_id, 0),
	GENERAL(cc_query_allowed, 0),
	GENERAL(pcam_reg, 0),
	GENERAL(cqe_compression, 0),
	GENERAL(cqe_compression_128, 0),
	GENERAL(log_max_uctx, 0),
	GENERAL(event_cap, 0),
	GENERAL(ece_support, 0),
	GENERAL(dump_fill_mkey, 0),
	GENERAL(debug, 0),
	GENERAL(dct, 0),
	GENERAL(device_memory, 0),
	QOS(packet_pacing_uid, 0),
	ETHERNET(multi_pkt_send_wqe, 0),
	ETHERNET(enhanced_multi_pkt_send_wqe, 0),
	{}
};

/* Each function of a card with two ports. */
static const struct setting dual_port[] = {
	GENERAL(vport_group_manager, 1),
	GENERAL(lag_master, 1),
	GENERAL(num_lag_ports, BOND_PORTS),
	GENERAL(lag_tx_port_affinity, 1),
	GENERAL(init2_lag_tx_port_affinity, 1),
	GENERAL(set_deth_sqpn, 1),
	/* With fewer levels, mlx5_core leaves out the demux table's namespace. */
	RX_TABLE(max_ft_level, 255),

	/* With a switch to manage, mlx5_core ends a bond before it unloads either function. */
	GENERAL(eswitch_manager, 1),
	GENERAL(log_max_l2_table, 16),
	SWITCH(nic_vport_node_guid_modify, 1),
	SWITCH_TABLE(log_max_ft_size, 16),
	{}
};

static const struct setting hashing[] = {
	GENERAL(port_selection_cap, 1),
	SELECTION(port_select_flow_table, 1),
	SELECTION(port_select_flow_table_bypass, 1),
	SELECTION_TABLE(ft_support, 1),
	SELECTION_TABLE(log_max_ft_size, 16),
	SELECTION_TABLE(max_ft_level, 64),
	{}
};

static const struct setting under_a_bond[] = {
	GENERAL(num_lag_ports, BOND_PORTS),
	GENERAL(lag_tx_port_affinity, 1),
	GENERAL(init2_lag_tx_port_affinity, 1),
	GENERAL(cc_modify_allowed, 0),
	{}
};

static const struct setting parent[] = {
	GENERAL(vport_group_manager, 1),
	{}
};

/* With these, every capability that the driver reads is as a real one reports it. */
static const struct setting connectx_6_dx[] = {
	GENERAL(apm, 1),
	GENERAL(ib_virt, 1),
	GENERAL(set_deth_sqpn, 1),
	GENERAL(ipoib_basic_offloads, 0),
	GENERAL(relaxed_ordering_read, 1),
	GENERAL(log_max_rq, 23),
	GENERAL(log_max_sq, 23),
	GENERAL(hca_cap_2, 1),
	GENERAL_2(max_reformat_insert_size, 128),
	QOS(packet_pacing_req_ud, 0),
	QOS(packet_pacing_req_uc, 0),
	{}
};

/*
 * Each is another value than `roce` has, which real cards report or mlx5_ib provides for. Only
 * `minimal` has umr_modify_atomic_disabled, with which the mlx5_ib of Linux 7.3 fails.
 */
static const struct setting variations[] = {
	GENERAL(log_max_qp, 18),
	GENERAL(log_max_pd, 24),
	GENERAL(log_max_rq, 23),
	GENERAL(device_frequency_khz, 156250),
	GENERAL(apm, 1),
	GENERAL(ib_virt, 1),
	GENERAL(sho, 0),
	GENERAL(pg, 0),
	GENERAL(ipoib_basic_offloads, 0),
	GENERAL(cqe_128_always, 0),
	GENERAL(umr_fence, MLX5_CAP_UMR_FENCE_STRONG),
	GENERAL(umr_fence, MLX5_CAP_UMR_FENCE_NONE),
	GENERAL(umr_indirect_mkey_disabled, 1),
	GENERAL(relaxed_ordering_write, 0),
	GENERAL(relaxed_ordering_read, 1),
	GENERAL(relaxed_ordering_read_pci_enabled, 0),
	GENERAL(max_sgl_for_optimized_performance, 0),
	GENERAL(enhanced_error_q_counters, 0),
	GENERAL(roce_accl, 0),
	GENERAL(cc_query_allowed, 0),
	ROCE(qp_ts_format, MLX5_TIMESTAMP_FORMAT_CAP_FREE_RUNNING_AND_REAL_TIME),
	ATOMIC(atomic_operations, ATOMIC_COMPARE_SWAP | ATOMIC_FETCH_ADD),
	PAGING(transport_page_fault_scheme_cap.rc_odp_caps.atomic, 0),
	PAGING(transport_page_fault_scheme_cap.rc_odp_caps.srq_receive, 0),
	PAGING(transport_page_fault_scheme_cap.xrc_odp_caps, 0),
	QOS(packet_pacing, 0),
	QOS(packet_pacing_burst_bound, 0),
	QOS(packet_pacing_req_ud, 0),
	QOS(packet_pacing_req_uc, 0),
	GENERAL(event_cap, 0),
	GENERAL(ece_support, 0),
	GENERAL(dump_fill_mkey, 0),
	GENERAL(cqe_compression_128, 0),
	GENERAL(mini_cqe_resp_stride_index, 0),
	GENERAL(device_memory, 0),
	{}
};

static const struct setting no_pacing[] = {
	QOS(packet_pacing_req_ud, 0),
	QOS(packet_pacing_req_uc, 0),
	{}
};

/* A test can set these too, by name. */
static const struct setting oddities[] = {
	GENERAL(umr_modify_entity_size_disabled, 0),
	GENERAL_2(multiplane, 0),
	GENERAL(affiliate_nic_vport_criteria, 0),
	{ "switch_tables", CAP_SWITCH_TABLE,
	  FIELD(flow_table_eswitch_cap, flow_table_properties_nic_esw_fdb.ft_support) },
	{ "max_ft_level", CAP_FLOW_TABLE,
	  FIELD(flow_table_nic_cap, flow_table_properties_nic_receive.max_ft_level) },
	{}
};

static const struct setting memory_faults[] = {
	PAGING(mem_page_fault, 1),
	PAGING(memory_page_fault_scheme_cap.page_prefetch, 1),
	PAGING(memory_page_fault_scheme_cap.rc_odp_caps, EVERY_OPERATION),
	PAGING(memory_page_fault_scheme_cap.xrc_odp_caps, EVERY_OPERATION),
	PAGING(memory_page_fault_scheme_cap.dc_odp_caps, EVERY_OPERATION),
	PAGING(memory_page_fault_scheme_cap.ud_odp_caps.send, 1),
	{}
};

static const struct setting infiniband[] = {
	GENERAL(port_type, MLX5_CAP_PORT_TYPE_IB),
	GENERAL(roce, 0),
	GENERAL(eth_net_offloads, 0),
	GENERAL(nic_flow_table, 0),
	GENERAL(disable_local_lb_uc, 0),
	GENERAL(disable_local_lb_mc, 0),
	GENERAL(set_deth_sqpn, 1),
	GENERAL(stat_rate_support, 0xffff),
	{}
};

static const struct setting virtual_port[] = {
	GENERAL(ib_virt, 1),
	GENERAL(ipoib_enhanced_offloads, 1),
	IPOIB(csum_cap, 1),
	IPOIB(max_lso_cap, 18),
	{}
};

static const struct {
	const char *name;
	const char *summary;
	const struct setting *changes[3];
	bool is_virtual;
} profiles[] = {
	{ "roce", "a RoCE card with every feature of the model" },
	{ "roce-minimal", "a RoCE card with strong UMR fences and few optional features",
	  { minimal } },
	{ "roce-memory-faults", "the same as roce, with the newer page fault scheme too",
	  { memory_faults } },
	{ "roce-hashing", "the same as roce, but a bond hashes each packet", { hashing } },
	{ "roce-vf", "roce, as a virtual function under a bond", { under_a_bond }, true },
	{ "connectx-6-dx", "roce, with no more than the real card has",
	  { connectx_6_dx, dual_port } },
	{ "ib", "an InfiniBand card with a virtual port and enhanced IPoIB",
	  { infiniband, virtual_port } },
	{ "ib-basic", "an InfiniBand card with neither", { infiniband } },
	{ "ib-parent", "the same as ib, with virtual functions to set up",
	  { infiniband, virtual_port, parent } },
	{ "ib-guest", "the same as ib, on a port that another function manages",
	  { infiniband, virtual_port }, true },
};

static void apply(struct card *card, const struct setting *setting)
{
	for (; setting && setting->field.bits; setting++)
		field_set(card->max_caps[setting->page], setting->field, setting->value);
}

bool profile_apply(struct card *card, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
		if (strcmp(profiles[i].name, name))
			continue;
		memset(card->max_caps, 0, sizeof(card->max_caps));
		apply(card, roce);
		for (size_t n = 0; n < ARRAY_SIZE(profiles[i].changes); n++)
			apply(card, profiles[i].changes[n]);
		if (card->sibling)
			apply(card, dual_port);
		SET(cmd_hca_cap, card->max_caps[CAP_GENERAL], vhca_id, card->index);
		card->is_virtual = profiles[i].is_virtual;
		card->is_guest = card->is_virtual && is_infiniband(card);
		return true;
	}
	return false;
}

void profile_vary(struct card *card, u32 seed)
{
	for (const struct setting *setting = variations; setting->name; setting++)
		if (rand_r(&seed) % 3 == 0)
			field_set(card->max_caps[setting->page], setting->field, setting->value);
	/* A card that paces nothing has no more to say of that. */
	if (!GET(qos_cap, card->max_caps[CAP_QOS], packet_pacing))
		apply(card, no_pacing);
}

static const struct setting *const named[] = {
	roce, connectx_6_dx, variations, oddities, dual_port, hashing,
};

bool profile_set(struct card *card, const char *name, u32 value)
{
	for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
		for (const struct setting *setting = named[i]; setting->name; setting++) {
			if (strcmp(setting->name, name))
				continue;
			field_set(card->max_caps[setting->page], setting->field, value);
			return true;
		}
	}
	return false;
}

void profile_describe(const struct card *card, FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		for (const struct setting *setting = named[i]; setting->name; setting++)
			fprintf(out, "%s %llu\n", setting->name,
				field_get(card->max_caps[setting->page], setting->field));
}

void profiles_list(FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
		fprintf(out, "%-20s %s\n", profiles[i].name, profiles[i].summary);
}
