/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kinds of firmware object, and the shape that each one's create command is made from. */
#ifndef MLXR_FW_KINDS_H
#define MLXR_FW_KINDS_H

#include "fw/device.h"

/**
 * struct mlxr_kind_info - a row of the table of kinds
 * @name: for the log
 * @verb: what the log blames for a refused create, or NULL when the caller logs it
 * @create: the opcode that makes one
 * @destroy: the opcode that destroys one
 * @in_bytes: the size of the create command, without its list
 * @encode: fills that command in. The pages of the object's memory follow by themselves.
 * @list_bytes: the size of its list, if it has one
 * @send_create: for a command that is not sent as a PD's is. It sets the number.
 * @send_destroy: the same for the first try at a destroy
 */
struct mlxr_kind_info {
	const char *name;
	const char *verb;
	u16 create;
	u16 destroy;
	u16 in_bytes;
	void (*encode)(void *in, const struct mlxr_caps *caps, const struct mlxr_object *object,
		       const void *shape);
	size_t (*list_bytes)(const struct mlxr_object *object, const void *shape);
	int (*send_create)(struct mlxr_dev *dev, struct mlxr_object *object, void *in, int length);
	int (*send_destroy)(struct mlxr_dev *dev, struct mlxr_object *object);
};

extern const struct mlxr_kind_info mlxr_kinds[MLXR_KINDS];

struct mlxr_mkey_shape {
	u8 access_mode;
	u8 page_shift;
	u8 tag;
	int access;
	u64 iova;
	u64 length;
	/* The room for its list, in 16-byte words. */
	u32 octowords;
	bool covers_all;
	bool is_free;
	/* Free and in the driver's PD, where no process can enable its unloaded list. */
	bool is_parked;
	bool is_relaxed;
	bool is_translated;
	bool has_signature;
	bool allows_remote_invalidation;
};

struct mlxr_cq_shape {
	u32 entries;
	u32 entry_bytes;
	int eqn;
	u32 uar_page;
	bool ignore_overrun;
	/* The card writes all of a wide entry, even when half would do. */
	bool padded;
	/* One of MLX5_IB_CQE_RES_FORMAT_*, or zero for no compression. */
	u8 compressed_format;
};

/* The receive queue comes first in the memory, and the send queue follows it. */
struct mlxr_qp_shape {
	struct mlxr_wq_size rq;
	struct mlxr_wq_size sq;
	u32 uar_page;
	u32 user_index;
	u32 create_flags;
	u32 ece;
	u8 service_type;
	/* MLX5_QPC_CS_*: whether short messages, and short responses, may arrive in the CQE. */
	u8 cs_res, cs_req;
	bool has_srq;
	/* It may name physical memory, so only the kernel posts on it. */
	bool is_privileged;
};

/* Of a DCT. Verbs give these over three calls. */
struct mlxr_dct_shape {
	u64 key;
	u32 user_index;
	u32 ece;
	int access;
	struct ib_global_route route;
	u16 pkey_index;
	u8 port, mtu, min_rnr_timer, priority, cs_res;
};

/* A range of the BAR, within which firmware places a piece of device memory. */
struct mlxr_memic_shape {
	u64 start;
	u32 room, bytes;
	/* In units of 64 bytes. */
	u8 log_alignment;
};

/* A UCTX's shape is its u32 of rights, and a umem's a bool: whether the card translates. */

/* A UD QP whose packets come from QP1. */
#define MLXR_QP_CREATE_AS_QP1 IB_QP_CREATE_RESERVED_START

/* Of an RMP, an XRC SRQ, an RQ and an SQ. An RQT's shape is its ib_rwq_ind_table_init_attr. */
struct mlxr_wq_shape {
	struct mlxr_wq_size size;
	u32 user_index;
	u32 uar_page;
	bool strips_vlan;
};

struct mlxr_tis_shape {
	/* Zero names no port. */
	u8 tx_port;
};

struct mlxr_tir_shape {
	u8 self_lb_block;
	/* The rest is of a TIR that hashes over an RQT. */
	const u8 *hash_key;
	u32 selected_fields;
	u8 l3_prot_type, l4_prot_type;
};

/* Where in the BAR firmware has placed it. */
static inline u64 mlxr_memic_address(const struct mlxr_object *memic)
{
	return MLX5_GET64(dealloc_memic_in, memic->memory->destroy_command, memic_start_addr);
}

void mlxr_encode_cq_ring(void *cqc, const struct mlxr_memory *memory,
			 const struct mlxr_cq_shape *shape);
/* Starts the command of a QP's transition, with the fields that each one repeats. */
void mlxr_encode_qp_move(void *in, u16 opcode, const struct mlxr_object *qp,
			 const struct mlxr_qp_shape *shape);

#endif
