// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_cache.h>

#include "datapath/doorbell.h"
#include "datapath/queues.h"
#include "fw/trace.h"
#include "wq/cqe.h"

#define QPN_BITS	cpu_to_be32(MLXR_QPN_MASK)
#define NO_QPN		(~QPN_BITS)

/* Follows the consumer index to another fragment, lap or ring. */
static noinline void open_cq_span(struct mlxr_cq *cq)
{
	struct mlxr_span span = mlxr_ring_span(&cq->ring, cq->fw.core.cons_index,
					       cq->ring.mask + 1);

	cq->span.end = span.end;
	WRITE_ONCE(cq->span.next, span.next);
	WRITE_ONCE(cq->owner, mlxr_cqe_lap(&cq->ring, cq->fw.core.cons_index));
}

void mlxr_cq_start(struct mlxr_cq *cq)
{
	spin_lock_init(&cq->lock);
	cq->next_ring = cq->ring;
	cq->stride = BIT(cq->ring.log_stride);
	ida_init(&cq->taken_seats);
	memset32((u32 *)cq->seats.qpns, (__force u32)NO_QPN, MLXR_CQ_SEATS);
	INIT_LIST_HEAD(&cq->dead_sends);
	INIT_LIST_HEAD(&cq->dead_receives);
	INIT_WORK(&cq->wake_work, mlxr_cq_wake);
	open_cq_span(cq);
}

/* The seat is only a hint, and the QP's number decides. */
static __always_inline bool is_seated(const struct mlxr_cq *cq, const struct mlx5_cqe64 *cqe,
				      size_t seat)
{
	return (READ_ONCE(cqe->sop_drop_qpn) & QPN_BITS) == cq->seats.qpns[seat];
}

static noinline struct mlxr_queue_pair *seat_qp(struct mlxr_cq *cq, u32 qpn, size_t seat)
{
	struct mlxr_dev *dev = to_mlxr_dev(cq->ibcq.device);
	/* The QP outlives our hold on the CQ's lock, since its destruction purges this CQ. */
	struct mlxr_resource *resource = xa_load(&dev->qps, qpn);

	if (unlikely(!resource)) {
		ibdev_warn_ratelimited(&dev->ibdev, "CQ %u has a completion of unknown QP %u\n",
				       cq->fw.core.cqn, qpn);
		return NULL;
	}
	cq->seats.qpns[seat] = cpu_to_be32(qpn);
	cq->seats.qps[seat] = container_of(resource, struct mlxr_queue_pair, resource);
	return cq->seats.qps[seat];
}

static struct mlxr_queue_pair *find_qp(struct mlxr_cq *cq, const struct mlx5_cqe64 *cqe,
				       bool is_send)
{
	size_t seat = mlxr_cqe_seat(cqe, is_send);

	if (is_seated(cq, cqe, seat))
		return cq->seats.qps[seat];
	return seat_qp(cq, mlxr_cqe_qpn(cqe), seat);
}

static u64 retire_shared(struct mlxr_srq *srq, const struct mlx5_cqe64 *cqe)
{
	u64 wr_id;

	spin_lock(&srq->rq.lock);
	wr_id = mlxr_srq_retire(&srq->rq, be16_to_cpu(cqe->wqe_counter));
	spin_unlock(&srq->rq.lock);
	return wr_id;
}

static void repost_shared(struct mlxr_srq *srq, const struct mlx5_cqe64 *cqe)
{
	spin_lock(&srq->rq.lock);
	mlxr_srq_repost(&srq->rq, be16_to_cpu(cqe->wqe_counter));
	mlxr_publish_receives(srq->memory.record.db, srq->rq.posted);
	spin_unlock(&srq->rq.lock);
}

static u64 retire_receive(struct mlxr_queue_pair *qp, const struct mlx5_cqe64 *cqe)
{
	return qp->srq ? retire_shared(qp->srq, cqe) : mlxr_rq_retire(&qp->receive.rq);
}

static __always_inline void begin_completion(struct mlxr_queue_pair *qp, struct ib_wc *wc)
{
	wc->qp = &qp->ibqp;
	wc->status = IB_WC_SUCCESS;
	wc->vendor_err = 0;
	wc->wc_flags = 0;
}

static noinline bool complete_error(struct mlxr_cq *cq, struct mlx5_cqe64 *cqe, struct ib_wc *wc)
{
	const struct mlx5_err_cqe *error = (const void *)cqe;
	bool is_send = get_cqe_opcode(cqe) == MLX5_CQE_REQ_ERR;
	struct mlxr_queue_pair *qp = find_qp(cq, cqe, is_send);

	if (!qp)
		return false;
	begin_completion(qp, wc);
	wc->status = mlxr_cqe_status(error);
	wc->vendor_err = error->vendor_err_synd;
	wc->byte_len = 0;
	if (!is_send && qp->srq && wc->status == IB_WC_REM_ABORT_ERR &&
	    wc->vendor_err == MLXR_VENDOR_RECEIVE_RETURNED) {
		repost_shared(qp->srq, cqe);
		return false;
	}
	mlxr_log_failure(qp, error, is_send);
	if (is_send)
		return mlxr_sq_retire_error(&qp->send.sq, be16_to_cpu(cqe->wqe_counter), wc);
	wc->wr_id = retire_receive(qp, cqe);
	wc->opcode = IB_WC_RECV;
	return true;
}

/* The transfer itself succeeds, and its consumer asks the MR afterwards. */
static noinline void note_signature_error(struct mlxr_dev *dev, const struct mlx5_cqe64 *cqe)
{
	static const char *const fields[] = {
		[IB_SIG_BAD_GUARD] = "guard",
		[IB_SIG_BAD_REFTAG] = "reference tag",
		[IB_SIG_BAD_APPTAG] = "application tag",
	};
	struct ib_sig_err error = mlxr_cqe_signature_error((const void *)cqe);
	struct mlxr_protection *protection;

	xa_lock(&dev->datapath->signatures);
	protection = xa_load(&dev->datapath->signatures, mlx5_mkey_to_idx(error.key));
	if (protection) {
		protection->error = error;
		WRITE_ONCE(protection->failed, true);
		WRITE_ONCE(protection->expected_errors, protection->expected_errors + 1);
	}
	xa_unlock(&dev->datapath->signatures);
	ibdev_warn_ratelimited(&dev->ibdev, "key %#x: the %s at offset %llu is %#x, not %#x\n",
			       error.key, fields[error.err_type], error.sig_err_offset,
			       error.actual, error.expected);
}

static __always_inline void complete_send(struct mlxr_queue_pair *qp, const struct mlx5_cqe64 *cqe,
					  struct ib_wc *wc)
{
	begin_completion(qp, wc);
	mlxr_sq_retire(&qp->send.sq, be16_to_cpu(cqe->wqe_counter), wc);
	/* Only a READ or an atomic has a length in the verbs, and only a READ in the entry. */
	wc->byte_len = wc->opcode == IB_WC_RDMA_READ ? be32_to_cpu(cqe->byte_cnt) : sizeof(u64);
}

static void describe_sender(struct mlxr_queue_pair *qp, struct mlx5_cqe64 *cqe, struct ib_wc *wc)
{
	bool has_lids = mlxr_is_infiniband(&to_mlxr_dev(qp->ibqp.device)->caps);

	mlxr_cqe_decode_datagram(cqe, has_lids, wc);
	/* QP1 hears every partition, and its answer goes back under the request's key. */
	if (has_lids && qp->ibqp.qp_type == IB_QPT_GSI)
		ib_find_cached_pkey(qp->ibqp.device, MLXR_PORT, be32_to_cpu(cqe->pkey),
				    &wc->pkey_index);
}

static bool is_receive(u8 opcode)
{
	return opcode >= MLX5_CQE_RESP_WR_IMM && opcode <= MLX5_CQE_RESP_SEND_INV;
}

/* Returns whether the entry has made a completion. */
static noinline bool complete_any(struct mlxr_cq *cq, struct mlx5_cqe64 *cqe, struct ib_wc *wc)
{
	u8 opcode = get_cqe_opcode(cqe);
	struct mlxr_queue_pair *qp;

	switch (opcode) {
	case MLX5_CQE_RESP_WR_IMM ... MLX5_CQE_RESP_SEND_INV:
		qp = find_qp(cq, cqe, false);
		if (!qp)
			return false;
		begin_completion(qp, wc);
		wc->wr_id = retire_receive(qp, cqe);
		mlxr_cqe_decode_receive(cqe, opcode, wc);
		if (qp->is_datagram)
			describe_sender(qp, cqe, wc);
		return true;
	case MLX5_CQE_REQ:
		qp = find_qp(cq, cqe, true);
		if (qp)
			complete_send(qp, cqe, wc);
		return qp;
	case MLX5_CQE_REQ_ERR:
	case MLX5_CQE_RESP_ERR:
		return complete_error(cq, cqe, wc);
	case MLX5_CQE_SIG_ERR:
		note_signature_error(to_mlxr_dev(cq->ibcq.device), cqe);
		break;
	case MLX5_CQE_RESIZE_CQ:
		cq->ring = cq->next_ring;
		cq->span.end = NULL;
		break;
	default:
		ibdev_warn_ratelimited(cq->ibcq.device, "CQ %u has an entry of unknown kind %u\n",
				       cq->fw.core.cqn, opcode);
	}
	return false;
}

/*
 * The short lane: a success of a seated QP, and for a receive one of its own connected queue.
 * Returns false, with nothing changed, for an entry that needs complete_any().
 */
static __always_inline bool complete_plain(struct mlxr_cq *cq, const struct mlx5_cqe64 *cqe,
					   u8 opcode, struct ib_wc *wc)
{
	struct mlxr_queue_pair *qp;
	size_t seat;

	if (opcode == MLX5_CQE_REQ) {
		seat = mlxr_cqe_seat(cqe, true);
		if (unlikely(!is_seated(cq, cqe, seat)))
			return false;
		complete_send(cq->seats.qps[seat], cqe, wc);
		return true;
	}
	seat = mlxr_cqe_seat(cqe, false);
	if (unlikely(!is_receive(opcode) || !is_seated(cq, cqe, seat)))
		return false;
	qp = cq->seats.qps[seat];
	if (unlikely(qp->srq || qp->is_datagram))
		return false;
	begin_completion(qp, wc);
	wc->wr_id = mlxr_rq_retire(&qp->receive.rq);
	mlxr_cqe_decode_receive(cqe, opcode, wc);
	return true;
}

static __always_inline void pass_entry(struct mlxr_cq *cq, void *cqe)
{
	cq->fw.core.cons_index++;
	cqe += cq->stride;
	if (likely(cqe < cq->span.end))
		WRITE_ONCE(cq->span.next, cqe);
	else
		open_cq_span(cq);
}

static __always_inline void publish_consumer_index(struct mlxr_cq *cq)
{
	/* Our reads and writes of the entries come before the card's next writes to them. */
	dma_rmb();
	dma_wmb();
	mlx5_cq_set_ci(&cq->fw.core);
}

/* @taken completions lie before @wc, and there is room for @left more. Returns how many it adds. */
static noinline __cold int flush_and_trace(struct mlxr_cq *cq, struct ib_wc *wc, int taken,
					   int left)
{
	int flushed = cq->is_dead ? mlxr_cq_flush(cq, left, wc) : 0, i;

	for (i = -taken; i < flushed; i++)
		trace_mlx5_rdma_completion(wc + i);
	return flushed;
}

static noinline int take_completions(struct mlxr_cq *cq, int budget, struct ib_wc *wc)
{
	unsigned long flags;
	int taken = 0;

	spin_lock_irqsave(&cq->lock, flags);
	/* The compiler would keep the lock's address too, and save one more register. */
	OPTIMIZER_HIDE_VAR(cq);
	while (taken < budget) {
		struct mlx5_cqe64 *cqe = cq->span.next;
		u8 op_own = READ_ONCE(cqe->op_own), opcode = op_own >> 4;

		if ((op_own ^ cq->owner) & MLX5_CQE_OWNER_MASK)
			break;
		/* The rest of the entry may have been stale until the owner bit turned. */
		dma_rmb();
		if (likely(complete_plain(cq, cqe, opcode, wc))) {
			wc++;
			taken++;
			pass_entry(cq, cqe);
			continue;
		}
		if (opcode == MLX5_CQE_INVALID)
			break;
		if (complete_any(cq, cqe, wc)) {
			wc++;
			taken++;
		}
		pass_entry(cq, cq->span.next);
	}
	publish_consumer_index(cq);
	if (unlikely(cq->is_dead) || trace_mlx5_rdma_completion_enabled())
		taken += flush_and_trace(cq, wc, taken, budget - taken);
	spin_unlock_irqrestore(&cq->lock, flags);
	return taken;
}

/*
 * An empty CQ costs no lock, but for a lap after a resize. The glance can miss an entry only while
 * another poller or a resize is at work, and arming does not rely on it.
 */
int mlxr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	const struct mlx5_cqe64 *next;
	u8 op_own;

	/* This keeps a resize from freeing the ring. */
	rcu_read_lock_sched();
	next = READ_ONCE(cq->span.next);
	op_own = READ_ONCE(next->op_own);
	rcu_read_unlock_sched();
	if ((op_own ^ READ_ONCE(cq->owner)) & MLX5_CQE_OWNER_MASK && !READ_ONCE(cq->is_dead))
		return 0;
	return take_completions(cq, budget, wc);
}

/* The card fires at once when it is armed behind its producer, so no event can be missed. */
int mlxr_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	u32 consumed;

	/* Pairs with mlxr_cq_wake(). */
	smp_store_mb(cq->is_armed, true);
	if (unlikely(READ_ONCE(cq->is_dead))) {
		queue_work(to_mlxr_dev(ibcq->device)->event_queue, &cq->wake_work);
		return 0;
	}
	consumed = READ_ONCE(cq->fw.core.cons_index);
	if (unlikely((flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED))
		mlx5_cq_arm(&cq->fw.core, MLX5_CQ_DB_REQ_NOT_SOL, cq->uar, consumed);
	else
		mlx5_cq_arm(&cq->fw.core, MLX5_CQ_DB_REQ_NOT, cq->uar, consumed);
	return 0;
}

static void drop_purged_cqe(struct mlx5_cqe64 *cqe, void *context)
{
	struct mlxr_queue_pair *qp = context;
	u8 opcode = get_cqe_opcode(cqe);

	if (opcode == MLX5_CQE_SIG_ERR)
		note_signature_error(to_mlxr_dev(qp->ibqp.device), cqe);
	else if (qp->srq && opcode != MLX5_CQE_REQ && opcode != MLX5_CQE_REQ_ERR)
		retire_shared(qp->srq, cqe);
}

static void skip_to_cqe(struct mlxr_cq *cq, u32 consumed)
{
	cq->fw.core.cons_index = consumed;
	publish_consumer_index(cq);
	open_cq_span(cq);
}

static void unseat_qp(struct mlxr_cq *cq, const struct mlxr_queue_pair *qp)
{
	int seat;

	for (seat = 0; seat < MLXR_CQ_SEATS; seat++)
		if (cq->seats.qps[seat] == qp)
			cq->seats.qpns[seat] = NO_QPN;
}

/* A QP's two queues may be on different CQs, each under its own lock. */
static void delist_dead_qp(struct mlxr_cq *cq, struct mlxr_queue_pair *qp)
{
	const struct ib_qp *ibqp = &qp->ibqp;

	if (&cq->ibcq == ibqp->send_cq || !ibqp->send_cq)
		mlxr_cq_delist(cq, &qp->send.in_dead_cq);
	if (&cq->ibcq == ibqp->recv_cq || !ibqp->recv_cq)
		mlxr_cq_delist(cq, &qp->receive.in_dead_cq);
}

void mlxr_cq_purge(struct mlxr_cq *cq, struct mlxr_queue_pair *qp)
{
	mutex_lock(&cq->resize_mutex);
	spin_lock_irq(&cq->lock);
	skip_to_cqe(cq, mlxr_cqe_ring_purge(&cq->ring, cq->fw.core.cons_index, qp->resource.number,
					    drop_purged_cqe, qp));
	unseat_qp(cq, qp);
	if (cq->is_dead)
		delist_dead_qp(cq, qp);
	spin_unlock_irq(&cq->lock);
	mutex_unlock(&cq->resize_mutex);
}

void mlxr_cq_finish_resize(struct mlxr_cq *cq)
{
	spin_lock_irq(&cq->lock);
	/* A poller that reached the old ring's last entry has moved on by itself. */
	if (cq->ring.frags != cq->next_ring.frags) {
		u32 consumed =
			mlxr_cqe_ring_move(&cq->ring, &cq->next_ring, cq->fw.core.cons_index);

		cq->ring = cq->next_ring;
		skip_to_cqe(cq, consumed);
	}
	spin_unlock_irq(&cq->lock);
	synchronize_rcu();
}
