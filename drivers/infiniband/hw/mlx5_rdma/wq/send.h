/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The send queue, and the building of its WQEs. The caller serialises posts. Completions may
 * run beside them.
 */
#ifndef MLXR_WQ_SEND_H
#define MLXR_WQ_SEND_H

#include "wq/ring.h"
#include "wq/size.h"
#include "wq/umr.h"

/* What a completion needs to know of a WQE. It is kept at the index of the first block. */
struct mlxr_send_slot {
	u64 wr_id;
	/* The count of requests, this one included, so a completion retires all before it. */
	u32 posted;
	enum ib_wc_opcode opcode;
};

/* The opcode in the slot of a WQE that is not the last of its request. */
#define MLXR_WC_PART		((enum ib_wc_opcode)(IB_WC_RECV - 1))

/* The segments between control and data. */
enum mlxr_shape {
	MLXR_SHAPE_SEND,
	MLXR_SHAPE_RDMA,
	MLXR_SHAPE_DATAGRAM,
	MLXR_SHAPE_ATOMIC,
	MLXR_SHAPE_REGISTER,
	MLXR_SHAPE_INVALIDATE,
	MLXR_SHAPE_INTEGRITY,
	MLXR_SHAPE_NOP,
	MLXR_SHAPES
};

enum mlxr_extra {
	MLXR_EXTRA_NONE,
	MLXR_EXTRA_IMMEDIATE,
	MLXR_EXTRA_KEY,
};

struct mlxr_operation {
	u8 opcode;
	u8 wc_opcode;
	u8 shape;
	/* What ends the control segment. */
	u8 extra;
};

#define MLXR_OPERATIONS		(IB_WR_REG_MR_INTEGRITY + 1)
extern const struct mlxr_operation mlxr_operations[MLXR_OPERATIONS];

/* The control segment's flags, by these send flags and by MLXR_AFTER_UMR. */
#define MLXR_CONTROL_SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED)
#define MLXR_AFTER_UMR		(MLXR_CONTROL_SEND_FLAGS + 1)
extern const u8 mlxr_control_flags[2 * MLXR_AFTER_UMR];

struct mlxr_sq {
	struct mlxr_ring ring;
	struct mlxr_send_slot *slots;
	u32 qpn;
	u32 max_wr;
	u32 posted;
	u32 retired;
	/* The next block. */
	u16 head;
	/* The opcodes that may take the short lane, as bits. */
	u16 short_lane;
	/* Added to the send flags of the next request, and of those after it in the chain. */
	u8 next_flags;
	u8 chain_flags;
	/* What those two are when no UMR is near: IB_SEND_SIGNALED or nothing. */
	u8 base_flags;

	u8 umr_fence;
	/* The opcodes that the QP's type and the card allow, as bits. */
	u64 opcodes;
	enum ib_qp_type type;
	enum ib_qp_state state;
	u32 max_sge;
	u32 max_inline;
	struct mlxr_umr_setup umr;
	/* A WQE that would cross an edge is built here, and then copied. */
	void *bounce;
	/* The failure of part of a request, which the poller keeps until the last part flushes. */
	struct {
		enum ib_wc_status status;
		u32 vendor_err;
	} held_error;
	struct mlxr_refusal refusal;
};

/* The caller sets `ring`, `slots`, `bounce`, `qpn` and `umr.local_dma_lkey`. */
void mlxr_sq_init(struct mlxr_sq *sq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size, const struct ib_qp_init_attr *init);
void mlxr_sq_set_state(struct mlxr_sq *sq, enum ib_qp_state state);

/*
 * Builds any request and returns its last control segment in the ring. After an error nothing has
 * changed but `refusal`, whose `what` is NULL when the queue is merely full.
 */
struct mlx5_wqe_ctrl_seg *mlxr_sq_build(struct mlxr_sq *sq, const struct ib_send_wr *wr);

static __always_inline bool mlxr_sq_is_full(const struct mlxr_sq *sq)
{
	/* Pairs with mlxr_sq_retire(), so that a slot is read before it is filled again. */
	return sq->posted - smp_load_acquire(&sq->retired) >= sq->max_wr;
}

static __always_inline u8 mlxr_sq_flags(const struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	return mlxr_control_flags[(wr->send_flags & MLXR_CONTROL_SEND_FLAGS) | sq->next_flags];
}

static __always_inline __be32 mlxr_extra_of(const struct mlxr_operation *op,
					    const struct ib_send_wr *wr)
{
	if (likely(op->extra == MLXR_EXTRA_NONE))
		return 0;
	return op->extra == MLXR_EXTRA_KEY ? cpu_to_be32(wr->ex.invalidate_rkey) : wr->ex.imm_data;
}

static __always_inline void mlxr_sq_commit(struct mlxr_sq *sq, const struct mlxr_operation *op,
					   const struct ib_send_wr *wr, u32 blocks)
{
	sq->slots[sq->head & sq->ring.mask] = (struct mlxr_send_slot){
		.wr_id = wr->wr_id,
		.posted = ++sq->posted,
		.opcode = op->wc_opcode,
	};
	sq->head += blocks;
	sq->next_flags = sq->chain_flags;
}

/* Call after the last request of a chain that built any. */
static __always_inline void mlxr_sq_end_chain(struct mlxr_sq *sq)
{
	sq->chain_flags = sq->base_flags;
}

static __always_inline bool mlxr_sge_is_plain(const struct ib_sge *sge)
{
	return (s32)sge->length > 0;
}

/* A SEND, WRITE or READ with one or two SGEs fits one block, so it cannot meet an edge. */
static __always_inline bool mlxr_sq_takes_short_lane(const struct mlxr_sq *sq,
						     const struct ib_send_wr *wr)
{
	u32 last = wr->num_sge - 1U;

	return (u32)wr->opcode < BITS_PER_TYPE(sq->short_lane) &&
	       sq->short_lane >> wr->opcode & 1 && !(wr->send_flags & IB_SEND_INLINE) &&
	       last < 2 && mlxr_sge_is_plain(wr->sg_list) &&
	       mlxr_sge_is_plain(wr->sg_list + last) && !mlxr_sq_is_full(sq);
}

static __always_inline struct mlx5_wqe_ctrl_seg *mlxr_sq_build_short(struct mlxr_sq *sq,
								     const struct ib_send_wr *wr)
{
	const struct mlxr_operation *op = &mlxr_operations[wr->opcode];
	struct mlx5_wqe_ctrl_seg *control =
		mlxr_ring_byte(&sq->ring, (sq->head & sq->ring.mask) * MLX5_SEND_WQE_BB);
	u32 units = 1 + wr->num_sge;
	void *seg = control + 1;

	if (op->shape == MLXR_SHAPE_RDMA) {
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
		units++;
	}
	seg = mlxr_write_sge(seg, wr->sg_list);
	if (wr->num_sge == 2)
		mlxr_write_sge(seg, wr->sg_list + 1);
	mlxr_write_control(control, sq->head, op->opcode, sq->qpn, units, mlxr_sq_flags(sq, wr),
			   mlxr_extra_of(op, wr));
	mlxr_sq_commit(sq, op, wr, 1);
	return control;
}

/* Completes the WQE that starts at @counter, and retires it with all before it. */
static __always_inline void mlxr_sq_retire(struct mlxr_sq *sq, u16 counter, struct ib_wc *wc)
{
	const struct mlxr_send_slot *slot = &sq->slots[counter & sq->ring.mask];

	wc->wr_id = slot->wr_id;
	wc->opcode = slot->opcode;
	/* Pairs with mlxr_sq_is_full(), and spares posting the CQ's lock. */
	smp_store_release(&sq->retired, slot->posted);
}

/*
 * The same for a WQE whose error is in @wc. A request completes once, with its first error, so
 * this returns false while more of its WQEs are to come.
 */
bool mlxr_sq_retire_error(struct mlxr_sq *sq, u16 counter, struct ib_wc *wc);

#endif
