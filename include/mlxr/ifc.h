/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Fields that older kernels' headers lack, under the names that newer ones give them, in the form
 * that MLX5_GET() and MLX5_SET() take.
 */
#ifndef MLXR_IFC_H
#define MLXR_IFC_H

#include <linux/bitfield.h>
#include <linux/types.h>

/* nic_interface, in the initial segment's cmdq_addr_l_sz. */
#define MLXR_NIC_INTERFACE GENMASK(10, 8)

struct mlx5_ifc_mlxr_hca_cap_bits {
	u8 reserved_at_0[0xb9];
	u8 go_back_n[0x1];
	u8 reserved_at_ba[0x6];
};

struct mlx5_ifc_mlxr_hca_cap_2_bits {
	u8 reserved_at_0[0xd8];
	u8 multiplane[0x1];
	u8 reserved_at_d9[0x7];
};

struct mlx5_ifc_mlxr_qpc_bits {
	u8 reserved_at_0[0x56];
	u8 retry_mode[0x2];
	u8 reserved_at_58[0x358];
	u8 packet_pacing_rate_limit_index[0x10];
};

#define MLXR_RETRY_GO_BACK_N 1
#define MLXR_OPTPAR_RATE_INDEX BIT(22)

/* `pcie_tph` is the three fields of a key's processing hints. */
struct mlx5_ifc_mlxr_mkc_bits {
	u8 reserved_at_0[0x1e5];
	u8 pcie_tph[0xb];
	u8 reserved_at_1f0[0x10];
};

struct mlx5_ifc_mlxr_flow_counters_in_bits {
	u8 reserved_at_0[0x73];
	u8 flow_counter_bulk_log_size[0x5];
	u8 flow_counter_bulk[0x8];
};

struct mlx5_ifc_mlxr_vport_bits {
	u8 reserved_at_0[0x108];
	u8 num_port_plane[0x8];
	u8 reserved_at_110[0x10];
};

struct mlx5_ifc_mlxr_qos_cap_bits {
	u8 reserved_at_0[0x22];
	u8 packet_pacing_req_ud[0x1];
	u8 packet_pacing_req_uc[0x1];
	u8 reserved_at_24[0x1c];
};

struct mlx5_ifc_mlxr_roce_cap_bits {
	u8 reserved_at_0[0x7];
	u8 roce_cc_general[0x1];
	u8 reserved_at_8[0x18];
};

struct mlx5_ifc_mlxr_cong_general_bits {
	u8 reserved_at_0[0x90];
	u8 rtt_resp_dscp_valid[0x1];
	u8 reserved_at_91[0x9];
	u8 rtt_resp_dscp[0x6];
};

struct mlx5_ifc_mlxr_q_counters_bits {
	u8 reserved_at_0[0x380];
	u8 req_rnr_retries_exceeded[0x20];
};

/* In MODIFY_SQ's list of changed fields. */
#define MLXR_MODIFY_SQ_RATE_INDEX BIT(0)

/* A transport's word has a bit for each operation, from the top down in the order of verbs. */
struct mlx5_ifc_mlxr_odp_scheme_cap_bits {
	u8 reserved_at_0[0x80];
	u8 rc_odp_caps[0x20];
	u8 uc_odp_caps[0x20];
	u8 ud_odp_caps[0x20];
	u8 xrc_odp_caps[0x20];
	u8 reserved_at_100[0x100];
};

/* It starts with the two schemes: that of the transport, and that of memory. */
struct mlx5_ifc_mlxr_odp_cap_bits {
	u8 reserved_at_0[0x600];
	u8 mem_page_fault[0x1];
	u8 reserved_at_601[0x1f];
};

/* The three kinds of struct mlx5_eqe_page_fault. */
struct mlx5_ifc_mlxr_wqe_fault_bits {
	u8 bytes_committed[0x20];
	u8 reserved_at_20[0x10];
	u8 wqe_index[0x10];
	u8 reserved_at_40[0x10];
	u8 packet_length[0x10];
	u8 reserved_at_60[0x8];
	u8 token[0x18];
	u8 reserved_at_80[0x45];
	u8 page_fault_type[0x3];
	u8 wq_number[0x18];
};

struct mlx5_ifc_mlxr_rdma_fault_bits {
	u8 bytes_committed[0x20];
	u8 r_key[0x20];
	u8 reserved_at_40[0x10];
	u8 packet_length[0x10];
	u8 rdma_op_len[0x20];
	u8 rdma_va[0x40];
	u8 reserved_at_c0[0x5];
	u8 page_fault_type[0x3];
	u8 token[0x18];
};

#define MLXR_PFAULT_SUBTYPE_MEMORY 2

/* Its sizes are in pages of 4 KiB. The first bit of the kernel's `flags` ends a group. */
struct mlx5_ifc_mlxr_memory_fault_bits {
	u8 last[0x1];
	u8 reserved_at_1[0xf];
	u8 post_demand_fault_pages[0x10];
	u8 pre_demand_fault_pages[0x10];
	u8 token47_32[0x10];
	u8 token31_0[0x20];
	u8 demand_fault_pages[0x14];
	u8 reserved_at_74[0xc];
	u8 mkey[0x20];
	u8 va[0x40];
};

/* `page_fault_info` is page_fault_type above wq_number, or a memory fault's token47_32. */
struct mlx5_ifc_mlxr_resume_in_bits {
	u8 opcode[0x10];
	u8 reserved_at_10[0x30];
	u8 error[0x1];
	u8 page_fault_info[0x1f];
	u8 fault_token[0x20];
};

#endif
