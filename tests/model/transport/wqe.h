/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A send WQE, parsed by its opcode and its QP's type alone. */
#ifndef MODEL_TRANSPORT_WQE_H
#define MODEL_TRANSPORT_WQE_H

#include "transport/completion.h"
#include "transport/sgl.h"

enum verb {
	VERB_NOP,
	VERB_SEND,
	VERB_WRITE,
	VERB_READ,
	VERB_COMPARE_SWAP,
	VERB_FETCH_ADD,
	VERB_UMR,
	VERB_SET_PSV,
};

enum fence {
	FENCE_NONE,
	FENCE_SMALL,
	FENCE_READS,
	FENCE_STRONG,
	FENCE_SMALL_AND_READS,
};

/* What the last word of the control segment holds. */
enum extra {
	EXTRA_NONE,
	EXTRA_IMMEDIATE,
	EXTRA_INVALIDATE,
};

struct operation {
	const char *name;
	enum verb verb;
	enum service services;
	enum extra extra;
	/* For a masked atomic, its bit in the capabilities. */
	u8 masked;
};

struct wqe {
	struct qp *qp;
	u16 counter;
	u16 blocks;
	u32 size;
	u64 fetched_at;
	enum outcome outcome;

	/* Set by wqe_parse(). */
	const struct operation *operation;
	const struct mlx5_wqe_av *av;
	struct mlx5_wqe_av whole_av;
	const struct mlx5_wqe_raddr_seg *remote;
	const u8 *operands;
	u32 remote_srq;
	const struct mlx5_wqe_eth_seg *ethernet;
	const u8 *header;
	u32 header_length;
	struct sgl sgl;

	u64 sent;
	/* The WQE has started, but its effect on memory or on a key is held back. */
	bool held;
	u8 *response;

	TAILQ_ENTRY(wqe) link;
	union {
		struct mlx5_wqe_ctrl_seg control;
		u8 bytes[WQE_MAX_BYTES];
	};
};

#define ATOMIC_BYTES 8
/* Each data segment is a frame. */
#define OPCODE_MULTI_PACKET 0x29

const char *opcode_name(u8 opcode);
u8 wqe_opcode(const struct wqe *wqe);
enum fence wqe_fence(const struct wqe *wqe);
bool wqe_is_signalled(const struct wqe *wqe);
bool verb_has_response(enum verb verb);
struct culprit wqe_culprit(const struct wqe *wqe);
enum outcome wqe_parse(struct wqe *wqe);

#endif
