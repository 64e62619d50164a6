/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fields that older kernels' headers lack, in the form that MLX5_GET() and MLX5_SET() take. */
#ifndef MLXR_IFC_H
#define MLXR_IFC_H

#include <linux/bits.h>
#include <linux/types.h>

struct mlx5_ifc_mlxr_hca_cap_bits {
	u8 before[0xb9];
	u8 go_back_n[0x1];
	u8 after[0x6];
};

struct mlx5_ifc_mlxr_hca_cap_2_bits {
	u8 before[0xd8];
	u8 multiplane[0x1];
	u8 after[0x7];
};

struct mlx5_ifc_mlxr_qpc_bits {
	u8 before[0x56];
	u8 retry_mode[0x2];
	u8 between[0x358];
	u8 rate_index[0x10];
};

#define MLXR_RETRY_GO_BACK_N 1
#define MLXR_OPTPAR_RATE_INDEX BIT(22)

struct mlx5_ifc_mlxr_vport_bits {
	u8 before[0x108];
	u8 planes[0x8];
	u8 after[0x10];
};

struct mlx5_ifc_mlxr_qos_cap_bits {
	u8 before[0x22];
	u8 paces_ud[0x1];
	u8 paces_uc[0x1];
	u8 after[0x1c];
};

struct mlx5_ifc_mlxr_q_counters_bits {
	u8 before[0x380];
	u8 req_rnr_retries_exceeded[0x20];
};

/* In MODIFY_SQ's list of changed fields. */
#define MLXR_MODIFY_SQ_RATE_INDEX BIT(0)

/* A transport's word has a bit for each operation, from the top down in the order of verbs. */
struct mlx5_ifc_mlxr_paging_scheme_bits {
	u8 before[0x80];
	u8 rc[0x20];
	u8 uc[0x20];
	u8 ud[0x20];
	u8 xrc[0x20];
	u8 after[0x100];
};

struct mlx5_ifc_mlxr_paging_cap_bits {
	struct mlx5_ifc_mlxr_paging_scheme_bits schemes[2];
	u8 between[0x200];
	u8 memory_scheme[0x1];
	u8 after[0x1f];
};

/* The three kinds of page fault event. */
struct mlx5_ifc_mlxr_wqe_fault_bits {
	u8 done[0x20];
	u8 gap_1[0x10];
	u8 counter[0x10];
	u8 gap_2[0x10];
	u8 packet_length[0x10];
	u8 gap_3[0x8];
	u8 token[0x18];
	u8 gap_4[0x45];
	u8 type[0x3];
	u8 queue[0x18];
};

struct mlx5_ifc_mlxr_rdma_fault_bits {
	u8 done[0x20];
	u8 key[0x20];
	u8 gap_1[0x10];
	u8 packet_length[0x10];
	u8 length[0x20];
	u8 address[0x40];
	u8 gap_2[0x5];
	u8 type[0x3];
	u8 token[0x18];
};

#define MLXR_PFAULT_SUBTYPE_MEMORY 2

/* Its sizes are in pages of 4 KiB. */
struct mlx5_ifc_mlxr_memory_fault_bits {
	u8 ends_group[0x1];
	u8 gap_1[0xf];
	u8 pages_after[0x10];
	u8 pages_before[0x10];
	u8 token_high[0x10];
	u8 token[0x20];
	u8 pages[0x14];
	u8 gap_2[0xc];
	u8 key[0x20];
	u8 address[0x40];
};

/* The subject is a transport fault's type above its queue, or a memory fault's `token_high`. */
struct mlx5_ifc_mlxr_resume_in_bits {
	u8 opcode[0x10];
	u8 gap[0x30];
	u8 error[0x1];
	u8 subject[0x1f];
	u8 token[0x20];
};

#endif
