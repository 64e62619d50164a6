/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ring of a completion queue, and the meaning of its entries. */
#ifndef MLXR_WQ_CQE_H
#define MLXR_WQ_CQE_H

#include <linux/mlx5/cq.h>
#include <mlxr/wqe.h>

#include "wq/ring.h"

/* Marks every entry as the card's. The ring then yields the last 64 bytes of each. */
void mlxr_cqe_ring_init(struct mlxr_ring *ring, const struct mlx5_buf_list *frags, u32 entries,
			u32 entry_bytes);

/* The owner bit of the entries that the card writes on the lap of @counter. */
static __always_inline bool mlxr_cqe_lap(const struct mlxr_ring *ring, u32 counter)
{
	return counter & (ring->mask + 1);
}

/* The entry at @counter, or NULL while it is the card's. */
static __always_inline struct mlx5_cqe64 *mlxr_cqe_at(const struct mlxr_ring *ring, u32 counter)
{
	struct mlx5_cqe64 *cqe = mlxr_ring_entry(ring, counter);
	u8 op_own = READ_ONCE(cqe->op_own);

	/* After a resize the counter may be on any lap of a ring that was never written. */
	if ((op_own ^ mlxr_cqe_lap(ring, counter)) & MLX5_CQE_OWNER_MASK ||
	    op_own >> 4 == MLX5_CQE_INVALID)
		return NULL;
	/* The rest of the entry may have been stale until the owner bit turned. */
	dma_rmb();
	return cqe;
}

static __always_inline u32 mlxr_cqe_qpn(const struct mlx5_cqe64 *cqe)
{
	return be32_to_cpu(cqe->sop_drop_qpn) & MLXR_QPN_MASK;
}

/* A kernel QP's user index, which each of its entries repeats, names its seat in both its CQs. */
#define MLXR_CQ_SEATS 64

static inline u32 mlxr_seats_index(u32 send_seat, u32 receive_seat)
{
	return (receive_seat % MLXR_CQ_SEATS) << 8 | send_seat % MLXR_CQ_SEATS;
}

static __always_inline size_t mlxr_cqe_seat(const struct mlx5_cqe64 *cqe, bool is_send)
{
	const u8 *index = (const u8 *)&cqe->srqn;

	return index[is_send ? 3 : 2] % MLXR_CQ_SEATS;
}

static __always_inline void mlxr_cqe_decode_receive(const struct mlx5_cqe64 *cqe, u8 opcode,
						    struct ib_wc *wc)
{
	wc->byte_len = be32_to_cpu(cqe->byte_cnt);
	wc->src_qp = be32_to_cpu(cqe->flags_rqpn) & MLXR_QPN_MASK;
	wc->opcode = IB_WC_RECV;
	if (opcode == MLX5_CQE_RESP_SEND)
		return;
	if (opcode == MLX5_CQE_RESP_SEND_INV) {
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(cqe->inval_rkey);
		return;
	}
	wc->wc_flags = IB_WC_WITH_IMM;
	wc->ex.imm_data = cqe->immediate;
	if (opcode == MLX5_CQE_RESP_WR_IMM)
		wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
}

/* Adds the sender's address, which only a datagram has. */
void mlxr_cqe_decode_datagram(struct mlx5_cqe64 *cqe, bool has_lids, struct ib_wc *wc);
enum ib_wc_status mlxr_cqe_status(const struct mlx5_err_cqe *cqe);
struct ib_sig_err mlxr_cqe_signature_error(const struct mlx5_sig_err_cqe *cqe);

/* Carries the unread entries over a resize, and returns the new consumer counter. */
u32 mlxr_cqe_ring_move(const struct mlxr_ring *from, const struct mlxr_ring *to, u32 consumed);

/* Removes a QP's entries, keeps the others in order, and returns the new consumer counter. */
u32 mlxr_cqe_ring_purge(const struct mlxr_ring *ring, u32 consumed, u32 qpn,
			void (*drop)(struct mlx5_cqe64 *cqe, void *context), void *context);

#endif
