// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/doorbell.h"
#include "datapath/queues.h"
#include "fw/trace.h"

/* Requests are traced as they are offered, since a posted one may be gone at any moment. */
static noinline __cold void trace_sends(const struct ib_qp *ibqp, const struct ib_send_wr *wr)
{
	for (; wr; wr = wr->next)
		trace_mlx5_rdma_post_send(ibqp, wr);
}

static noinline __cold void trace_receives(const struct ib_device *ibdev, bool is_srq, u32 number,
					   const struct ib_recv_wr *wr)
{
	for (; wr; wr = wr->next)
		trace_mlx5_rdma_post_recv(ibdev, is_srq, number, wr);
}

static __always_inline struct mlxr_queue_pair *qp_of_sq(struct mlxr_sq *sq)
{
	return container_of(sq, struct mlxr_queue_pair, send.sq);
}

static __always_inline void end_chain(struct mlxr_sq *sq)
{
	mlxr_sq_end_chain(sq);
	mlxr_ring_doorbell(qp_of_sq(sq)->send.record, sq->head, qp_of_sq(sq)->send.doorbell,
			   sq->last);
}

static int stop_posting(struct mlxr_queue_pair *qp, const char *verb,
			const struct mlxr_refusal *why, int err)
{
	struct mlxr_dev *dev = to_mlxr_dev(qp->ibqp.device);

	if (err != MLXR_MARKER_TAKEN)
		return mlxr_log_refusal(dev, verb, qp->ibqp.qp_num, why, err);
	mlxr_resource_die(dev, &qp->resource);
	return 0;
}

/* The requests before a refused one still run. */
static noinline __cold int stop_sends(struct mlxr_sq *sq, int err, unsigned long flags)
	__releases(&sq->lock)
{
	struct mlxr_refusal why = sq->refusal;

	if (be32_to_cpu(*qp_of_sq(sq)->send.record) != sq->head)
		end_chain(sq);
	spin_unlock_irqrestore(&sq->lock, flags);
	return stop_posting(qp_of_sq(sq), "post_send", &why, err);
}

int mlxr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct mlxr_sq *sq = &to_mlxr_queue_pair(ibqp)->send.sq;
	unsigned long flags;
	int err;

	if (unlikely(!wr))
		return 0;
	/* The compiler would keep the QP's address beside this one, and save more registers. */
	OPTIMIZER_HIDE_VAR(sq);
	if (trace_mlx5_rdma_post_send_enabled())
		trace_sends(&qp_of_sq(sq)->ibqp, wr);
	spin_lock_irqsave(&sq->lock, flags);
	do {
		if (likely(mlxr_sq_build_short(sq, wr)))
			continue;
		err = mlxr_sq_build(sq, wr);
		if (unlikely(err)) {
			if (err < 0)
				*bad_wr = wr;
			return stop_sends(sq, err, flags);
		}
	} while ((wr = wr->next));
	end_chain(sq);
	spin_unlock_irqrestore(&sq->lock, flags);
	return 0;
}

static __always_inline void publish_rq(struct mlxr_rq *rq)
{
	mlxr_publish_receives(container_of(rq, struct mlxr_queue_pair, receive.rq)->receive.record,
			      rq->posted);
}

static noinline __cold int stop_receives(struct mlxr_rq *rq, int err, unsigned long flags)
	__releases(&rq->lock)
{
	struct mlxr_queue_pair *qp = container_of(rq, struct mlxr_queue_pair, receive.rq);
	struct mlxr_refusal why = rq->refusal;

	publish_rq(rq);
	spin_unlock_irqrestore(&rq->lock, flags);
	if (qp->srq)
		err = mlxr_refuse_value(&why, -EINVAL, "receives go to SRQ",
					qp->srq->resource.number);
	return stop_posting(qp, "post_recv", &why, err);
}

int mlxr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct mlxr_rq *rq = &to_mlxr_queue_pair(ibqp)->receive.rq;
	unsigned long flags;
	int err;

	if (trace_mlx5_rdma_post_recv_enabled())
		trace_receives(ibqp->device, false, ibqp->qp_num, wr);
	OPTIMIZER_HIDE_VAR(rq);
	spin_lock_irqsave(&rq->lock, flags);
	for (; wr; wr = wr->next) {
		if (likely(mlxr_rq_build_short(rq, wr)))
			continue;
		err = mlxr_rq_build(rq, wr);
		if (unlikely(err)) {
			if (err < 0)
				*bad_wr = wr;
			return stop_receives(rq, err, flags);
		}
	}
	publish_rq(rq);
	spin_unlock_irqrestore(&rq->lock, flags);
	return 0;
}

int mlxr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	if (trace_mlx5_rdma_post_recv_enabled())
		trace_receives(ibsrq->device, true, srq->resource.number, wr);
	spin_lock_irqsave(&srq->rq.lock, flags);
	for (; wr; wr = wr->next) {
		if (likely(mlxr_srq_build_short(&srq->rq, wr)))
			continue;
		err = mlxr_srq_build(&srq->rq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			mlxr_log_refusal(to_mlxr_dev(ibsrq->device), "post_srq_recv", 0,
					 &srq->rq.refusal, err);
			break;
		}
	}
	mlxr_publish_receives(srq->memory.record.db, srq->rq.posted);
	spin_unlock_irqrestore(&srq->rq.lock, flags);
	return err;
}

/* RESET restarts the card's counters but leaves the records, which it would take for new work. */
void mlxr_queues_set_state(struct mlxr_queue_pair *qp, enum ib_qp_state state)
{
	spin_lock_irq(&qp->send.sq.lock);
	mlxr_sq_set_state(&qp->send.sq, state);
	if (state == IB_QPS_RESET)
		WRITE_ONCE(*qp->send.record, 0);
	spin_unlock_irq(&qp->send.sq.lock);

	spin_lock_irq(&qp->receive.rq.lock);
	mlxr_rq_set_state(&qp->receive.rq, state);
	if (state == IB_QPS_RESET)
		WRITE_ONCE(*qp->receive.record, 0);
	spin_unlock_irq(&qp->receive.rq.lock);
}
