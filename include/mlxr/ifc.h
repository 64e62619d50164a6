/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fields that older kernels' mlx5_ifc.h lacks, in the form that MLX5_GET() and MLX5_SET() take. */
#ifndef MLXR_IFC_H
#define MLXR_IFC_H

#include <linux/bits.h>
#include <linux/types.h>

struct mlx5_ifc_mlxr_hca_cap_bits {
	u8 before[0xb9];
	u8 go_back_n[0x1];
	u8 after[0x6];
};

struct mlx5_ifc_mlxr_qpc_bits {
	u8 before[0x56];
	u8 retry_mode[0x2];
	u8 between[0x358];
	u8 rate_index[0x10];
};

#define MLXR_RETRY_GO_BACK_N 1
#define MLXR_OPTPAR_RATE_INDEX BIT(22)

struct mlx5_ifc_mlxr_qos_cap_bits {
	u8 before[0x22];
	u8 paces_ud[0x1];
	u8 paces_uc[0x1];
	u8 after[0x1c];
};

/* In MODIFY_SQ's list of changed fields. */
#define MLXR_MODIFY_SQ_RATE_INDEX BIT(0)

#endif
