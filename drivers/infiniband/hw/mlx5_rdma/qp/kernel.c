// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The queues of a QP on which the driver itself posts. */
#include "fw/vectors.h"
#include "qp/qp.h"
#include "wq/cqe.h"

static u32 kernel_qp_flags(const struct mlxr_caps *caps, enum ib_qp_type type)
{
	return (caps->blocks_loopback ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0) |
	       (caps->datagram_offloads && type == IB_QPT_UD ? IB_QP_CREATE_IPOIB_UD_LSO : 0) |
	       (caps->qp1_aliases && type == IB_QPT_UD ? MLXR_QP_CREATE_AS_QP1 : 0) |
	       (caps->wq.signatures && type == IB_QPT_RC ? IB_QP_CREATE_INTEGRITY_EN : 0);
}

static int plan_kernel_qp(struct mlxr_dev *dev, const struct ib_qp_init_attr *init,
			  struct mlxr_qp_shape *shape, struct mlxr_refusal *why)
{
	enum ib_qp_type type = init->qp_type;
	const struct ib_qp_cap *receives = init->srq ? &(struct ib_qp_cap){} : &init->cap;

	if ((type != IB_QPT_RC && type != IB_QPT_UC && !mlxr_is_datagram(type)) ||
	    (type == IB_QPT_SMI && !mlxr_is_infiniband(&dev->caps)))
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "a kernel consumer cannot have QP type" AS_QP_TYPE, type);
	if (init->create_flags & ~kernel_qp_flags(&dev->caps, type))
		return mlxr_refuse(why, -EOPNOTSUPP, "create_flags" AS_HEX, init->create_flags,
				   "has bits outside this QP type's" AS_HEX,
				   kernel_qp_flags(&dev->caps, type));
	if (!init->send_cq && (init->cap.max_send_wr || !init->recv_cq))
		return mlxr_refuse_value(why, -EINVAL, "there is no send_cq for max_send_wr",
					 init->cap.max_send_wr);
	if (!init->recv_cq && (init->cap.max_recv_wr || init->srq))
		return mlxr_refuse_value(why, -EINVAL, "there is no recv_cq for max_recv_wr",
					 init->cap.max_recv_wr);

	shape->is_privileged = true;
	if (mlxr_size_rq(&dev->caps.wq, receives, &shape->rq, why))
		return -EINVAL;
	return mlxr_size_sq(&dev->caps.wq, init, &shape->sq, why);
}

static int alloc_kernel_queues(struct mlxr_dev *dev, struct mlxr_qp *qp, int node)
{
	const struct mlxr_qp_shape *shape = &qp->shape;
	struct mlxr_rq *rq = &qp->queues.receive.rq;
	struct mlxr_sq *sq = &qp->queues.send.sq;
	u32 rq_bytes = mlxr_wq_bytes(&shape->rq);
	int err;

	rq->wr_ids = kvmalloc_node(shape->rq.entries * sizeof(*rq->wr_ids), GFP_KERNEL, node);
	sq->slots = kvmalloc_node(shape->sq.entries * sizeof(*sq->slots), GFP_KERNEL, node);
	sq->bounce = kmalloc_node(shape->sq.request_bytes, GFP_KERNEL, node);
	if (!rq->wr_ids || !sq->slots || !sq->bounce)
		return -ENOMEM;
	err = mlxr_memory_alloc_node(dev->mdev, &qp->memory, rq_bytes + mlxr_wq_bytes(&shape->sq),
				     node);
	if (err)
		return err;

	mlxr_ring_init(&rq->ring, qp->memory.buffer.frags, 0, shape->rq.entries,
		       shape->rq.log_stride);
	mlxr_ring_init(&sq->ring, qp->memory.buffer.frags, rq_bytes, shape->sq.entries,
		       shape->sq.log_stride);
	qp->queues.receive.record = &qp->memory.record.db[MLX5_RCV_DBR];
	qp->queues.send.record = &qp->memory.record.db[MLX5_SND_DBR];
	return 0;
}

/* Where a consumer names only one CQ, it stands for both. */
static int attach_cqs(struct mlxr_qp *qp, const struct ib_qp_init_attr *init)
{
	struct mlxr_cq *send_cq = to_mlxr_cq(init->send_cq ? init->send_cq : init->recv_cq);
	struct mlxr_cq *receive_cq = init->recv_cq ? to_mlxr_cq(init->recv_cq) : send_cq;
	int seat = mlxr_cq_attach(send_cq);

	if (seat < 0)
		return seat;
	qp->send_cq = send_cq;
	qp->send_seat = seat;
	if (receive_cq != send_cq)
		seat = mlxr_cq_attach(receive_cq);
	if (seat < 0)
		return seat;
	qp->receive_cq = receive_cq;
	qp->receive_seat = seat;
	if (mlxr_qp_device(qp)->caps.user_indexes)
		qp->shape.user_index = mlxr_seats_index(qp->send_seat, qp->receive_seat);
	return 0;
}

int mlxr_kernel_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			   struct mlxr_refusal *why)
{
	const struct mlxr_qp_shape *shape = &qp->shape;
	struct mlxr_queue_pair *queues = &qp->queues;
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	int err = plan_kernel_qp(dev, init, &qp->shape, why);
	const struct mlxr_kernel_uar *uar;

	if (!err)
		err = attach_cqs(qp, init);
	if (!err)
		err = alloc_kernel_queues(dev, qp, mlxr_vector_node(dev, qp->send_cq->fw.vector));
	if (err)
		return err;
	uar = mlxr_vector_uar(dev, qp->send_cq->fw.vector);
	qp->object.uses.uar = uar->object.id;
	qp->shape.uar_page = uar->object.id.number;
	queues->srq = init->srq ? to_mlxr_srq(init->srq) : NULL;
	queues->is_datagram = mlxr_is_datagram(init->qp_type);

	INIT_LIST_HEAD(&queues->receive.in_dead_cq);
	INIT_LIST_HEAD(&queues->send.in_dead_cq);
	spin_lock_init(&queues->receive.rq.lock);
	mlxr_rq_init(&queues->receive.rq, &dev->caps.wq, &shape->rq);

	spin_lock_init(&queues->send.sq.lock);
	queues->send.doorbell = uar->map + MLX5_BF_OFFSET;
	queues->send.sq.umr.local_dma_lkey = queues->ibqp.pd->local_dma_lkey;
	mlxr_sq_init(&queues->send.sq, &dev->caps.wq, &shape->sq, init);

	qp->granted.max_send_wr = shape->sq.max_wr;
	qp->granted.max_send_sge = shape->sq.max_sge;
	qp->granted.max_inline_data = shape->sq.max_inline;
	qp->granted.max_recv_wr = shape->rq.max_wr;
	qp->granted.max_recv_sge = shape->rq.max_sge;
	return 0;
}

void mlxr_kernel_qp_die(struct mlxr_resource *resource)
{
	struct mlxr_qp *qp = container_of(resource, struct mlxr_qp, queues.resource);
	bool was_dead = qp->queues.send.sq.is_dead;

	mlxr_queues_flush(&qp->queues, qp->send_cq, qp->receive_cq);
	if (qp->queues.srq && !was_dead)
		mlxr_qp_report(&qp->queues.ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
}

void mlxr_kernel_qp_free(struct mlxr_qp *qp)
{
	if (qp->send_cq)
		mlxr_cq_detach(qp->send_cq, qp->send_seat);
	if (qp->receive_cq && qp->receive_cq != qp->send_cq)
		mlxr_cq_detach(qp->receive_cq, qp->receive_seat);
	kvfree(qp->queues.receive.rq.wr_ids);
	kvfree(qp->queues.send.sq.slots);
	kfree(qp->queues.send.sq.bounce);
}

/* The library cleans a process's CQs. */
void mlxr_qp_purge_cqs(struct mlxr_qp *qp)
{
	if (qp->kind != MLXR_QP_KERNEL)
		return;
	mlxr_cq_purge(qp->send_cq, &qp->queues);
	if (qp->receive_cq != qp->send_cq)
		mlxr_cq_purge(qp->receive_cq, &qp->queues);
}
