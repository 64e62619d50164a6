// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "datapath/queues.h"
#include "wq/cqe.h"

static noinline struct mlxr_queue_pair *look_up(struct mlxr_cq *cq, u32 qpn)
{
	struct mlxr_dev *dev = to_mlxr_dev(cq->ibcq.device);
	/* The QP outlives our hold on the CQ's lock, since its destruction purges this CQ. */
	struct mlxr_object *object = xa_load(&dev->qps, qpn);

	if (unlikely(!object)) {
		ibdev_warn_ratelimited(&dev->ibdev, "CQ %u has a completion of unknown QP %u\n",
				       cq->core.cqn, qpn);
		return NULL;
	}
	cq->last_qp = container_of(object, struct mlxr_queue_pair, object);
	return cq->last_qp;
}

static u64 retire_shared(struct mlxr_srq *srq, const struct mlx5_cqe64 *cqe)
{
	u64 wr_id;

	spin_lock(&srq->lock);
	wr_id = mlxr_srq_retire(&srq->rq, be16_to_cpu(cqe->wqe_counter));
	spin_unlock(&srq->lock);
	return wr_id;
}

static __always_inline u64 retire_receive(struct mlxr_queue_pair *qp, const struct mlx5_cqe64 *cqe)
{
	return qp->srq ? retire_shared(qp->srq, cqe) : mlxr_rq_retire(&qp->receive.rq);
}

static noinline void complete_error(struct mlxr_queue_pair *qp, struct mlx5_cqe64 *cqe,
				    struct ib_wc *wc)
{
	const struct mlx5_err_cqe *error = (const void *)cqe;
	bool is_send = mlxr_cqe_is_send(cqe);

	if (is_send) {
		mlxr_sq_retire(&qp->send.sq, be16_to_cpu(cqe->wqe_counter), wc);
	} else {
		wc->wr_id = retire_receive(qp, cqe);
		wc->opcode = IB_WC_RECV;
	}
	wc->status = mlxr_cqe_status(error);
	wc->vendor_err = error->vendor_err_synd;
	wc->byte_len = 0;

	if (wc->status != IB_WC_WR_FLUSH_ERR)
		ibdev_warn_ratelimited(qp->ibqp.device,
				       "QP %u: %s WQE %u failed: %s (completion opcode %d, syndrome %#x, vendor syndrome %#x)\n",
				       qp->ibqp.qp_num, is_send ? "send" : "receive",
				       be16_to_cpu(cqe->wqe_counter), ib_wc_status_msg(wc->status),
				       wc->opcode, error->syndrome, error->vendor_err_synd);
}

/* Returns false for an entry that yields no completion. */
static __always_inline bool complete_one(struct mlxr_cq *cq, struct mlx5_cqe64 *cqe,
					 struct ib_wc *wc)
{
	struct mlxr_queue_pair *qp = cq->last_qp;
	u8 opcode = get_cqe_opcode(cqe);

	if (unlikely(!qp || qp->object.number != mlxr_cqe_qpn(cqe))) {
		qp = look_up(cq, mlxr_cqe_qpn(cqe));
		if (unlikely(!qp))
			return false;
	}
	wc->qp = &qp->ibqp;
	wc->status = IB_WC_SUCCESS;
	wc->vendor_err = 0;
	wc->wc_flags = 0;

	if (opcode == MLX5_CQE_REQ) {
		/* Only a READ or an atomic has a length, in the verbs and in the entry. */
		wc->byte_len = be32_to_cpu(cqe->byte_cnt);
		mlxr_sq_retire(&qp->send.sq, be16_to_cpu(cqe->wqe_counter), wc);
	} else if (likely(opcode <= MLX5_CQE_RESP_SEND_INV)) {
		wc->wr_id = retire_receive(qp, cqe);
		mlxr_cqe_decode_receive(cqe, wc);
		if (qp->is_datagram)
			mlxr_cqe_decode_datagram(cqe, wc);
	} else {
		complete_error(qp, cqe, wc);
	}
	return true;
}

static __always_inline void give_back(struct mlxr_cq *cq, u32 consumed)
{
	cq->core.cons_index = consumed;
	/* Our reads and writes of the entries come before the card's next writes to them. */
	dma_rmb();
	dma_wmb();
	mlx5_cq_set_ci(&cq->core);
}

int mlxr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);
	struct mlx5_cqe64 *cqe;
	unsigned long flags;
	int polled = 0;
	u32 consumed;

	spin_lock_irqsave(&cq->lock, flags);
	consumed = cq->core.cons_index;
	while (polled < budget && (cqe = mlxr_cqe_at(&cq->ring, consumed))) {
		polled += complete_one(cq, cqe, wc + polled);
		consumed++;
	}
	if (consumed != cq->core.cons_index)
		give_back(cq, consumed);
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

/* The card fires at once when it is armed behind its producer, so no event can be missed. */
int mlxr_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	bool solicited_only = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct mlxr_cq *cq = to_mlxr_cq(ibcq);

	mlx5_cq_arm(&cq->core, solicited_only ? MLX5_CQ_DB_REQ_NOT_SOL : MLX5_CQ_DB_REQ_NOT,
		    cq->uar, READ_ONCE(cq->core.cons_index));
	return 0;
}

static void drop_entry(struct mlx5_cqe64 *cqe, void *context)
{
	struct mlxr_queue_pair *qp = context;

	if (qp->srq && !mlxr_cqe_is_send(cqe))
		retire_shared(qp->srq, cqe);
}

void mlxr_cq_purge(struct mlxr_cq *cq, struct mlxr_queue_pair *qp)
{
	spin_lock_irq(&cq->lock);
	give_back(cq, mlxr_cqe_ring_purge(&cq->ring, cq->core.cons_index, qp->object.number,
					  drop_entry, qp));
	cq->last_qp = NULL;
	spin_unlock_irq(&cq->lock);
}
