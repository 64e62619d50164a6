/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The send queue, and the building of its WQEs. The caller serialises posts. Completions may
 * run beside them.
 */
#ifndef MLXR_WQ_SEND_H
#define MLXR_WQ_SEND_H

#include "wq/registration.h"
#include "wq/ring.h"
#include "wq/size.h"

/* What a completion needs to know of a WQE. It is kept at the index of the first block. */
struct mlxr_send_slot {
	u64 wr_id;
	/* The count of requests, this one included, so a completion retires all before it. */
	u32 posted;
	u16 blocks;
	u16 opcode;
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

#define MLXR_OPERATION(wr, wqe, wc, shape, extra) \
	[IB_WR_##wr] = { MLX5_OPCODE_##wqe, IB_WC_##wc, MLXR_SHAPE_##shape, MLXR_EXTRA_##extra }

/* It stands here so that a constant opcode costs no look-up. */
static const struct mlxr_operation mlxr_operations[] = {
	MLXR_OPERATION(SEND, SEND, SEND, SEND, NONE),
	MLXR_OPERATION(SEND_WITH_IMM, SEND_IMM, SEND, SEND, IMMEDIATE),
	MLXR_OPERATION(SEND_WITH_INV, SEND_INVAL, SEND, SEND, KEY),
	MLXR_OPERATION(RDMA_WRITE, RDMA_WRITE, RDMA_WRITE, RDMA, NONE),
	MLXR_OPERATION(RDMA_WRITE_WITH_IMM, RDMA_WRITE_IMM, RDMA_WRITE, RDMA, IMMEDIATE),
	MLXR_OPERATION(RDMA_READ, RDMA_READ, RDMA_READ, RDMA, NONE),
	MLXR_OPERATION(ATOMIC_CMP_AND_SWP, ATOMIC_CS, COMP_SWAP, ATOMIC, NONE),
	MLXR_OPERATION(ATOMIC_FETCH_AND_ADD, ATOMIC_FA, FETCH_ADD, ATOMIC, NONE),
	MLXR_OPERATION(MASKED_ATOMIC_CMP_AND_SWP, ATOMIC_MASKED_CS, MASKED_COMP_SWAP, ATOMIC, NONE),
	MLXR_OPERATION(MASKED_ATOMIC_FETCH_AND_ADD, ATOMIC_MASKED_FA, MASKED_FETCH_ADD, ATOMIC,
		       NONE),
	MLXR_OPERATION(LSO, LSO, LSO, DATAGRAM, NONE),
	MLXR_OPERATION(REG_MR_INTEGRITY, UMR, REG_MR, INTEGRITY, NONE),
	MLXR_OPERATION(REG_MR, UMR, REG_MR, REGISTER, NONE),
	MLXR_OPERATION(LOCAL_INV, UMR, LOCAL_INV, INVALIDATE, KEY),
};

#define MLXR_CONTROL_SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED)

struct mlxr_sq {
	/* The caller's. It comes first, so that a post needs one pointer for both. */
	spinlock_t lock;
	u32 posted;
	/*
	 * Contiguous blocks from `head` on, no more of them than the queue has room for requests.
	 * A request takes at least one, so a post within the span cannot overfill the queue.
	 */
	struct mlxr_span span;
	/* The span's end while the short lane is open, and otherwise NULL. */
	void *short_end;
	struct mlxr_send_slot *slot;
	/* The newest WQE, in the ring. */
	struct mlx5_wqe_ctrl_seg *last;
	__be32 qpn;
	/* The next block. */
	u16 head;
	u8 umr_fence;
	/* The card will run nothing more. */
	bool is_dead;
	/*
	 * Tables from send flags to a control segment's: for the next request, and for those after
	 * it in the chain. Each is one of the other two, of which the second follows a UMR.
	 */
	const __be32 *next_flags, *chain_flags;
	const __be32 *plain_flags, *fenced_flags;
	/* The opcodes that the QP's type and the card allow, as bits, and those its state does. */
	u64 opcodes, open_opcodes;
	struct mlxr_umr_setup umr;
	enum ib_qp_type type;
	enum ib_qp_state state;
	u32 max_wr;
	u32 max_sge;
	u32 max_inline;
	/* A WQE that would cross an edge is built here, and then copied. */
	void *bounce;

	/* The poller, which may run on another CPU, uses only what follows. */
	struct mlxr_ring ring ____cacheline_aligned_in_smp;
	struct mlxr_send_slot *slots;
	u32 retired;
	/* The oldest block that is not retired. */
	u16 tail;
	/* The failure of part of a request, which the poller keeps until the last part flushes. */
	struct {
		enum ib_wc_status status;
		u32 vendor_err;
	} held_error;
	struct mlxr_refusal refusal;
};

/* The caller sets `ring`, `slots`, `bounce` and `umr.local_dma_lkey`. */
void mlxr_sq_init(struct mlxr_sq *sq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size, const struct ib_qp_init_attr *init);
void mlxr_sq_set_state(struct mlxr_sq *sq, enum ib_qp_state state);
void mlxr_sq_die(struct mlxr_sq *sq);

/*
 * Builds any request. After an error no WQE and no counter has changed, and `refusal` says why.
 * Its `what` is NULL when the queue is merely full, or dead.
 */
int mlxr_sq_build(struct mlxr_sq *sq, const struct ib_send_wr *wr);

static inline void mlxr_sq_set_number(struct mlxr_sq *sq, u32 qpn)
{
	sq->qpn = mlxr_control_qpn(qpn);
}

static __always_inline __be32 mlxr_sq_flags(const struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	return sq->next_flags[wr->send_flags & MLXR_CONTROL_SEND_FLAGS];
}

static __always_inline __be32 mlxr_extra_of(const struct mlxr_operation *op,
					    const struct ib_send_wr *wr)
{
	if (likely(op->extra == MLXR_EXTRA_NONE))
		return 0;
	return op->extra == MLXR_EXTRA_KEY ? cpu_to_be32(wr->ex.invalidate_rkey) : wr->ex.imm_data;
}

/* What a WQE's control segment and slot say. @opcode has its modifier in the top byte. */
struct mlxr_ending {
	u32 opcode;
	__be32 flags;
	__be32 extra;
	u8 wc_opcode;
};

static __always_inline struct mlxr_ending mlxr_ending_of(const struct mlxr_sq *sq,
							 const struct mlxr_operation *op,
							 const struct ib_send_wr *wr)
{
	return (struct mlxr_ending){ op->opcode, mlxr_sq_flags(sq, wr), mlxr_extra_of(op, wr),
				     op->wc_opcode };
}

/* Adds the control segment to the WQE at the start of the span, and takes it into the queue. */
static __always_inline void mlxr_sq_commit(struct mlxr_sq *sq, void *wqe, u32 bytes, u64 wr_id,
					   struct mlxr_ending ending)
{
	u32 blocks = DIV_ROUND_UP(bytes, MLX5_SEND_WQE_BB);
	struct mlxr_send_slot *slot = sq->slot;

	mlxr_write_control(wqe, sq->head, ending.opcode, sq->qpn, bytes / MLX5_SEND_WQE_DS,
			   ending.flags, ending.extra);
	sq->last = wqe;
	sq->span.next = wqe + blocks * MLX5_SEND_WQE_BB;
	sq->slot = slot + blocks;
	sq->head += blocks;
	sq->next_flags = sq->chain_flags;
	sq->posted += ending.wc_opcode != MLXR_WC_PART;
	slot->posted = sq->posted;
	slot->wr_id = wr_id;
	slot->blocks = blocks;
	slot->opcode = ending.wc_opcode;
}

/* Call after the last request of a chain that built any. */
static __always_inline void mlxr_sq_end_chain(struct mlxr_sq *sq)
{
	sq->chain_flags = sq->plain_flags;
}

/* These two call memcpy(), so they would cost every other post some registers. */
void mlxr_sq_add_inline_send(struct mlxr_sq *sq, const struct ib_send_wr *wr, u32 bytes);
void mlxr_sq_add_inline_write(struct mlxr_sq *sq, const struct ib_send_wr *wr, u32 bytes);

static __always_inline bool mlxr_sq_build_inline(struct mlxr_sq *sq, const struct ib_send_wr *wr,
						 const struct mlxr_operation *op)
{
	u32 length = wr->sg_list->length, bytes;

	if (unlikely(!length || length > sq->max_inline))
		return false;
	bytes = (1 + (op->shape == MLXR_SHAPE_RDMA)) * MLX5_SEND_WQE_DS + mlxr_inline_bytes(length);
	if (unlikely(sq->span.next + bytes > sq->short_end))
		return false;
	if (op->opcode == MLX5_OPCODE_SEND)
		mlxr_sq_add_inline_send(sq, wr, bytes);
	else if (op->opcode == MLX5_OPCODE_RDMA_WRITE)
		mlxr_sq_add_inline_write(sq, wr, bytes);
	else
		return false;
	return true;
}

static __always_inline bool mlxr_sq_build_block(struct mlxr_sq *sq, const struct ib_send_wr *wr,
						const struct mlxr_operation *op, u32 sges)
{
	struct mlx5_wqe_ctrl_seg *control = sq->span.next;
	const struct ib_sge *sge = wr->sg_list;
	u32 units = 1 + (op->shape == MLXR_SHAPE_RDMA) + sges;
	void *seg = control + 1;

	if (unlikely(wr->send_flags & IB_SEND_INLINE))
		return sges == 1 && mlxr_sq_build_inline(sq, wr, op);
	if (unlikely((void *)control >= sq->short_end || !mlxr_sge_is_plain(sge) ||
		     !mlxr_sge_is_plain(sge + sges - 1)))
		return false;

	if (op->shape == MLXR_SHAPE_RDMA)
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	seg = mlxr_write_sge(seg, sge);
	if (sges == 2)
		mlxr_write_sge(seg, sge + 1);
	mlxr_sq_commit(sq, control, units * MLX5_SEND_WQE_DS, wr->wr_id,
		       mlxr_ending_of(sq, op, wr));
	return true;
}

static __always_inline bool mlxr_sq_build_by_opcode(struct mlxr_sq *sq,
						    const struct ib_send_wr *wr, u32 sges)
{
	if (wr->opcode == IB_WR_SEND)
		return mlxr_sq_build_block(sq, wr, &mlxr_operations[IB_WR_SEND], sges);
	if (wr->opcode == IB_WR_RDMA_WRITE)
		return mlxr_sq_build_block(sq, wr, &mlxr_operations[IB_WR_RDMA_WRITE], sges);
	if (wr->opcode == IB_WR_RDMA_READ)
		return mlxr_sq_build_block(sq, wr, &mlxr_operations[IB_WR_RDMA_READ], sges);
	if (wr->opcode == IB_WR_SEND_WITH_INV)
		return mlxr_sq_build_block(sq, wr, &mlxr_operations[IB_WR_SEND_WITH_INV], sges);
	return false;
}

/*
 * The short lane: what storage consumers post most fits one block, or is one inline SGE.
 * Returns false, with nothing changed, for a request that needs mlxr_sq_build().
 */
static __always_inline bool mlxr_sq_build_short(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	if (likely(wr->num_sge == 1))
		return mlxr_sq_build_by_opcode(sq, wr, 1);
	return wr->num_sge == 2 && mlxr_sq_build_by_opcode(sq, wr, 2);
}

/* Completes the WQE that starts at @counter, and retires it with all before it. */
static __always_inline void mlxr_sq_retire(struct mlxr_sq *sq, u32 counter, struct ib_wc *wc)
{
	const struct mlxr_send_slot *slot = &sq->slots[counter & sq->ring.mask];

	wc->wr_id = slot->wr_id;
	wc->opcode = slot->opcode;
	sq->tail = counter + slot->blocks;
	/* Pairs with open_sq_span(), and spares posting the CQ's lock. */
	smp_store_release(&sq->retired, slot->posted);
}

/*
 * The same for a WQE whose error is in @wc. A request completes once, with its first error, so
 * this returns false while more of its WQEs are to come.
 */
bool mlxr_sq_retire_error(struct mlxr_sq *sq, u16 counter, struct ib_wc *wc);
/* Completes the oldest request in place of a dead card, unless there is none. No post may run. */
bool mlxr_sq_flush_one(struct mlxr_sq *sq, struct ib_wc *wc);

#endif
