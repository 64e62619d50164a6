// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/doorbell.h"
#include "datapath/queues.h"

int mlxr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct mlxr_queue_pair *qp = to_mlxr_queue_pair(ibqp);
	struct mlx5_wqe_ctrl_seg *last = NULL, *built;
	struct mlxr_sq *sq = &qp->send.sq;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->send.lock, flags);
	for (; wr; wr = wr->next, last = built) {
		if (likely(mlxr_sq_takes_short_lane(sq, wr))) {
			built = mlxr_sq_build_short(sq, wr);
			continue;
		}
		built = mlxr_sq_build(sq, wr);
		if (IS_ERR(built)) {
			*bad_wr = wr;
			err = mlxr_log_refusal(to_mlxr_dev(ibqp->device), "post_send", ibqp->qp_num,
					       &sq->refusal, PTR_ERR(built));
			break;
		}
	}
	/* The requests before a refused one still run. */
	if (likely(last)) {
		mlxr_sq_end_chain(sq);
		mlxr_ring_doorbell(qp->send.record, sq->head, qp->send.doorbell, last);
	}
	spin_unlock_irqrestore(&qp->send.lock, flags);
	return err;
}

static __cold int refuse_receive(struct mlxr_queue_pair *qp, int err)
{
	struct mlxr_refusal *why = &qp->receive.rq.refusal;

	if (qp->srq)
		err = mlxr_refuse_value(why, -EINVAL, "receives go to SRQ", qp->srq->object.number);
	return mlxr_log_refusal(to_mlxr_dev(qp->ibqp.device), "post_recv", qp->ibqp.qp_num, why,
				err);
}

int mlxr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct mlxr_queue_pair *qp = to_mlxr_queue_pair(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->receive.lock, flags);
	for (; wr; wr = wr->next) {
		err = mlxr_rq_build(&qp->receive.rq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			err = refuse_receive(qp, err);
			break;
		}
	}
	mlxr_publish_receives(qp->receive.record, qp->receive.rq.posted);
	spin_unlock_irqrestore(&qp->receive.lock, flags);
	return err;
}

int mlxr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct mlxr_srq *srq = to_mlxr_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		err = mlxr_srq_build(&srq->rq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			mlxr_log_refusal(to_mlxr_dev(ibsrq->device), "post_srq_recv", 0,
					 &srq->rq.refusal, err);
			break;
		}
	}
	mlxr_publish_receives(srq->memory.record.db, srq->rq.posted);
	spin_unlock_irqrestore(&srq->lock, flags);
	return err;
}

/* RESET restarts the card's counters but leaves the records, which it would take for new work. */
void mlxr_queues_set_state(struct mlxr_queue_pair *qp, enum ib_qp_state state)
{
	spin_lock_irq(&qp->send.lock);
	mlxr_sq_set_state(&qp->send.sq, state);
	if (state == IB_QPS_RESET)
		WRITE_ONCE(*qp->send.record, 0);
	spin_unlock_irq(&qp->send.lock);

	spin_lock_irq(&qp->receive.lock);
	mlxr_rq_set_state(&qp->receive.rq, state);
	if (state == IB_QPS_RESET)
		WRITE_ONCE(*qp->receive.record, 0);
	spin_unlock_irq(&qp->receive.lock);
}
