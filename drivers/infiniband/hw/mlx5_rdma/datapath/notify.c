// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Calling a CQ's handler. ib_free_cq() stops the handler's work before it destroys the CQ, and an
 * event for a purged completion may come later still. A CQ without a QP has nothing to report, so
 * it stays silent from its last QP's end on. That needs no help from the RDMA core.
 */
#include "datapath/queues.h"

void mlxr_cq_notify(struct mlxr_cq *cq)
{
	WRITE_ONCE(cq->is_armed, false);
	if (unlikely(!atomic_read(&cq->queue_pairs) && !cq->user_uar))
		WRITE_ONCE(cq->has_missed_event, true);
	else if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

/* A call that has seen the earlier count of QPs ends before this does. */
static void await_handler(struct mlxr_cq *cq)
{
	synchronize_irq(cq->fw.core.irqn);
	/* A flush would never end when an event handler, on the same queue, is the caller. */
	if (cancel_work_sync(&cq->wake_work))
		queue_work(to_mlxr_dev(cq->ibcq.device)->event_queue, &cq->wake_work);
}

int mlxr_cq_attach(struct mlxr_cq *cq)
{
	int seat = ida_alloc(&cq->taken_seats, GFP_KERNEL);

	if (seat < 0 || atomic_inc_return(&cq->queue_pairs) > 1)
		return seat;
	await_handler(cq);
	/* That event has used up an arm, which the consumer still counts on. */
	if (READ_ONCE(cq->has_missed_event)) {
		WRITE_ONCE(cq->has_missed_event, false);
		mlxr_arm_cq(&cq->ibcq, IB_CQ_NEXT_COMP);
	}
	return seat;
}

void mlxr_cq_detach(struct mlxr_cq *cq, u32 seat)
{
	ida_free(&cq->taken_seats, seat);
	if (atomic_dec_and_test(&cq->queue_pairs))
		await_handler(cq);
}
