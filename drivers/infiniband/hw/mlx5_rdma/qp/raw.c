// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw packet QPs: a send queue, a receive queue or both, or else a hash over work queues. */
#include "ethernet/flow.h"
#include "ethernet/interface.h"
#include "ethernet/queue.h"
#include "qp/qp.h"

struct mlxr_raw_qp {
	struct ib_qp *ibqp;
	struct mlxr_eth_queue sq, rq;
	struct mlxr_interface tis, tir;
};

static void report_sq_event(struct mlxr_resource *resource, enum ib_event_type type)
{
	mlxr_qp_report(container_of(resource, struct mlxr_raw_qp, sq.resource)->ibqp, type);
}

static void report_rq_event(struct mlxr_resource *resource, enum ib_event_type type)
{
	mlxr_qp_report(container_of(resource, struct mlxr_raw_qp, rq.resource)->ibqp, type);
}

static int create_rss_tir(struct mlxr_raw_qp *raw, const struct ib_qp_init_attr *init,
			  struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlx5_ib_create_qp_rss request;
	int err;

	if (init->create_flags || init->cap.max_send_wr)
		return -EOPNOTSUPP;
	err = mlxr_user_read(udata, &request, sizeof(request), sizeof(request), why);
	if (err)
		return err;
	if (request.comp_mask || request.flags & ~MLXR_SELF_LOOPBACK_FLAGS)
		return -EOPNOTSUPP;
	if (mlxr_user_check_reserved(why, !!memchr_inv(request.reserved, 0,
						       sizeof(request.reserved))))
		return -EINVAL;
	return mlxr_tir_create_hashing(mlxr_ucontext_of(udata), &raw->tir, init->rwq_ind_tbl,
				       &request, why);
}

static int create_raw_rq(struct mlxr_qp *qp, struct mlxr_ucontext *ucontext,
			 const struct mlx5_ib_create_qp *request, struct mlxr_refusal *why)
{
	struct mlxr_wq_shape shape = { qp->shape.rq, qp->shape.user_index };
	struct mlxr_eth_queue *rq = &qp->raw->rq;
	int err;

	shape.strips_vlan = qp->shape.create_flags & IB_QP_CREATE_CVLAN_STRIPPING;
	rq->ring = request->buf_addr;
	rq->record = request->db_addr;
	rq->resource.report = report_rq_event;
	rq->object.uses.pd = qp->object.uses.pd;
	rq->object.uses.cq = qp->object.uses.recv_cq;
	err = mlxr_eth_queue_create(ucontext, rq, MLXR_RQ, &shape, why);
	if (err)
		return err;
	qp->queues.ibqp.qp_num = rq->object.id.number;
	return mlxr_tir_create(ucontext, &qp->raw->tir, &rq->object, request->flags);
}

static int create_raw_sq(struct mlxr_qp *qp, struct mlxr_ucontext *ucontext,
			 const struct mlx5_ib_create_qp *request, struct mlxr_refusal *why)
{
	struct mlxr_wq_shape shape = { qp->shape.sq, qp->shape.user_index, qp->shape.uar_page };
	struct mlxr_eth_queue *sq = &qp->raw->sq;
	int err = mlxr_tis_create(ucontext, &qp->raw->tis, qp->state.tx_port);

	if (err)
		return err;
	sq->ring = request->sq_buf_addr;
	sq->record = request->db_addr;
	sq->resource.report = report_sq_event;
	sq->object.uses.pd = qp->object.uses.pd;
	sq->object.uses.cq = qp->object.uses.cq;
	sq->object.uses.uar = qp->object.uses.uar;
	sq->object.uses.queue = qp->raw->tis.object.id;
	err = mlxr_eth_queue_create(ucontext, sq, MLXR_SQ, &shape, why);
	/* The library writes this number into each send WQE. */
	qp->queues.ibqp.qp_num = sq->object.id.number;
	qp->state.sends = true;
	return err;
}

int mlxr_raw_qp_create(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		       struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlxr_ucontext *ucontext = mlxr_ucontext_of(udata);
	const struct mlxr_caps *caps = &mlxr_qp_device(qp)->caps;
	/* It hears none of its own ucontext's frames unless it asks, so blocking takes nothing. */
	u32 offered = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK |
		      (caps->vlan_stripping ? IB_QP_CREATE_CVLAN_STRIPPING : 0);
	struct mlx5_ib_create_qp request;
	int err;

	/* The two queues have different numbers, so only an index can name the QP in a CQE. */
	if (!caps->raw_packets || !ucontext->user_indexes)
		return -EOPNOTSUPP;
	qp->raw = kzalloc(sizeof(*qp->raw), GFP_KERNEL);
	if (!qp->raw)
		return -ENOMEM;
	qp->raw->ibqp = &qp->queues.ibqp;
	if (init->rwq_ind_tbl)
		return create_rss_tir(qp->raw, init, udata, why);

	if (init->create_flags & ~offered || init->srq)
		return -EOPNOTSUPP;
	err = mlxr_user_qp_read(qp, udata, MLXR_SELF_LOOPBACK_FLAGS, caps->max_eth_entries,
				&request, why);
	if (err)
		return err;
	if (!qp->shape.sq.entries && !qp->shape.rq.entries)
		return mlxr_refuse_value(why, -EINVAL, "sq_wqe_count and rq_wqe_count are both", 0);
	if (qp->shape.rq.entries)
		err = create_raw_rq(qp, ucontext, &request, why);
	if (!err && qp->shape.sq.entries)
		err = create_raw_sq(qp, ucontext, &request, why);
	return err;
}

int mlxr_raw_qp_move(struct mlxr_qp *qp, enum ib_qp_state to, const u16 *rate_index)
{
	enum ib_wq_state state = to == IB_QPS_ERR ? IB_WQS_ERR : IB_WQS_RESET;
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	struct mlxr_raw_qp *raw = qp->raw;
	int err;

	if (qp->queues.ibqp.rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (to == IB_QPS_INIT || to == IB_QPS_RTR)
		return mlxr_eth_queue_move(dev, &raw->rq, IB_WQS_RDY, NULL);
	if (to == IB_QPS_RTS)
		return mlxr_eth_queue_move(dev, &raw->sq, IB_WQS_RDY, rate_index);
	/* The send queue goes last, so that it still has its rate if either command fails. */
	err = mlxr_eth_queue_move(dev, &raw->rq, state, NULL);
	return err ? err : mlxr_eth_queue_move(dev, &raw->sq, state, NULL);
}

int mlxr_raw_qp_query(struct mlxr_qp *qp, struct ib_qp_attr *attr)
{
	enum ib_wq_state sends, receives;
	int err = mlxr_eth_queue_state(mlxr_qp_device(qp), &qp->raw->sq, &sends);

	if (!err)
		err = mlxr_eth_queue_state(mlxr_qp_device(qp), &qp->raw->rq, &receives);
	if (err)
		return err;
	attr->qp_state = qp->state.state;
	if (sends == IB_WQS_ERR || receives == IB_WQS_ERR)
		attr->qp_state = receives == IB_WQS_RDY ? IB_QPS_SQE : IB_QPS_ERR;
	attr->port_num = MLXR_PORT;
	return 0;
}

int mlxr_raw_qp_destroy(struct mlxr_qp *qp, bool may_fail)
{
	int err;

	qp->raw->sq.memory.rate = qp->state.applied;
	err = mlxr_eth_queue_destroy(mlxr_qp_device(qp), &qp->raw->sq, may_fail);
	if (err)
		return err;
	/* The rate has gone with the SQ, also if the RQ stays. */
	qp->state.applied = (struct mlx5_rate_limit){};
	mlxr_interface_destroy(&qp->raw->tis);
	mlxr_interface_destroy(&qp->raw->tir);
	err = mlxr_eth_queue_destroy(mlxr_qp_device(qp), &qp->raw->rq, may_fail);
	if (!err)
		kfree(qp->raw);
	return err;
}

const struct mlxr_object *mlxr_raw_qp_part(const struct mlxr_qp *qp, enum mlxr_kind kind)
{
	if (kind == MLXR_SQ)
		return &qp->raw->sq.object;
	if (kind == MLXR_RQ)
		return &qp->raw->rq.object;
	return kind == MLXR_TIS ? &qp->raw->tis.object : &qp->raw->tir.object;
}

int mlxr_raw_qp_tir(struct ib_qp *ibqp, u32 *tir, struct mlxr_refusal *why)
{
	const struct mlxr_raw_qp *raw;

	/* This comes before the cast, since an XRC target's handle is a bare ib_qp. */
	if (ibqp->qp_type != IB_QPT_RAW_PACKET)
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "frames cannot be steered to QP type" AS_QP_TYPE,
					 ibqp->qp_type);
	raw = to_mlxr_qp(ibqp)->raw;
	*tir = raw->tir.object.id.number;
	if (!mlxr_object_exists(&raw->tir.object))
		return mlxr_refuse_value(why, -EINVAL, "the QP's max_recv_wr is", 0);
	return 0;
}

struct ib_flow *mlxr_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				 struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_refusal why = {};
	struct ib_flow *flow;
	u32 tir;
	int err;

	if (mlxr_user_read_nothing(udata))
		return ERR_PTR(-EOPNOTSUPP);
	err = mlxr_raw_qp_tir(ibqp, &tir, &why);
	flow = err ? ERR_PTR(err) : mlxr_flow_create(dev, tir, attr, &why);
	if (IS_ERR(flow))
		mlxr_log_refusal(dev, "create_flow", ibqp->qp_num, &why, PTR_ERR(flow));
	return flow;
}
