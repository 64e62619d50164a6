/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Work queue layouts that the kernel's mlx5 headers lack. */
#ifndef MLXR_WQE_H
#define MLXR_WQE_H

#include <linux/bitfield.h>
#include <linux/mlx5/qp.h>

/* The size field has six bits, so the last unit of the 16th block is out of reach. */
#define MLXR_WQE_MAX_BYTES	(MLX5_WQE_CTRL_DS_MASK * MLX5_SEND_WQE_DS)

/* A byte count of zero means 2 GiB, and the top bit means inline data. */
#define MLXR_SGE_MAX_BYTES	(MLX5_INLINE_SEG - 1)

/* The card copies translations in these units, from a list with this alignment. */
#define MLXR_LIST_UNIT		64
#define MLXR_LIST_ALIGN		2048
#define MLXR_OCTOWORD		16

/* The opcode modifier of a masked atomic on eight bytes. */
#define MLXR_EXTENDED_8_BYTES	(9 << 24)

/* In a UD WQE: the gap before the Ethernet segment, and where its inline headers start. */
#define MLXR_ETHERNET_PAD	16
#define MLXR_ETHERNET_HEADER_AT	14

/* The qpn field of a key that any QP may use. */
#define MLXR_MKEY_ANY_QP	0xffffff
#define MLXR_MKEY_TAG		GENMASK(7, 0)

#define MLXR_QPN_MASK		GENMASK(23, 0)

/* mlx5_av.grh_gid_fl, stat_rate_sl and tclass */
#define MLXR_AV_HAS_GRH		BIT(30)
#define MLXR_AV_GID_INDEX	GENMASK(27, 20)
#define MLXR_AV_FLOW_LABEL	GENMASK(19, 0)
#define MLXR_AV_RATE		GENMASK(7, 4)
#define MLXR_AV_PRIORITY	GENMASK(3, 1)
#define MLXR_AV_SERVICE_LEVEL	GENMASK(3, 0)
#define MLXR_AV_ECN_CAPABLE	BIT(1)

/* mlx5_cqe64.flags_rqpn */
#define MLXR_CQE_GRH		GENMASK(29, 28)
#define MLXR_CQE_ROCE_HEADER	GENMASK(25, 24)
#define MLXR_CQE_SERVICE_LEVEL	GENMASK(27, 24)

/* In a vector's fl_mlid, and a CQE's ml_path: the low bits of the port's own LID. */
#define MLXR_PATH_BITS		GENMASK(6, 0)

/* With a remote abort: a shared receive has met a page fault, and wants posting again. */
#define MLXR_VENDOR_RECEIVE_RETURNED 0x93

/* The sequence number two steps from the first, which no card takes for an arm. */
#define MLXR_CQ_RECORD_UNARMED	(2 << 28)

#endif
