// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw packet QPs: a send queue, a receive queue or both, or else a hash over work queues. */
#include "ethernet/interface.h"
#include "ethernet/queue.h"
#include "qp/qp.h"

struct mlxr_raw_qp {
	struct ib_qp *ibqp;
	struct mlxr_eth_queue sq, rq;
	struct mlxr_interface tis, tir;
};

static struct mlxr_dev *device_of(const struct mlxr_qp *qp)
{
	return to_mlxr_dev(qp->queues.ibqp.device);
}

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	struct mlxr_eth_queue *queue = container_of(object, struct mlxr_eth_queue, object);
	struct mlxr_raw_qp *raw = queue->sends ? container_of(queue, struct mlxr_raw_qp, sq) :
						 container_of(queue, struct mlxr_raw_qp, rq);

	mlxr_qp_report(raw->ibqp, type);
}

static int create_hashing(struct mlxr_raw_qp *raw, const struct ib_qp_init_attr *init,
			  struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlx5_ib_create_qp_rss request;

	return mlxr_user_check_features(why, init->create_flags | init->cap.max_send_wr, 0) ?:
	       mlxr_user_read(udata, &request, sizeof(request), sizeof(request), why) ?:
	       mlxr_user_check_features(why, request.comp_mask, 0) ?:
	       mlxr_user_check_features(why, request.flags, MLXR_SELF_LOOPBACK_FLAGS) ?:
	       mlxr_user_check_reserved(why, !!memchr_inv(request.reserved, 0,
							  sizeof(request.reserved))) ?:
	       mlxr_tir_create_hashing(mlxr_context_of(udata), &raw->tir, init->rwq_ind_tbl,
				       &request, why);
}

/* A QP hears none of its own context's frames unless it asks to, so blocking takes nothing. */
static u32 flags_offered(const struct mlxr_caps *caps)
{
	return IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK |
	       (caps->vlan_stripping ? IB_QP_CREATE_CVLAN_STRIPPING : 0);
}

static int create_queues(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlxr_context *context = mlxr_context_of(udata);
	const struct mlxr_caps *caps = &device_of(qp)->caps;
	struct mlxr_qp_layout layout = {};
	struct mlxr_raw_qp *raw = qp->raw;
	struct mlx5_ib_create_qp request;
	struct mlxr_eth_shape shape;
	int err;

	err = mlxr_user_check_features(why, init->create_flags, flags_offered(caps)) ?:
	      mlxr_user_check_features(why, !!init->srq, false) ?:
	      mlxr_user_qp_read(qp, udata, MLXR_SELF_LOOPBACK_FLAGS, caps->max_eth_entries,
				&request, &layout, why);
	if (err)
		return err;
	if (!layout.sq.entries && !layout.rq.entries)
		return mlxr_refuse_value(why, -EINVAL, "sq_wqe_count and rq_wqe_count are both", 0);

	/* The queues have a ring each, and share the record. */
	shape = (struct mlxr_eth_shape){
		.record = request.db_addr,
		.pdn = qp->pdn,
		.user_index = layout.user_index,
		.uar_page = layout.uar_page,
		.strips_vlan = init->create_flags & IB_QP_CREATE_CVLAN_STRIPPING,
	};
	if (layout.rq.entries) {
		shape.size = layout.rq;
		shape.ring = request.buf_addr;
		shape.cqn = qp->receive_cqn;
		err = mlxr_eth_queue_create(context, &raw->rq, &shape, why) ?:
		      mlxr_tir_create(context, &raw->tir, raw->rq.number, request.flags);
	}
	if (err || !layout.sq.entries)
		return err;
	err = mlxr_tis_create(context, &raw->tis);
	shape.size = layout.sq;
	shape.ring = request.sq_buf_addr;
	shape.cqn = qp->send_cqn;
	shape.tis = raw->tis.number;
	return err ?: mlxr_eth_queue_create(context, &raw->sq, &shape, why);
}

int mlxr_raw_qp_create(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		       struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlxr_raw_qp *raw;
	int err;

	/* The two queues have different numbers, so only an index can name the QP in a CQE. */
	if (!device_of(qp)->caps.raw_packets || !mlxr_context_of(udata)->user_indexes)
		return -EOPNOTSUPP;
	raw = kzalloc(sizeof(*raw), GFP_KERNEL);
	if (!raw)
		return -ENOMEM;
	raw->ibqp = &qp->queues.ibqp;
	raw->sq.sends = true;
	raw->sq.object.report = report_event;
	raw->rq.object.report = report_event;
	qp->raw = raw;

	err = init->rwq_ind_tbl ? create_hashing(raw, init, udata, why) :
				  create_queues(qp, init, udata, why);
	/* The library writes this number into each send WQE. */
	raw->ibqp->qp_num = raw->sq.exists ? raw->sq.number : raw->rq.number;
	qp->state.sends = raw->sq.exists;
	if (err)
		mlxr_raw_qp_destroy(qp, false);
	return err;
}

int mlxr_raw_qp_move(struct mlxr_qp *qp, enum ib_qp_state to, const u16 *rate_index)
{
	enum ib_wq_state state = to == IB_QPS_ERR ? IB_WQS_ERR : IB_WQS_RESET;
	struct mlxr_dev *dev = device_of(qp);
	struct mlxr_raw_qp *raw = qp->raw;

	if (qp->queues.ibqp.rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (to == IB_QPS_INIT || to == IB_QPS_RTR)
		return mlxr_eth_queue_move(dev, &raw->rq, IB_WQS_RDY, NULL);
	if (to == IB_QPS_RTS)
		return mlxr_eth_queue_move(dev, &raw->sq, IB_WQS_RDY, rate_index);
	/* The send queue goes last, so that it still has its rate if either command fails. */
	return mlxr_eth_queue_move(dev, &raw->rq, state, NULL) ?:
	       mlxr_eth_queue_move(dev, &raw->sq, state, NULL);
}

int mlxr_raw_qp_query(struct mlxr_qp *qp, struct ib_qp_attr *attr)
{
	enum ib_wq_state sends, receives;
	int err = mlxr_eth_queue_state(device_of(qp), &qp->raw->sq, &sends) ?:
		  mlxr_eth_queue_state(device_of(qp), &qp->raw->rq, &receives);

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
	int err = mlxr_eth_queue_destroy(device_of(qp), &qp->raw->sq, may_fail);

	if (err)
		return err;
	mlxr_interface_destroy(&qp->raw->tis);
	mlxr_interface_destroy(&qp->raw->tir);
	err = mlxr_eth_queue_destroy(device_of(qp), &qp->raw->rq, may_fail);
	if (!err)
		kfree(qp->raw);
	return err;
}

int mlxr_raw_qp_tir(struct ib_qp *ibqp, u32 *tir, struct mlxr_refusal *why)
{
	const struct mlxr_raw_qp *raw;

	/* This comes before the cast, since an XRC target's handle is a bare ib_qp. */
	if (ibqp->qp_type != IB_QPT_RAW_PACKET)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "frames cannot be steered to QP type",
					 ibqp->qp_type);
	raw = to_mlxr_qp(ibqp)->raw;
	*tir = raw->tir.number;
	return raw->tir.context ? 0 : mlxr_refuse_value(why, -EINVAL, "the QP's max_recv_wr is", 0);
}
