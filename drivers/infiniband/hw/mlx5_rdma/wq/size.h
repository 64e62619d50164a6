/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From the queue that a consumer asks for to the ring that holds it. */
#ifndef MLXR_WQ_SIZE_H
#define MLXR_WQ_SIZE_H

#include <rdma/ib_verbs.h>

#include "wq/refusal.h"

/* What the card's work queues can do. */
struct mlxr_wq_caps {
	u32 max_entries;
	u32 max_srq_entries;
	u32 max_send_wqe_bytes;
	u32 max_receive_wqe_bytes;
	u32 terminator_key;
	/* The fence of a registration, as MLX5_FENCE_MODE_*. */
	u8 umr_fence;
	bool atomics;
	bool masked_atomics;
	bool signatures;
	/* Whether a registration can change a key's atomic right. */
	bool umr_atomics;
};

struct mlxr_wq_size {
	u32 entries;
	u32 log_stride;
	/* What the consumer is granted, in any mix. */
	u32 max_wr;
	u32 max_sge;
	u32 max_inline;
	/* In a send queue, the room for one request, which may be several WQEs. */
	u32 request_bytes;
};

/* Room for IPoIB's own header, and for those of IP and TCP with all their options. */
#define MLXR_LSO_MAX_HEADER 146
/* A WQE of 512 bytes cannot hold that header and the 18 SGEs of a packet. */
#define MLXR_LSO_MIN_WQE_BYTES 528

static inline u32 mlxr_wq_bytes(const struct mlxr_wq_size *size)
{
	return size->entries << size->log_stride;
}

/* Limits that hold for every QP type, in the kernel and in a process, each by itself. */
u32 mlxr_max_send_wr(const struct mlxr_wq_caps *caps);
u32 mlxr_max_send_sge(const struct mlxr_wq_caps *caps);
u32 mlxr_max_receive_sge(const struct mlxr_wq_caps *caps);

int mlxr_size_sq(const struct mlxr_wq_caps *caps, const struct ib_qp_init_attr *init,
		 struct mlxr_wq_size *size, struct mlxr_refusal *why);
int mlxr_size_rq(const struct mlxr_wq_caps *caps, const struct ib_qp_cap *wanted,
		 struct mlxr_wq_size *size, struct mlxr_refusal *why);
int mlxr_size_srq(const struct mlxr_wq_caps *caps, const struct ib_srq_attr *wanted,
		  struct mlxr_wq_size *size, struct mlxr_refusal *why);

/* The verbs have one type for both ends of DC. Only a DCI is a QP to the card. */
#define MLXR_QPT_DCI IB_QPT_DRIVER

/* QP0 and QP1. */
static inline bool mlxr_is_management(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static inline bool mlxr_is_datagram(enum ib_qp_type type)
{
	return type == IB_QPT_UD || mlxr_is_management(type);
}

#endif
