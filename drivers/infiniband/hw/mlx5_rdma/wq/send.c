// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The lane that builds any request: measure, find room, write, commit. */
#include "wq/send.h"

#define OPERATION(wr, wqe, wc, shape, extra) \
	[IB_WR_##wr] = { MLX5_OPCODE_##wqe, IB_WC_##wc, MLXR_SHAPE_##shape, MLXR_EXTRA_##extra }

const struct mlxr_operation mlxr_operations[MLXR_OPERATIONS] = {
	OPERATION(SEND, SEND, SEND, SEND, NONE),
	OPERATION(SEND_WITH_IMM, SEND_IMM, SEND, SEND, IMMEDIATE),
	OPERATION(SEND_WITH_INV, SEND_INVAL, SEND, SEND, KEY),
	OPERATION(RDMA_WRITE, RDMA_WRITE, RDMA_WRITE, RDMA, NONE),
	OPERATION(RDMA_WRITE_WITH_IMM, RDMA_WRITE_IMM, RDMA_WRITE, RDMA, IMMEDIATE),
	OPERATION(RDMA_READ, RDMA_READ, RDMA_READ, RDMA, NONE),
	OPERATION(ATOMIC_CMP_AND_SWP, ATOMIC_CS, COMP_SWAP, ATOMIC, NONE),
	OPERATION(ATOMIC_FETCH_AND_ADD, ATOMIC_FA, FETCH_ADD, ATOMIC, NONE),
	OPERATION(REG_MR, UMR, REG_MR, REGISTER, NONE),
	OPERATION(LOCAL_INV, UMR, LOCAL_INV, INVALIDATE, KEY),
};

/* ib_drain_sq() posts an empty WRITE to any QP in error. This stands in where there is none. */
static const struct mlxr_operation drain_marker = {
	MLX5_OPCODE_NOP, IB_WC_RDMA_WRITE, MLXR_SHAPE_NOP,
};

#define OPCODE(name)	BIT_ULL(IB_WR_##name)
#define UD_OPCODES	(OPCODE(SEND) | OPCODE(SEND_WITH_IMM))
#define UC_OPCODES	(UD_OPCODES | OPCODE(RDMA_WRITE) | OPCODE(RDMA_WRITE_WITH_IMM))
#define SHORT_OPCODES	(UC_OPCODES | OPCODE(RDMA_READ) | OPCODE(SEND_WITH_INV))
#define RC_OPCODES	(SHORT_OPCODES | OPCODE(REG_MR) | OPCODE(LOCAL_INV))
#define ATOMIC_OPCODES	(OPCODE(ATOMIC_CMP_AND_SWP) | OPCODE(ATOMIC_FETCH_AND_ADD))
#define MASKED_OPCODES	(OPCODE(MASKED_ATOMIC_CMP_AND_SWP) | OPCODE(MASKED_ATOMIC_FETCH_AND_ADD))

#define FENCE_MODE	GENMASK(7, 5)
#define CQE		MLX5_WQE_CTRL_CQ_UPDATE
#define EVENT		MLX5_WQE_CTRL_SOLICITED
#define SMALL		MLX5_FENCE_MODE_INITIATOR_SMALL
#define FENCE		MLX5_FENCE_MODE_FENCE
/* The fence is a mode and not a set of bits, so this is not SMALL | FENCE. */
#define BOTH		MLX5_FENCE_MODE_SMALL_AND_FENCE

static_assert(IB_SEND_FENCE == 1 && IB_SEND_SIGNALED == 2 && IB_SEND_SOLICITED == 4);

const u8 mlxr_control_flags[2 * MLXR_AFTER_UMR] = {
	0,		FENCE,		CQE,			CQE | FENCE,
	EVENT,		EVENT | FENCE,	EVENT | CQE,		EVENT | CQE | FENCE,
	SMALL,		BOTH,		CQE | SMALL,		CQE | BOTH,
	EVENT | SMALL,	EVENT | BOTH,	EVENT | CQE | SMALL,	EVENT | CQE | BOTH,
};

/* A registration sets every right, so that none stays from the key's last use. */
#define REGISTER_MASK	(MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_KEY | MLX5_MKEY_MASK_START_ADDR | \
			 MLX5_MKEY_MASK_LEN | MLX5_MKEY_MASK_PAGE_SIZE | MLX5_MKEY_MASK_RW | \
			 MLX5_MKEY_MASK_RR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_LR | \
			 MLX5_MKEY_MASK_EN_RINVAL | MLX5_MKEY_MASK_SMALL_FENCE)
/* The kernel's name says what the check refuses; this one says what it demands. */
#define KEY_MUST_BE_FREE MLX5_UMR_CHECK_NOT_FREE

#define UMR_HEADER	(sizeof(struct mlx5_wqe_umr_ctrl_seg) + sizeof(struct mlx5_mkey_seg))

static const u8 header_bytes[] = {
	[MLXR_SHAPE_RDMA] = sizeof(struct mlx5_wqe_raddr_seg),
	[MLXR_SHAPE_DATAGRAM] = sizeof(struct mlx5_av),
	[MLXR_SHAPE_ATOMIC] = sizeof(struct mlx5_wqe_raddr_seg) +
			      sizeof(struct mlx5_wqe_atomic_seg),
	[MLXR_SHAPE_REGISTER] = UMR_HEADER,
	[MLXR_SHAPE_INVALIDATE] = UMR_HEADER,
	[MLXR_SHAPE_NOP] = 0,
};

/* A request that has passed every check. */
struct measured {
	const struct mlxr_operation *op;
	enum mlxr_shape shape;
	u32 bytes;
	u32 inline_length;
};

static bool is_datagram(const struct mlxr_sq *sq)
{
	return sq->type == IB_QPT_UD || sq->type == IB_QPT_GSI;
}

static bool state_allows_posting(enum ib_qp_state state)
{
	return state >= IB_QPS_RTS;
}

void mlxr_sq_init(struct mlxr_sq *sq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size, enum ib_qp_type type, bool signal_all)
{
	sq->type = type;
	if (type == IB_QPT_RC)
		sq->opcodes = RC_OPCODES | (caps->atomics ? ATOMIC_OPCODES : 0);
	else
		sq->opcodes = type == IB_QPT_UC ? UC_OPCODES : UD_OPCODES;
	sq->max_wr = size->max_wr;
	sq->max_sge = size->max_sge;
	sq->max_inline = size->max_inline;
	sq->base_flags = signal_all ? IB_SEND_SIGNALED : 0;
	sq->umr_fence = caps->umr_fence;
	sq->umr_atomics = caps->umr_atomics;
	mlxr_sq_set_state(sq, IB_QPS_RESET);
}

size_t mlxr_sq_bounce_bytes(const struct mlxr_wq_size *size)
{
	/* No WQE is longer than one full of inline data, and no header is longer than a block. */
	return ALIGN(size->max_inline, MLX5_SEND_WQE_BB) + MLX5_SEND_WQE_BB;
}

void mlxr_sq_set_state(struct mlxr_sq *sq, enum ib_qp_state state)
{
	bool has_short_lane = state_allows_posting(state) && !is_datagram(sq);

	sq->state = state;
	sq->short_lane = has_short_lane ? sq->opcodes & SHORT_OPCODES : 0;
	if (state != IB_QPS_RESET)
		return;
	sq->head = 0;
	sq->posted = 0;
	sq->retired = 0;
	sq->next_flags = sq->base_flags;
	sq->chain_flags = sq->base_flags;
}

static const struct mlxr_region *region_of(const struct ib_send_wr *wr)
{
	return container_of(reg_wr(wr)->mr, struct mlxr_region, ibmr);
}

static int choose_operation(struct mlxr_sq *sq, const struct ib_send_wr *wr, struct measured *wqe)
{
	u64 opcode = (u32)wr->opcode < MLXR_OPERATIONS ? BIT_ULL(wr->opcode) : 0;

	if (unlikely(!state_allows_posting(sq->state)))
		return mlxr_refuse(&sq->refusal, -EINVAL, "state", sq->state,
				   "comes before RTS, which is", IB_QPS_RTS);

	if (likely(sq->opcodes & opcode)) {
		wqe->op = &mlxr_operations[wr->opcode];
		wqe->shape = is_datagram(sq) ? MLXR_SHAPE_DATAGRAM : wqe->op->shape;
		return 0;
	}
	if (sq->state == IB_QPS_ERR && wr->opcode == IB_WR_RDMA_WRITE && !wr->num_sge) {
		wqe->op = &drain_marker;
		wqe->shape = MLXR_SHAPE_NOP;
		return 0;
	}
	if (sq->type == IB_QPT_RC && opcode & (ATOMIC_OPCODES | MASKED_OPCODES))
		return mlxr_refuse_value(&sq->refusal, -EOPNOTSUPP,
					 "the device lacks atomic opcode", wr->opcode);
	return mlxr_refuse(&sq->refusal, -EINVAL, "opcode", wr->opcode, "does not suit QP type",
			   sq->type);
}

static int measure_data(struct mlxr_sq *sq, const struct ib_send_wr *wr, struct measured *wqe)
{
	bool has_response = wr->opcode == IB_WR_RDMA_READ || wqe->shape == MLXR_SHAPE_ATOMIC;
	struct mlxr_refusal *why = &sq->refusal;
	u32 longest = 0, filled = 0;
	u64 total = 0;
	int i;

	if (mlxr_check_limit(why, "num_sge", wr->num_sge, sq->max_sge))
		return -EINVAL;
	for (i = 0; i < wr->num_sge; i++) {
		total += wr->sg_list[i].length;
		longest = max(longest, wr->sg_list[i].length);
		filled += !!wr->sg_list[i].length;
	}
	if (wqe->shape == MLXR_SHAPE_ATOMIC && (total != sizeof(u64) || filled != 1))
		return mlxr_refuse(why, -EINVAL, "an atomic's result of", total,
				   "bytes is not one SGE of", sizeof(u64));

	if (likely(!(wr->send_flags & IB_SEND_INLINE))) {
		wqe->bytes += filled * sizeof(struct mlx5_wqe_data_seg);
		return mlxr_check_limit(why, "SGE length", longest, MLXR_SGE_MAX_BYTES);
	}
	if (has_response)
		return mlxr_refuse_value(why, -EINVAL, "there is no inline form of opcode",
					 wr->opcode);
	if (total > sq->max_inline)
		return mlxr_refuse(why, -ENOMEM, "inline length", total, "is above max_inline_data",
				   sq->max_inline);
	wqe->inline_length = total;
	wqe->bytes += mlxr_inline_bytes(total);
	return 0;
}

static int measure_registration(struct mlxr_sq *sq, const struct ib_reg_wr *wr,
				struct measured *wqe)
{
	const struct mlxr_region *region = region_of(&wr->wr);
	struct mlxr_refusal *why = &sq->refusal;

	if (unlikely(!wr->mr || !region->list))
		return mlxr_refuse_value(why, -EINVAL, "ib_alloc_mr() did not make the MR of key",
					 wr->key);
	/* The card goes by the key, and would load this list into another MR. */
	if (unlikely((wr->key ^ wr->mr->lkey) & ~MLXR_MKEY_TAG))
		return mlxr_refuse(why, -EINVAL, "key", wr->key,
				   "differs in more than its tag from the MR's", wr->mr->lkey);
	if (unlikely(wr->access & IB_ACCESS_REMOTE_ATOMIC && !sq->umr_atomics))
		return mlxr_refuse_value(why, -EINVAL, "the device cannot register atomic access",
					 wr->access);

	wqe->bytes += region->list_bytes <= MLXR_LIST_UNIT ? region->list_bytes :
							     sizeof(struct mlx5_wqe_data_seg);
	return 0;
}

static int measure(struct mlxr_sq *sq, const struct ib_send_wr *wr, struct measured *wqe)
{
	int err = choose_operation(sq, wr, wqe);

	if (unlikely(err))
		return err;
	wqe->bytes = sizeof(struct mlx5_wqe_ctrl_seg) + header_bytes[wqe->shape];

	if (wqe->shape == MLXR_SHAPE_REGISTER)
		return measure_registration(sq, reg_wr(wr), wqe);
	if (wqe->shape == MLXR_SHAPE_INVALIDATE)
		return 0;
	if (unlikely(wqe->shape == MLXR_SHAPE_DATAGRAM && !ud_wr(wr)->ah))
		return mlxr_refuse_value(&sq->refusal, -EINVAL, "there is no address handle for QP",
					 ud_wr(wr)->remote_qpn);
	return measure_data(sq, wr, wqe);
}

static void write_registration(const struct mlxr_sq *sq, const struct ib_reg_wr *wr, void *seg)
{
	const struct mlxr_region *region = region_of(&wr->wr);
	bool by_pointer = region->list_bytes > MLXR_LIST_UNIT;

	seg = mlxr_write_umr(seg, KEY_MUST_BE_FREE | (by_pointer ? 0 : MLX5_UMR_INLINE),
			     region->list_bytes,
			     REGISTER_MASK | (sq->umr_atomics ? MLX5_MKEY_MASK_A : 0));
	seg = mlxr_write_live_mkey(seg, region, wr->key, wr->access);
	if (by_pointer)
		mlxr_write_data(seg, region->list_dma, region->list_bytes, sq->local_dma_lkey);
	else if (region->list_bytes)
		memcpy(seg, region->list, MLXR_LIST_UNIT);
}

static void *write_atomic(const struct ib_atomic_wr *wr, void *seg)
{
	seg = mlxr_write_remote(seg, wr->remote_addr, wr->rkey);
	if (wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP)
		return mlxr_write_atomic(seg, wr->swap, wr->compare_add);
	return mlxr_write_atomic(seg, wr->compare_add, 0);
}

static void write_body(const struct mlxr_sq *sq, const struct ib_send_wr *wr,
		       const struct measured *wqe, void *seg)
{
	if (wqe->shape == MLXR_SHAPE_REGISTER) {
		write_registration(sq, reg_wr(wr), seg);
		return;
	}
	/* The key is not checked, since invalidating a free one must succeed. */
	if (wqe->shape == MLXR_SHAPE_INVALIDATE) {
		mlxr_write_free_mkey(mlxr_write_umr(seg, MLX5_UMR_INLINE, 0, MLX5_MKEY_MASK_FREE));
		return;
	}

	if (wqe->shape == MLXR_SHAPE_RDMA)
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	else if (wqe->shape == MLXR_SHAPE_DATAGRAM)
		seg = mlxr_write_datagram(seg, ud_wr(wr));
	else if (wqe->shape == MLXR_SHAPE_ATOMIC)
		seg = write_atomic(atomic_wr(wr), seg);

	if (wqe->inline_length)
		mlxr_write_inline(seg, wr->sg_list, wr->num_sge, wqe->inline_length);
	else
		mlxr_write_sges(seg, wr->sg_list, wr->num_sge);
}

/* A registration must not overtake earlier work that uses the key. */
static u8 registration_flags(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	if (sq->umr_fence == MLX5_FENCE_MODE_STRONG_ORDERING)
		return (mlxr_sq_flags(sq, wr) & ~FENCE_MODE) | sq->umr_fence;
	if (sq->umr_fence == SMALL)
		sq->next_flags |= MLXR_AFTER_UMR;
	return mlxr_sq_flags(sq, wr);
}

static void write_control(struct mlxr_sq *sq, const struct ib_send_wr *wr,
			  const struct measured *wqe, void *seg)
{
	bool registers = wqe->shape == MLXR_SHAPE_REGISTER;

	mlxr_write_control(seg, sq->head, wqe->op->opcode, sq->qpn, wqe->bytes / MLX5_SEND_WQE_DS,
			   registers ? registration_flags(sq, wr) : mlxr_sq_flags(sq, wr),
			   registers ? cpu_to_be32(reg_wr(wr)->key) : mlxr_extra_of(wqe->op, wr));
}

struct mlx5_wqe_ctrl_seg *mlxr_sq_build(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	struct mlx5_wqe_ctrl_seg *in_ring, *control;
	struct measured wqe = {};
	int err;

	err = measure(sq, wr, &wqe);
	if (unlikely(err))
		return ERR_PTR(err);
	if (unlikely(mlxr_sq_is_full(sq)))
		return ERR_PTR(mlxr_refuse_value(&sq->refusal, -ENOMEM, NULL, 0));

	in_ring = mlxr_ring_entry(&sq->ring, sq->head);
	control = likely(wqe.bytes <= mlxr_ring_contiguous(&sq->ring, sq->head)) ? in_ring :
										   sq->bounce;
	write_control(sq, wr, &wqe, control);
	write_body(sq, wr, &wqe, control + 1);
	if (unlikely(control != in_ring))
		mlxr_ring_write(&sq->ring, sq->head, control, wqe.bytes);

	/*
	 * A UMR runs beside the WQEs after it, unless they wait. After a registration the rest of
	 * the chain does, and so does the first request of the next.
	 */
	if (wqe.shape == MLXR_SHAPE_REGISTER)
		sq->chain_flags |= MLXR_AFTER_UMR;
	mlxr_sq_commit(sq, wqe.op, wr, DIV_ROUND_UP(wqe.bytes, MLX5_SEND_WQE_BB));
	if (wqe.shape == MLXR_SHAPE_INVALIDATE)
		sq->next_flags |= MLXR_AFTER_UMR;
	return in_ring;
}
