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
	OPERATION(MASKED_ATOMIC_CMP_AND_SWP, ATOMIC_MASKED_CS, MASKED_COMP_SWAP, ATOMIC, NONE),
	OPERATION(MASKED_ATOMIC_FETCH_AND_ADD, ATOMIC_MASKED_FA, MASKED_FETCH_ADD, ATOMIC, NONE),
	OPERATION(LSO, LSO, LSO, DATAGRAM, NONE),
	OPERATION(REG_MR_INTEGRITY, UMR, REG_MR, INTEGRITY, NONE),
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

#define ATOMIC_HEADER	(sizeof(struct mlx5_wqe_raddr_seg) + sizeof(struct mlx5_wqe_atomic_seg))

static const u8 header_bytes[MLXR_SHAPES] = {
	[MLXR_SHAPE_RDMA] = sizeof(struct mlx5_wqe_raddr_seg),
	[MLXR_SHAPE_DATAGRAM] = sizeof(struct mlx5_av),
	[MLXR_SHAPE_ATOMIC] = ATOMIC_HEADER,
	[MLXR_SHAPE_INVALIDATE] = MLXR_UMR_BYTES,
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

/* Every WQE of such a QP has an Ethernet segment. */
static bool has_offloads(const struct mlxr_sq *sq)
{
	return sq->opcodes & OPCODE(LSO);
}

static bool state_allows_posting(enum ib_qp_state state)
{
	return state >= IB_QPS_RTS;
}

static u64 opcodes_of(const struct mlxr_wq_caps *caps, const struct ib_qp_init_attr *init)
{
	if (init->qp_type == IB_QPT_UC)
		return UC_OPCODES;
	if (init->qp_type != IB_QPT_RC)
		return UD_OPCODES |
		       (init->create_flags & IB_QP_CREATE_IPOIB_UD_LSO ? OPCODE(LSO) : 0);
	return RC_OPCODES | (caps->atomics ? ATOMIC_OPCODES : 0) |
	       (caps->masked_atomics ? MASKED_OPCODES : 0) |
	       (init->create_flags & IB_QP_CREATE_INTEGRITY_EN ? OPCODE(REG_MR_INTEGRITY) : 0);
}

void mlxr_sq_init(struct mlxr_sq *sq, const struct mlxr_wq_caps *caps,
		  const struct mlxr_wq_size *size, const struct ib_qp_init_attr *init)
{
	sq->type = init->qp_type;
	sq->opcodes = opcodes_of(caps, init);
	sq->max_wr = size->max_wr;
	sq->max_sge = size->max_sge;
	sq->max_inline = size->max_inline;
	sq->base_flags = init->sq_sig_type == IB_SIGNAL_ALL_WR ? IB_SEND_SIGNALED : 0;
	sq->umr_fence = caps->umr_fence;
	sq->umr.mask = MLXR_REGISTER_MASK | (caps->umr_atomics ? MLX5_MKEY_MASK_A : 0);
	mlxr_sq_set_state(sq, IB_QPS_RESET);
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
	sq->held_error.status = IB_WC_SUCCESS;
	sq->next_flags = sq->base_flags;
	sq->chain_flags = sq->base_flags;
}

static const struct mlxr_region *region_of(const struct ib_send_wr *wr)
{
	return to_mlxr_region(reg_wr(wr)->mr);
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
	bool integrity = wqe->shape == MLXR_SHAPE_INTEGRITY;
	struct mlxr_refusal *why = &sq->refusal;

	if (unlikely(!wr->mr || (integrity ? !region->protection : !region->list)))
		return mlxr_refuse_value(why, -EINVAL, "the opcode does not suit the MR of key",
					 wr->key);
	/* The card goes by the key, and would load this list into another MR. */
	if (unlikely((wr->key ^ wr->mr->lkey) & ~MLXR_MKEY_TAG))
		return mlxr_refuse(why, -EINVAL, "key", wr->key,
				   "differs in more than its tag from the MR's", wr->mr->lkey);
	if (unlikely(wr->access & IB_ACCESS_REMOTE_ATOMIC &&
		     (integrity || !(sq->umr.mask & MLX5_MKEY_MASK_A))))
		return mlxr_refuse_value(why, -EINVAL,
					 "the MR cannot have the atomic right in access",
					 wr->access);

	wqe->bytes += mlxr_registration_bytes(region);
	return integrity ? mlxr_signature_check(region, why) : 0;
}

static int measure_datagram(struct mlxr_sq *sq, const struct ib_ud_wr *wr, struct measured *wqe)
{
	bool lso = wr->wr.opcode == IB_WR_LSO;

	if (unlikely(!wr->ah))
		return mlxr_refuse_value(&sq->refusal, -EINVAL, "there is no address handle for QP",
					 wr->remote_qpn);
	if (lso && (mlxr_check_limit(&sq->refusal, "hlen", wr->hlen, MLXR_LSO_MAX_HEADER) ||
		    mlxr_check_limit(&sq->refusal, "mss", wr->mss, U16_MAX)))
		return -EINVAL;
	if (has_offloads(sq))
		wqe->bytes += mlxr_ethernet_bytes(lso ? wr->hlen : 0);
	return 0;
}

static int measure(struct mlxr_sq *sq, const struct ib_send_wr *wr, struct measured *wqe)
{
	int err = choose_operation(sq, wr, wqe);

	if (unlikely(err))
		return err;
	wqe->bytes = sizeof(struct mlx5_wqe_ctrl_seg) + header_bytes[wqe->shape];

	if (wqe->shape == MLXR_SHAPE_REGISTER || wqe->shape == MLXR_SHAPE_INTEGRITY)
		return measure_registration(sq, reg_wr(wr), wqe);
	if (wqe->shape == MLXR_SHAPE_INVALIDATE)
		return 0;
	if (wqe->shape == MLXR_SHAPE_DATAGRAM)
		err = measure_datagram(sq, ud_wr(wr), wqe);
	else if (wr->opcode == IB_WR_MASKED_ATOMIC_CMP_AND_SWP)
		wqe->bytes += sizeof(struct mlx5_wqe_atomic_seg);
	return err ?: measure_data(sq, wr, wqe);
}

/* Contiguous memory for the next WQE. */
static __always_inline struct mlx5_wqe_ctrl_seg *open_wqe(const struct mlxr_sq *sq, u32 bytes)
{
	if (likely(bytes <= mlxr_ring_contiguous(&sq->ring, sq->head)))
		return mlxr_ring_entry(&sq->ring, sq->head);
	return sq->bounce;
}

/* Adds the control segment, and returns it where it lies in the ring. */
static __always_inline struct mlx5_wqe_ctrl_seg *close_wqe(const struct mlxr_sq *sq, void *wqe,
							   u32 bytes, u32 opcode, u8 flags,
							   __be32 extra)
{
	mlxr_write_control(wqe, sq->head, opcode, sq->qpn, bytes / MLX5_SEND_WQE_DS, flags, extra);
	if (likely(wqe != sq->bounce))
		return wqe;
	mlxr_ring_write(&sq->ring, sq->head, wqe, bytes);
	return mlxr_ring_entry(&sq->ring, sq->head);
}

static void *write_atomic(void *seg, const struct ib_atomic_wr *wr)
{
	seg = mlxr_write_remote(seg, wr->remote_addr, wr->rkey);
	if (wr->wr.opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		return mlxr_write_atomic(seg, wr->compare_add, 0);
	if (wr->wr.opcode == IB_WR_MASKED_ATOMIC_FETCH_AND_ADD)
		return mlxr_write_atomic(seg, wr->compare_add, wr->compare_add_mask);

	seg = mlxr_write_atomic(seg, wr->swap, wr->compare_add);
	if (wr->wr.opcode == IB_WR_ATOMIC_CMP_AND_SWP)
		return seg;
	return mlxr_write_atomic(seg, wr->swap_mask, wr->compare_add_mask);
}

static void *write_datagram(void *seg, const struct mlxr_sq *sq, const struct ib_ud_wr *wr)
{
	bool checksum = wr->wr.send_flags & IB_SEND_IP_CSUM;

	seg = mlxr_write_datagram(seg, wr);
	if (wr->wr.opcode == IB_WR_LSO)
		return mlxr_write_ethernet(seg, checksum, wr->mss, wr->header, wr->hlen);
	return has_offloads(sq) ? mlxr_write_ethernet(seg, checksum, 0, NULL, 0) : seg;
}

static void write_transfer(void *seg, const struct mlxr_sq *sq, const struct ib_send_wr *wr,
			   const struct measured *wqe)
{
	if (wqe->shape == MLXR_SHAPE_RDMA)
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	else if (wqe->shape == MLXR_SHAPE_DATAGRAM)
		seg = write_datagram(seg, sq, ud_wr(wr));
	else if (wqe->shape == MLXR_SHAPE_ATOMIC)
		seg = write_atomic(seg, atomic_wr(wr));

	if (wqe->inline_length)
		mlxr_write_inline(seg, wr->sg_list, wr->num_sge, wqe->inline_length);
	else
		mlxr_write_sges(seg, wr->sg_list, wr->num_sge);
}

/*
 * A UMR runs beside its neighbours unless they wait. A registration waits for earlier work. The
 * rest of its chain waits for it, and so does the first request of the next.
 */
static u8 fence_registration(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	sq->chain_flags |= MLXR_AFTER_UMR;
	if (sq->umr_fence == MLX5_FENCE_MODE_STRONG_ORDERING)
		return (mlxr_sq_flags(sq, wr) & ~FENCE_MODE) | sq->umr_fence;
	if (sq->umr_fence == SMALL)
		sq->next_flags |= MLXR_AFTER_UMR;
	return mlxr_sq_flags(sq, wr);
}

/* Ends a WQE that more of its request follow. It completes only with an error. */
static void commit_part(struct mlxr_sq *sq, void *wqe, u32 bytes, u32 opcode, u8 flags, u32 key)
{
	close_wqe(sq, wqe, bytes, opcode, flags & ~CQE, cpu_to_be32(key));
	sq->slots[sq->head & sq->ring.mask] = (struct mlxr_send_slot){
		.posted = sq->posted,
		.opcode = MLXR_WC_PART,
	};
	sq->head += DIV_ROUND_UP(bytes, MLX5_SEND_WQE_BB);
}

#define PSV_BYTES (sizeof(struct mlx5_wqe_ctrl_seg) + sizeof(struct mlx5_seg_set_psv))

/* Up to four WQEs: the inner key, the signature key, and the seeds of both domains. */
static noinline struct mlx5_wqe_ctrl_seg *build_integrity(struct mlxr_sq *sq,
							  const struct ib_reg_wr *wr)
{
	const struct mlxr_region *region = region_of(&wr->wr);
	const struct mlxr_protection *protection = region->protection;
	const struct mlxr_region *inner = protection->inner;
	u8 flags = fence_registration(sq, &wr->wr);
	struct mlx5_wqe_ctrl_seg *wqe;
	u32 bytes;

	/* Nothing invalidates the inner key, so it is never free again, and has no remote right. */
	if (protection->needs_inner) {
		bytes = sizeof(*wqe) + mlxr_registration_bytes(inner);
		wqe = open_wqe(sq, bytes);
		mlxr_write_registration(wqe + 1, &sq->umr, inner, inner->ibmr.lkey,
					IB_ACCESS_LOCAL_WRITE, 0);
		commit_part(sq, wqe, bytes, MLX5_OPCODE_UMR, flags, inner->ibmr.lkey);
	}

	bytes = sizeof(*wqe) + MLXR_SIGNATURE_BYTES;
	wqe = open_wqe(sq, bytes);
	mlxr_write_signature(wqe + 1, region, wr->key, wr->access);
	commit_part(sq, wqe, bytes, MLX5_OPCODE_UMR, flags, wr->key);

	/* With the solicited bit, an error here wakes any armed consumer. */
	wqe = open_wqe(sq, PSV_BYTES);
	mlxr_write_psv((void *)(wqe + 1), protection->memory_psv, &wr->mr->sig_attrs->mem);
	commit_part(sq, wqe, PSV_BYTES, MLX5_OPCODE_SET_PSV, SMALL | EVENT, 0);

	wqe = open_wqe(sq, PSV_BYTES);
	mlxr_write_psv((void *)(wqe + 1), protection->wire_psv, &wr->mr->sig_attrs->wire);
	wqe = close_wqe(sq, wqe, PSV_BYTES, MLX5_OPCODE_SET_PSV, SMALL | EVENT | (flags & CQE), 0);
	mlxr_sq_commit(sq, &mlxr_operations[IB_WR_REG_MR_INTEGRITY], &wr->wr, 1);
	return wqe;
}

struct mlx5_wqe_ctrl_seg *mlxr_sq_build(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	struct mlx5_wqe_ctrl_seg *control;
	struct measured wqe = {};
	__be32 extra;
	u32 opcode;
	u8 flags;
	int err;

	err = measure(sq, wr, &wqe);
	if (unlikely(err))
		return ERR_PTR(err);
	if (unlikely(mlxr_sq_is_full(sq)))
		return ERR_PTR(mlxr_refuse_value(&sq->refusal, -ENOMEM, NULL, 0));
	if (wqe.shape == MLXR_SHAPE_INTEGRITY)
		return build_integrity(sq, reg_wr(wr));

	control = open_wqe(sq, wqe.bytes);
	if (wqe.shape == MLXR_SHAPE_REGISTER) {
		mlxr_write_registration(control + 1, &sq->umr, region_of(wr), reg_wr(wr)->key,
					reg_wr(wr)->access, MLXR_KEY_MUST_BE_FREE);
		flags = fence_registration(sq, wr);
		extra = cpu_to_be32(reg_wr(wr)->key);
	} else {
		if (wqe.shape == MLXR_SHAPE_INVALIDATE)
			mlxr_write_invalidation(control + 1);
		else
			write_transfer(control + 1, sq, wr, &wqe);
		flags = mlxr_sq_flags(sq, wr);
		extra = mlxr_extra_of(wqe.op, wr);
	}
	opcode = wqe.op->opcode |
		 (BIT_ULL(wr->opcode) & MASKED_OPCODES ? MLXR_EXTENDED_8_BYTES : 0);
	control = close_wqe(sq, control, wqe.bytes, opcode, flags, extra);

	mlxr_sq_commit(sq, wqe.op, wr, DIV_ROUND_UP(wqe.bytes, MLX5_SEND_WQE_BB));
	/* The request after an invalidation sees its effect. */
	if (wqe.shape == MLXR_SHAPE_INVALIDATE)
		sq->next_flags |= MLXR_AFTER_UMR;
	return control;
}

bool mlxr_sq_retire_error(struct mlxr_sq *sq, u16 counter, struct ib_wc *wc)
{
	if (sq->held_error.status != IB_WC_SUCCESS) {
		wc->status = sq->held_error.status;
		wc->vendor_err = sq->held_error.vendor_err;
	}
	mlxr_sq_retire(sq, counter, wc);
	sq->held_error.status = wc->opcode == MLXR_WC_PART ? wc->status : IB_WC_SUCCESS;
	sq->held_error.vendor_err = wc->vendor_err;
	return wc->opcode != MLXR_WC_PART;
}
