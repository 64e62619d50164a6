// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Builds any request, in four steps: measure, find room, write, commit. */
#include "wq/send.h"

/* ib_drain_sq() posts an empty WRITE to any QP in error. This stands in where there is none. */
static const struct mlxr_operation drain_marker = {
	MLX5_OPCODE_NOP, IB_WC_RDMA_WRITE, MLXR_SHAPE_NOP,
};

#define OPCODE(name)	BIT_ULL(IB_WR_##name)
#define UD_OPCODES	(OPCODE(SEND) | OPCODE(SEND_WITH_IMM))
#define UC_OPCODES	(UD_OPCODES | OPCODE(RDMA_WRITE) | OPCODE(RDMA_WRITE_WITH_IMM))
#define RC_OPCODES	(UC_OPCODES | OPCODE(RDMA_READ) | OPCODE(SEND_WITH_INV) | \
			 OPCODE(REG_MR) | OPCODE(LOCAL_INV))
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

#define BE(flags)	cpu_to_be32(flags)

/* By whether the QP signals every request, and whether a UMR has come before. */
static const __be32 control_flags[2][2][MLXR_CONTROL_SEND_FLAGS + 1] = { {
	{ BE(0), BE(FENCE), BE(CQE), BE(CQE | FENCE),
	  BE(EVENT), BE(EVENT | FENCE), BE(EVENT | CQE), BE(EVENT | CQE | FENCE) },
	{ BE(SMALL), BE(BOTH), BE(CQE | SMALL), BE(CQE | BOTH),
	  BE(EVENT | SMALL), BE(EVENT | BOTH), BE(EVENT | CQE | SMALL), BE(EVENT | CQE | BOTH) },
}, {
	{ BE(CQE), BE(CQE | FENCE), BE(CQE), BE(CQE | FENCE),
	  BE(EVENT | CQE), BE(EVENT | CQE | FENCE), BE(EVENT | CQE), BE(EVENT | CQE | FENCE) },
	{ BE(CQE | SMALL), BE(CQE | BOTH), BE(CQE | SMALL), BE(CQE | BOTH),
	  BE(EVENT | CQE | SMALL), BE(EVENT | CQE | BOTH), BE(EVENT | CQE | SMALL),
	  BE(EVENT | CQE | BOTH) },
} };

#define CONTROL_BYTES	sizeof(struct mlx5_wqe_ctrl_seg)
#define PSV_BYTES	(CONTROL_BYTES + sizeof(struct mlx5_seg_set_psv))

/* Every WQE of such a QP has an Ethernet segment. */
static bool has_offloads(const struct mlxr_sq *sq)
{
	return sq->opcodes & OPCODE(LSO);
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
	sq->plain_flags = control_flags[init->sq_sig_type == IB_SIGNAL_ALL_WR][false];
	sq->fenced_flags = control_flags[init->sq_sig_type == IB_SIGNAL_ALL_WR][true];
	sq->umr_fence = caps->umr_fence;
	sq->umr.mask = MLXR_REGISTER_MASK | (caps->umr_atomics ? MLX5_MKEY_MASK_A : 0);
	mlxr_sq_set_state(sq, IB_QPS_RESET);
}

/* Returns false when the queue is full. */
static noinline bool open_sq_span(struct mlxr_sq *sq)
{
	/* Pairs with mlxr_sq_retire(), so that a slot is read before it is filled again. */
	u32 room = sq->max_wr - (sq->posted - smp_load_acquire(&sq->retired));

	if (!sq->max_wr)
		return false;
	sq->span = mlxr_ring_span(&sq->ring, sq->head, room);
	sq->slot = &sq->slots[sq->head & sq->ring.mask];
	sq->short_end = sq->open_opcodes && sq->type == IB_QPT_RC ? sq->span.end : NULL;
	return room;
}

void mlxr_sq_set_state(struct mlxr_sq *sq, enum ib_qp_state state)
{
	sq->state = state;
	sq->open_opcodes = state >= IB_QPS_RTS && !sq->is_dead ? sq->opcodes : 0;
	if (state == IB_QPS_RESET) {
		sq->head = 0;
		sq->tail = 0;
		sq->posted = 0;
		sq->retired = 0;
		sq->held_error.status = IB_WC_SUCCESS;
		sq->next_flags = sq->plain_flags;
		sq->chain_flags = sq->plain_flags;
	}
	open_sq_span(sq);
}

void mlxr_sq_die(struct mlxr_sq *sq)
{
	sq->is_dead = true;
	sq->open_opcodes = 0;
	sq->short_end = NULL;
}

static __always_inline bool fits_span(const struct mlxr_sq *sq, u32 bytes)
{
	return sq->span.next + bytes <= sq->span.end;
}

/* Gives a valid request a span of its own, and builds it again. So no writer knows of edges. */
static noinline int build_beyond_span(struct mlxr_sq *sq, const struct ib_send_wr *wr, u32 bytes)
{
	u16 head = sq->head;
	int err;

	if (!open_sq_span(sq))
		return mlxr_refuse_value(&sq->refusal, -ENOMEM, NULL, 0);
	if (bytes <= mlxr_ring_contiguous(&sq->ring, head)) {
		sq->span.end = max(sq->span.end, sq->span.next + bytes);
		return mlxr_sq_build(sq, wr);
	}
	sq->span = (struct mlxr_span){ sq->bounce, sq->bounce + bytes };
	err = mlxr_sq_build(sq, wr);
	if (!err) {
		mlxr_ring_write(&sq->ring, head, sq->bounce, bytes);
		head += ((void *)sq->last - sq->bounce) / MLX5_SEND_WQE_BB;
		sq->last = mlxr_ring_entry(&sq->ring, head);
	}
	open_sq_span(sq);
	return err;
}

/* A request's data, once it has passed every check. */
struct payload {
	u32 bytes;
	u32 inline_length;
};

static int measure_data(struct mlxr_sq *sq, const struct mlxr_operation *op,
			const struct ib_send_wr *wr, struct payload *payload)
{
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
	if (op->shape == MLXR_SHAPE_ATOMIC && (total != sizeof(u64) || filled != 1))
		return mlxr_refuse(why, -EINVAL, "an atomic's result of", total,
				   "bytes is not one SGE of", sizeof(u64));

	if (!(wr->send_flags & IB_SEND_INLINE)) {
		*payload = (struct payload){ filled * sizeof(struct mlx5_wqe_data_seg) };
		return mlxr_check_limit(why, "SGE length", longest, MLXR_SGE_MAX_BYTES);
	}
	if (wr->opcode == IB_WR_RDMA_READ || op->shape == MLXR_SHAPE_ATOMIC)
		return mlxr_refuse_value(why, -EINVAL,
					 "there is no inline form of opcode" AS_OPCODE, wr->opcode);
	if (total > sq->max_inline)
		return mlxr_refuse(why, -ENOMEM, "inline length", total, "is above max_inline_data",
				   sq->max_inline);
	*payload = (struct payload){ mlxr_inline_bytes(total), total };
	return 0;
}

/* Returns the bytes between the control segment and the data, or an error. */
static int measure_header(struct mlxr_sq *sq, enum mlxr_shape shape, const struct ib_send_wr *wr)
{
	bool lso = wr->opcode == IB_WR_LSO;

	if (shape == MLXR_SHAPE_ATOMIC)
		return sizeof(struct mlx5_wqe_raddr_seg) + sizeof(struct mlx5_wqe_atomic_seg) *
		       (wr->opcode == IB_WR_MASKED_ATOMIC_CMP_AND_SWP ? 2 : 1);
	if (shape != MLXR_SHAPE_DATAGRAM)
		return shape == MLXR_SHAPE_RDMA ? sizeof(struct mlx5_wqe_raddr_seg) : 0;

	if (unlikely(!ud_wr(wr)->ah))
		return mlxr_refuse_value(&sq->refusal, -EINVAL, "there is no address handle for QP",
					 ud_wr(wr)->remote_qpn);
	if (lso && (mlxr_check_limit(&sq->refusal, "hlen", ud_wr(wr)->hlen, MLXR_LSO_MAX_HEADER) ||
		    mlxr_check_limit(&sq->refusal, "mss", ud_wr(wr)->mss, U16_MAX)))
		return -EINVAL;
	return sizeof(struct mlx5_av) +
	       (has_offloads(sq) ? mlxr_ethernet_bytes(lso ? ud_wr(wr)->hlen : 0) : 0);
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

static noinline int build_transfer(struct mlxr_sq *sq, const struct mlxr_operation *op,
				   const struct ib_send_wr *wr)
{
	enum mlxr_shape shape = mlxr_is_datagram(sq->type) && op != &drain_marker ?
				MLXR_SHAPE_DATAGRAM : op->shape;
	int header = measure_header(sq, shape, wr), err;
	struct payload payload;
	struct mlxr_ending ending;
	void *wqe, *seg;
	u32 bytes;

	err = header < 0 ? header : measure_data(sq, op, wr, &payload);
	if (unlikely(err))
		return err;
	bytes = CONTROL_BYTES + header + payload.bytes;
	if (unlikely(!fits_span(sq, bytes)))
		return build_beyond_span(sq, wr, bytes);

	wqe = sq->span.next;
	seg = wqe + CONTROL_BYTES;
	if (shape == MLXR_SHAPE_RDMA)
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	else if (shape == MLXR_SHAPE_DATAGRAM)
		seg = write_datagram(seg, sq, ud_wr(wr));
	else if (shape == MLXR_SHAPE_ATOMIC)
		seg = write_atomic(seg, atomic_wr(wr));
	if (payload.inline_length)
		mlxr_write_inline(seg, wr->sg_list, wr->num_sge, payload.inline_length);
	else
		mlxr_write_sges(seg, wr->sg_list, wr->num_sge);

	ending = mlxr_ending_of(sq, op, wr);
	if (BIT_ULL(wr->opcode) & MASKED_OPCODES)
		ending.opcode |= MLXR_EXTENDED_8_BYTES;
	mlxr_sq_commit(sq, wqe, bytes, wr->wr_id, ending);
	return 0;
}

static __always_inline void add_inline(struct mlxr_sq *sq, const struct mlxr_operation *op,
				       const struct ib_send_wr *wr, u32 bytes)
{
	void *wqe = sq->span.next, *seg = wqe + CONTROL_BYTES;

	if (op->shape == MLXR_SHAPE_RDMA)
		seg = mlxr_write_remote(seg, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
	mlxr_sq_commit(sq, wqe, bytes, wr->wr_id, mlxr_ending_of(sq, op, wr));
	mlxr_write_inline_header(seg, wqe + bytes, wr->sg_list->length);
	memcpy(seg + sizeof(struct mlx5_wqe_inline_seg), (const void *)(uintptr_t)wr->sg_list->addr,
	       wr->sg_list->length);
}

void mlxr_sq_add_inline_send(struct mlxr_sq *sq, const struct ib_send_wr *wr, u32 bytes)
{
	add_inline(sq, &mlxr_operations[IB_WR_SEND], wr, bytes);
}

void mlxr_sq_add_inline_write(struct mlxr_sq *sq, const struct ib_send_wr *wr, u32 bytes)
{
	add_inline(sq, &mlxr_operations[IB_WR_RDMA_WRITE], wr, bytes);
}

/* A WRITE or a READ of many pages, whose SGEs need no sum and are seldom empty. */
static noinline int build_rdma(struct mlxr_sq *sq, const struct mlxr_operation *op,
			       const struct ib_send_wr *wr)
{
	u32 count = wr->num_sge, bytes = (2 + count) * MLX5_SEND_WQE_DS;
	const struct ib_sge *sge, *end = wr->sg_list + count;
	void *wqe, *seg;

	if (unlikely(count > sq->max_sge || wr->send_flags & IB_SEND_INLINE))
		return build_transfer(sq, op, wr);
#pragma GCC unroll 4
	for (sge = wr->sg_list; sge != end; sge++)
		if (unlikely(!mlxr_sge_is_plain(sge)))
			return build_transfer(sq, op, wr);
	if (unlikely(!fits_span(sq, bytes)))
		return build_beyond_span(sq, wr, bytes);

	wqe = sq->span.next;
	seg = mlxr_write_remote(wqe + CONTROL_BYTES, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
#pragma GCC unroll 4
	for (sge = wr->sg_list; sge != end; sge++)
		seg = mlxr_write_sge(seg, sge);
	mlxr_sq_commit(sq, wqe, bytes, wr->wr_id,
		       (struct mlxr_ending){ op->opcode, mlxr_sq_flags(sq, wr), 0, op->wc_opcode });
	return 0;
}

static __always_inline int check_registration(struct mlxr_sq *sq, const struct ib_reg_wr *wr,
					      bool integrity)
{
	const struct mlxr_region *region = to_mlxr_region(wr->mr);
	struct mlxr_refusal *why = &sq->refusal;

	if (unlikely(!wr->mr || (integrity ? !region->protection : !region->list)))
		return mlxr_refuse_value(why, -EINVAL,
					 "the opcode does not suit the MR of key" AS_HEX, wr->key);
	/* The card goes by the key, and would load this list into another MR. */
	if (unlikely((wr->key ^ wr->mr->lkey) & ~MLXR_MKEY_TAG))
		return mlxr_refuse(why, -EINVAL, "key" AS_HEX, wr->key,
				   "differs in more than its tag from the MR's" AS_HEX,
				   wr->mr->lkey);
	if (unlikely(wr->access & IB_ACCESS_REMOTE_ATOMIC &&
		     (integrity || !(sq->umr.mask & MLX5_MKEY_MASK_A))))
		return mlxr_refuse_value(why, -EINVAL,
					 "the MR cannot have the atomic right in access" AS_ACCESS,
					 wr->access);
	return integrity ? mlxr_signature_check(region, why) : 0;
}

/*
 * A UMR runs beside its neighbours unless they wait. A registration waits for earlier work. The
 * rest of its chain waits for it, and so does the first request of the next.
 */
static __always_inline __be32 fence_registration(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	sq->chain_flags = sq->fenced_flags;
	if (likely(sq->umr_fence == SMALL))
		sq->next_flags = sq->fenced_flags;
	else if (sq->umr_fence)
		return (mlxr_sq_flags(sq, wr) & ~cpu_to_be32(FENCE_MODE)) |
		       cpu_to_be32(sq->umr_fence);
	return mlxr_sq_flags(sq, wr);
}

static __always_inline int register_list(struct mlxr_sq *sq, const struct ib_reg_wr *wr,
					 u32 list_bytes)
{
	u32 bytes = CONTROL_BYTES + mlxr_registration_bytes(list_bytes);
	void *wqe = sq->span.next;

	if (unlikely(!fits_span(sq, bytes)))
		return build_beyond_span(sq, &wr->wr, bytes);
	mlxr_write_registration(wqe + CONTROL_BYTES, &sq->umr, to_mlxr_region(wr->mr), wr->key,
				wr->access, MLXR_KEY_MUST_BE_FREE, list_bytes);
	mlxr_sq_commit(sq, wqe, bytes, wr->wr.wr_id, (struct mlxr_ending){
		MLX5_OPCODE_UMR, fence_registration(sq, &wr->wr), cpu_to_be32(wr->key), IB_WC_REG_MR
	});
	return 0;
}

/* Each form of list gets code of its own, in which the WQE's size is a constant. */
static noinline int build_registration(struct mlxr_sq *sq, const struct ib_reg_wr *wr)
{
	int err = check_registration(sq, wr, false);
	u32 list_bytes;

	if (unlikely(err))
		return err;
	list_bytes = to_mlxr_region(wr->mr)->list_bytes;
	if (list_bytes > MLXR_LIST_UNIT)
		return register_list(sq, wr, list_bytes);
	return likely(list_bytes) ? register_list(sq, wr, MLXR_LIST_UNIT) :
				    register_list(sq, wr, 0);
}

static noinline int build_invalidation(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	const u32 bytes = CONTROL_BYTES + MLXR_UMR_BYTES;
	void *wqe = sq->span.next;

	if (unlikely(!fits_span(sq, bytes)))
		return build_beyond_span(sq, wr, bytes);
	mlxr_write_invalidation(wqe + CONTROL_BYTES);
	mlxr_sq_commit(sq, wqe, bytes, wr->wr_id,
		       mlxr_ending_of(sq, &mlxr_operations[IB_WR_LOCAL_INV], wr));
	/* The request after an invalidation sees its effect. */
	sq->next_flags = sq->fenced_flags;
	return 0;
}

/* A part completes only with an error. The next one's slot may lie past the ring's end. */
static __always_inline void *commit_part(struct mlxr_sq *sq, u32 bytes, u32 opcode, __be32 flags,
					 u32 key)
{
	mlxr_sq_commit(sq, sq->span.next, bytes, 0, (struct mlxr_ending){
		opcode, flags & ~cpu_to_be32(CQE), cpu_to_be32(key), MLXR_WC_PART
	});
	sq->slot = &sq->slots[sq->head & sq->ring.mask];
	return sq->span.next + CONTROL_BYTES;
}

/* Up to four WQEs: the inner key, the signature key, and the seeds of both domains. */
static noinline int build_integrity(struct mlxr_sq *sq, const struct ib_reg_wr *wr)
{
	const u32 signature_bytes = CONTROL_BYTES + MLXR_SIGNATURE_BYTES;
	const struct mlxr_region *region = to_mlxr_region(wr->mr), *inner;
	/* With the solicited bit, an error in a seed wakes any armed consumer. */
	const __be32 seed_flags = cpu_to_be32(SMALL | EVENT);
	void *seg = sq->span.next + CONTROL_BYTES;
	int err = check_registration(sq, wr, true);
	u32 inner_bytes = 0, bytes;
	__be32 flags;

	if (unlikely(err))
		return err;
	inner = region->protection->inner;
	if (region->protection->needs_inner)
		inner_bytes = CONTROL_BYTES + mlxr_registration_bytes(inner->list_bytes);
	bytes = ALIGN(inner_bytes, MLX5_SEND_WQE_BB) + signature_bytes + MLX5_SEND_WQE_BB +
		PSV_BYTES;
	if (unlikely(!fits_span(sq, bytes)))
		return build_beyond_span(sq, &wr->wr, bytes);
	flags = fence_registration(sq, &wr->wr);

	/* Nothing invalidates the inner key, so it is never free again, and has no remote right. */
	if (inner_bytes) {
		mlxr_write_registration(seg, &sq->umr, inner, inner->ibmr.lkey,
					IB_ACCESS_LOCAL_WRITE, 0, inner->list_bytes);
		seg = commit_part(sq, inner_bytes, MLX5_OPCODE_UMR, flags, inner->ibmr.lkey);
	}
	mlxr_write_signature(seg, region, wr->key, wr->access);
	seg = commit_part(sq, signature_bytes, MLX5_OPCODE_UMR, flags, wr->key);
	mlxr_write_psv(seg, region->protection->memory_psv, &wr->mr->sig_attrs->mem);
	seg = commit_part(sq, PSV_BYTES, MLX5_OPCODE_SET_PSV, seed_flags, 0);
	mlxr_write_psv(seg, region->protection->wire_psv, &wr->mr->sig_attrs->wire);
	mlxr_sq_commit(sq, sq->span.next, PSV_BYTES, wr->wr.wr_id, (struct mlxr_ending){
		MLX5_OPCODE_SET_PSV, seed_flags | (flags & cpu_to_be32(CQE)), 0, IB_WC_REG_MR
	});
	return 0;
}

/* For an opcode that the QP does not take in its state. */
static noinline __cold int build_marker_or_refuse(struct mlxr_sq *sq, const struct ib_send_wr *wr,
						  u64 opcode)
{
	bool is_marker = sq->state == IB_QPS_ERR && wr->opcode == IB_WR_RDMA_WRITE && !wr->num_sge;

	if (sq->is_dead && (!is_marker || wr->next))
		return mlxr_refuse_value(&sq->refusal, -EIO, NULL, 0);
	if (is_marker) {
		int err = build_transfer(sq, &drain_marker, wr);

		return !err && sq->is_dead ? MLXR_MARKER_TAKEN : err;
	}
	if (!sq->open_opcodes)
		return mlxr_refuse(&sq->refusal, -EINVAL, "state" AS_STATE, sq->state,
				   "comes before" AS_STATE, IB_QPS_RTS);
	if (sq->type == IB_QPT_RC && opcode & (ATOMIC_OPCODES | MASKED_OPCODES))
		return mlxr_refuse_value(&sq->refusal, -EOPNOTSUPP,
					 "the device lacks atomic opcode" AS_OPCODE, wr->opcode);
	return mlxr_refuse(&sq->refusal, -EINVAL, "opcode" AS_OPCODE, wr->opcode,
			   "does not suit QP type" AS_QP_TYPE, sq->type);
}

int mlxr_sq_build(struct mlxr_sq *sq, const struct ib_send_wr *wr)
{
	u32 opcode = wr->opcode;

	if (unlikely(opcode >= ARRAY_SIZE(mlxr_operations)))
		return build_marker_or_refuse(sq, wr, 0);
	if (unlikely(!(sq->open_opcodes >> opcode & 1)))
		return build_marker_or_refuse(sq, wr, BIT_ULL(opcode));

	if (opcode == IB_WR_LOCAL_INV)
		return build_invalidation(sq, wr);
	if (opcode == IB_WR_REG_MR)
		return build_registration(sq, reg_wr(wr));
	if (opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_RDMA_READ)
		return build_rdma(sq, &mlxr_operations[opcode], wr);
	if (opcode == IB_WR_REG_MR_INTEGRITY)
		return build_integrity(sq, reg_wr(wr));
	return build_transfer(sq, &mlxr_operations[opcode], wr);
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

bool mlxr_sq_flush_one(struct mlxr_sq *sq, struct ib_wc *wc)
{
	while (sq->retired != sq->posted) {
		wc->status = IB_WC_WR_FLUSH_ERR;
		wc->vendor_err = 0;
		if (mlxr_sq_retire_error(sq, sq->tail, wc))
			return true;
	}
	return false;
}
