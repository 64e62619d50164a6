// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completing work in place of a dead card, which writes no more entries. */
#include <linux/wait_bit.h>

#include "datapath/queues.h"
#include "wq/cqe.h"

static void enlist_dead_queue(struct mlxr_cq *cq, struct list_head *queue, struct list_head *list)
{
	struct mlxr_dev *dev = to_mlxr_dev(cq->ibcq.device);

	spin_lock_irq(&cq->lock);
	WRITE_ONCE(cq->is_dead, true);
	if (list_empty(queue))
		atomic_inc(&dev->datapath->unpolled);
	list_move_tail(queue, list);
	spin_unlock_irq(&cq->lock);
	queue_work(dev->event_queue, &cq->wake_work);
}

void mlxr_cq_delist(struct mlxr_cq *cq, struct list_head *queue)
{
	atomic_t *unpolled = &to_mlxr_dev(cq->ibcq.device)->datapath->unpolled;

	if (list_empty(queue))
		return;
	list_del_init(queue);
	if (atomic_dec_and_test(unpolled))
		wake_up_var(unpolled);
}

/*
 * A consumer that hears of the removal first may ignore the flush: nvme-rdma then sits out its I/O
 * time-out. The wait has a limit because nobody need poll a CQ that has no handler.
 */
void mlxr_flush_await(struct mlxr_dev *dev)
{
	atomic_t *unpolled = &dev->datapath->unpolled;

	flush_workqueue(dev->event_queue);
	wait_var_event_timeout(unpolled, !atomic_read(unpolled), HZ);
}

void mlxr_queues_flush(struct mlxr_queue_pair *qp, struct mlxr_cq *send_cq,
		       struct mlxr_cq *receive_cq)
{
	struct mlxr_rq *rq = &qp->receive.rq;
	struct mlxr_sq *sq = &qp->send.sq;

	spin_lock_irq(&sq->lock);
	mlxr_sq_die(sq);
	spin_unlock_irq(&sq->lock);
	spin_lock_irq(&rq->lock);
	mlxr_rq_die(rq);
	spin_unlock_irq(&rq->lock);

	enlist_dead_queue(send_cq, &qp->send.in_dead_cq, &send_cq->dead_sends);
	enlist_dead_queue(receive_cq, &qp->receive.in_dead_cq, &receive_cq->dead_receives);
}

/* A shared receive belongs to no QP yet, so there is no completion for it. */
void mlxr_srq_die(struct mlxr_resource *resource)
{
	struct mlxr_rq *rq = &container_of(resource, struct mlxr_srq, resource)->rq;

	spin_lock_irq(&rq->lock);
	mlxr_rq_die(rq);
	spin_unlock_irq(&rq->lock);
}

static bool flush_send(struct mlxr_queue_pair *qp, struct ib_wc *wc)
{
	bool found;

	spin_lock(&qp->send.sq.lock);
	found = mlxr_sq_flush_one(&qp->send.sq, wc);
	spin_unlock(&qp->send.sq.lock);
	return found;
}

static bool flush_receive(struct mlxr_queue_pair *qp, struct ib_wc *wc)
{
	struct mlxr_rq *rq = &qp->receive.rq;
	bool found;

	spin_lock(&rq->lock);
	found = rq->retired != rq->posted;
	if (found)
		wc->wr_id = mlxr_rq_retire(rq);
	spin_unlock(&rq->lock);
	return found;
}

int mlxr_cq_flush(struct mlxr_cq *cq, int budget, struct ib_wc *wc)
{
	int flushed = 0;

	while (flushed < budget) {
		bool sends = !list_empty(&cq->dead_sends);
		struct mlxr_queue_pair *qp;

		if (!sends && list_empty(&cq->dead_receives))
			break;
		qp = sends ? list_first_entry(&cq->dead_sends, typeof(*qp), send.in_dead_cq) :
			     list_first_entry(&cq->dead_receives, typeof(*qp), receive.in_dead_cq);
		wc[flushed] = (struct ib_wc){
			.status = IB_WC_WR_FLUSH_ERR,
			.opcode = IB_WC_RECV,
			.qp = &qp->ibqp,
		};
		if (sends ? flush_send(qp, wc + flushed) : flush_receive(qp, wc + flushed))
			flushed++;
		else
			mlxr_cq_delist(cq, sends ? &qp->send.in_dead_cq : &qp->receive.in_dead_cq);
	}
	return flushed;
}

/* Stands in for the interrupt. */
void mlxr_cq_wake(struct work_struct *work)
{
	struct mlxr_cq *cq = container_of(work, struct mlxr_cq, wake_work);
	bool has_work;

	synchronize_irq(cq->fw.core.irqn);
	spin_lock_irq(&cq->lock);
	has_work = !list_empty(&cq->dead_sends) || !list_empty(&cq->dead_receives) ||
		   mlxr_cqe_at(&cq->ring, cq->fw.core.cons_index);
	spin_unlock_irq(&cq->lock);
	/* Pairs with mlxr_arm_cq(), so that it sees the death or this sees the arm. */
	smp_mb();
	if (!has_work || !READ_ONCE(cq->is_armed))
		return;
	local_bh_disable();
	mlxr_cq_notify(cq);
	local_bh_enable();
}
