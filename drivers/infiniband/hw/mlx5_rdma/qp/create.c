// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <mlxr/ifc.h>

#include "fw/command.h"
#include "qp/context.h"
#include "qp/qp.h"

/* With this user index, CQEs have the first format, in which only the QP number counts. */
#define NO_USER_INDEX 0xffffff

/* The receive queue comes first in the buffer, and the send queue follows it. */
struct layout {
	struct mlxr_wq_size rq;
	struct mlxr_wq_size sq;
};

static u32 flags_offered(const struct mlxr_caps *caps, enum ib_qp_type type)
{
	return (caps->blocks_loopback ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0) |
	       (caps->datagram_offloads && type == IB_QPT_UD ? IB_QP_CREATE_IPOIB_UD_LSO : 0) |
	       (caps->wq.signatures && type == IB_QPT_RC ? IB_QP_CREATE_INTEGRITY_EN : 0);
}

static int plan_layout(struct mlxr_dev *dev, const struct ib_qp_init_attr *init,
		       struct layout *layout, struct mlxr_refusal *why)
{
	enum ib_qp_type type = init->qp_type;
	const struct ib_qp_cap *receives = init->srq ? &(struct ib_qp_cap){} : &init->cap;

	if (type != IB_QPT_RC && type != IB_QPT_UC && type != IB_QPT_UD && type != IB_QPT_GSI)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the device lacks QP type", type);
	if (init->create_flags & ~flags_offered(&dev->caps, type))
		return mlxr_refuse(why, -EOPNOTSUPP, "create_flags", init->create_flags,
				   "has bits outside this QP type's",
				   flags_offered(&dev->caps, type));
	if (!init->send_cq && (init->cap.max_send_wr || !init->recv_cq))
		return mlxr_refuse_value(why, -EINVAL, "there is no send_cq for max_send_wr",
					 init->cap.max_send_wr);
	if (!init->recv_cq && (init->cap.max_recv_wr || init->srq))
		return mlxr_refuse_value(why, -EINVAL, "there is no recv_cq for max_recv_wr",
					 init->cap.max_recv_wr);

	return mlxr_size_rq(&dev->caps.wq, receives, &layout->rq, why) ?:
	       mlxr_size_sq(&dev->caps.wq, init, &layout->sq, why);
}

static void free_bookkeeping(struct mlxr_queue_pair *queues)
{
	kvfree(queues->receive.rq.wr_ids);
	kvfree(queues->send.sq.slots);
	kfree(queues->send.sq.bounce);
}

static int alloc_queues(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct layout *layout)
{
	struct mlxr_rq *rq = &qp->queues.receive.rq;
	struct mlxr_sq *sq = &qp->queues.send.sq;
	u32 rq_bytes = mlxr_wq_bytes(&layout->rq);
	int err = -ENOMEM;

	rq->wr_ids = kvmalloc_array(layout->rq.entries, sizeof(*rq->wr_ids), GFP_KERNEL);
	sq->slots = kvmalloc_array(layout->sq.entries, sizeof(*sq->slots), GFP_KERNEL);
	sq->bounce = kmalloc(layout->sq.max_wqe_bytes, GFP_KERNEL);
	if (rq->wr_ids && sq->slots && sq->bounce)
		err = mlxr_memory_alloc(dev->mdev, &qp->memory,
					rq_bytes + mlxr_wq_bytes(&layout->sq));
	if (err) {
		free_bookkeeping(&qp->queues);
		return err;
	}

	mlxr_ring_init(&rq->ring, qp->memory.buffer.frags, 0, layout->rq.entries,
		       layout->rq.log_stride);
	mlxr_ring_init(&sq->ring, qp->memory.buffer.frags, rq_bytes, layout->sq.entries,
		       layout->sq.log_stride);
	qp->queues.receive.record = &qp->memory.record.db[MLX5_RCV_DBR];
	qp->queues.send.record = &qp->memory.record.db[MLX5_SND_DBR];
	return 0;
}

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	struct ib_qp *ibqp = &container_of(object, struct mlxr_queue_pair, object)->ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
}

static void init_qp(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		    const struct layout *layout)
{
	struct mlxr_queue_pair *queues = &qp->queues;

	mutex_init(&qp->mutex);
	qp->state = (struct mlxr_qp_state){ .type = init->qp_type, .state = IB_QPS_RESET };
	qp->create_flags = init->create_flags;
	qp->send_cq = to_mlxr_cq(init->send_cq ?: init->recv_cq);
	qp->receive_cq = to_mlxr_cq(init->recv_cq ?: init->send_cq);
	queues->srq = init->srq ? to_mlxr_srq(init->srq) : NULL;
	queues->is_datagram = init->qp_type == IB_QPT_UD || init->qp_type == IB_QPT_GSI;
	queues->object.report = report_event;

	spin_lock_init(&queues->receive.lock);
	mlxr_rq_init(&queues->receive.rq, &dev->caps.wq, &layout->rq);

	spin_lock_init(&queues->send.lock);
	queues->send.doorbell = dev->uar.map;
	queues->send.sq.umr.local_dma_lkey = queues->ibqp.pd->local_dma_lkey;
	mlxr_sq_init(&queues->send.sq, &dev->caps.wq, &layout->sq, init);
}

void mlxr_qp_encode_identity(const struct mlxr_qp *qp, void *qpc)
{
	MLX5_SET(qpc, qpc, st, mlxr_context_service_type(qp->state.type));
	MLX5_SET(qpc, qpc, pd, mlxr_pd_number(qp->queues.ibqp.pd));
	MLX5_SET(qpc, qpc, cqn_snd, qp->send_cq->core.cqn);
	MLX5_SET(qpc, qpc, cqn_rcv, qp->receive_cq->core.cqn);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	if (qp->state.state != IB_QPS_RESET)
		return;
	MLX5_SET64(qpc, qpc, dbr_addr, qp->memory.record.dma);
	MLX5_SET(qpc, qpc, rlky, 1);
}

static void encode_queues(const struct mlxr_dev *dev, const struct mlxr_qp *qp,
			  const struct layout *layout, void *qpc)
{
	const struct mlxr_srq *srq = qp->queues.srq;

	MLX5_SET(qpc, qpc, log_page_size, mlxr_memory_log_page_size(&qp->memory));
	MLX5_SET(qpc, qpc, xrcd, dev->placeholders.xrcdn);
	MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, srq ? srq->object.number : dev->placeholders.srqn);
	if (layout->rq.entries) {
		MLX5_SET(qpc, qpc, log_rq_size, ilog2(layout->rq.entries));
		MLX5_SET(qpc, qpc, log_rq_stride, layout->rq.log_stride - ilog2(MLX5_SEND_WQE_DS));
	} else {
		MLX5_SET(qpc, qpc, rq_type, srq ? MLX5_SRQ_RQ : MLX5_ZERO_LEN_RQ);
	}

	MLX5_SET(qpc, qpc, no_sq, !layout->sq.entries);
	MLX5_SET(qpc, qpc, log_sq_size, order_base_2(layout->sq.entries));
	MLX5_SET(qpc, qpc, uar_page, dev->uar.index);
}

static void encode_features(const struct mlxr_dev *dev, u32 flags, void *qpc)
{
	MLX5_SET(qpc, qpc, block_lb_mc, !!(flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK));
	MLX5_SET(qpc, qpc, ulp_stateless_offload_mode, !!(flags & IB_QP_CREATE_IPOIB_UD_LSO));
	/* A signature is computed over data that arrives in order. */
	if (flags & IB_QP_CREATE_INTEGRITY_EN && dev->caps.go_back_n)
		MLX5_SET(mlxr_qpc, qpc, retry_mode, MLXR_RETRY_GO_BACK_N);
	/* Page lists name physical memory, so only a kernel QP may have this. */
	MLX5_SET(qpc, qpc, fre, 1);
	MLX5_SET(qpc, qpc, ts_format, dev->caps.timestamp_format);
	MLX5_SET(qpc, qpc, user_index, dev->caps.user_indexes ? NO_USER_INDEX : 0);
}

static int create_in_firmware(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct layout *layout)
{
	int length, err;
	void *command;

	command = mlxr_memory_command(&qp->memory, MLX5_ST_SZ_BYTES(create_qp_in), &length);
	if (!command)
		return -ENOMEM;
	mlxr_qp_encode_identity(qp, MLX5_ADDR_OF(create_qp_in, command, qpc));
	encode_queues(dev, qp, layout, MLX5_ADDR_OF(create_qp_in, command, qpc));
	encode_features(dev, qp->create_flags, MLX5_ADDR_OF(create_qp_in, command, qpc));
	err = mlxr_cmd_create(dev, MLX5_CMD_OP_CREATE_QP, command, length,
			      &qp->queues.object.number);
	kvfree(command);
	return err;
}

static void destroy_in_firmware(struct mlxr_dev *dev, struct mlxr_qp *qp)
{
	u32 qpn = qp->queues.object.number;

	if (mlxr_destroyed(dev, "QP", qpn, mlxr_cmd_simple(dev, MLX5_CMD_OP_DESTROY_QP, qpn)))
		mlxr_memory_free(dev->mdev, &qp->memory);
}

struct ib_qp_cap mlxr_qp_granted(const struct mlxr_qp *qp)
{
	const struct mlxr_rq *rq = &qp->queues.receive.rq;
	const struct mlxr_sq *sq = &qp->queues.send.sq;

	return (struct ib_qp_cap){
		.max_send_wr = sq->max_wr,
		.max_send_sge = sq->max_sge,
		.max_inline_data = sq->max_inline,
		.max_recv_wr = rq->max_wr,
		.max_recv_sge = rq->max_sge,
	};
}

int mlxr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	u32 rdma_contexts = init->cap.max_rdma_ctxs;
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why;
	struct layout layout;
	int err;

	err = plan_layout(dev, init, &layout, &why);
	if (err)
		return mlxr_log_refusal(dev, "create_qp", 0, &why, err);
	err = alloc_queues(dev, qp, &layout);
	if (err)
		return err;
	init_qp(dev, qp, init, &layout);

	err = create_in_firmware(dev, qp, &layout);
	if (err) {
		mlxr_memory_free(dev->mdev, &qp->memory);
		goto free_bookkeeping;
	}
	qp->queues.send.sq.qpn = qp->queues.object.number;
	/* The card gives QP1 an ordinary number, and calls it 1 only on the wire. */
	ibqp->qp_num = init->qp_type == IB_QPT_GSI ? 1 : qp->queues.object.number;
	err = mlxr_object_publish(&dev->qps, &qp->queues.object);
	if (err) {
		destroy_in_firmware(dev, qp);
		goto free_bookkeeping;
	}

	init->cap = mlxr_qp_granted(qp);
	init->cap.max_rdma_ctxs = rdma_contexts;
	return 0;

free_bookkeeping:
	free_bookkeeping(&qp->queues);
	return err;
}

void mlxr_qp_purge_cqs(struct mlxr_qp *qp)
{
	mlxr_cq_purge(qp->send_cq, &qp->queues);
	if (qp->receive_cq != qp->send_cq)
		mlxr_cq_purge(qp->receive_cq, &qp->queues);
}

int mlxr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct ib_qp_attr reset = { .qp_state = IB_QPS_RESET };
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	int err;

	/* Firmware reuses the number at once, so every trace of it goes while it is still ours. */
	err = mlxr_modify_qp(ibqp, &reset, IB_QP_STATE, NULL);
	mlxr_object_unpublish(&dev->qps, &qp->queues.object);
	if (err)
		mlxr_qp_purge_cqs(qp);
	destroy_in_firmware(dev, qp);
	free_bookkeeping(&qp->queues);
	mutex_destroy(&qp->mutex);
	return 0;
}
