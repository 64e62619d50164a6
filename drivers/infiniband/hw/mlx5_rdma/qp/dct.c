// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DC targets. The create and the move to INIT only collect what the move to RTR makes one from. */
#include "fw/trace.h"
#include "port/port.h"
#include "qp/qp.h"
#include "qp/qpc.h"

/* libmlx5 also names a UAR, for which a DCT has no use. */
#define FLAGS (MLX5_QP_FLAG_TYPE_DCT | MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX | \
	       MLX5_QP_FLAG_ALLOW_SCATTER_CQE)
#define PRIORITY_MASK 7

/* By the state that each of the two moves leaves. */
static const int required_attributes[] = {
	[IB_QPS_RESET] = IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_PORT,
	[IB_QPS_INIT] = IB_QP_STATE | IB_QP_MIN_RNR_TIMER | IB_QP_AV | IB_QP_PATH_MTU,
};

int mlxr_dct_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		     struct ib_udata *udata, struct mlxr_refusal *why)
{
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	struct mlx5_ib_create_qp request;
	struct mlxr_dct_shape shape = {};
	int err;

	err = mlxr_user_read(udata, &request, sizeof(request),
			     offsetofend(typeof(request), access_key), why);
	if (err)
		return err;
	if (!dev->caps.max_dc_reads_out || request.flags & ~FLAGS || init->create_flags ||
	    init->rwq_ind_tbl || (request.ece_options && !dev->caps.ece) ||
	    (dev->caps.bond.is_bond && !MLX5_CAP_GEN(dev->mdev, lag_dct)))
		return -EOPNOTSUPP;
	if (!init->recv_cq || !init->srq || init->srq->srq_type != IB_SRQT_BASIC)
		return mlxr_refuse_value(why, -EINVAL,
					 "a recv_cq and a plain SRQ must go with flags" AS_HEX,
					 request.flags);
	if (mlxr_user_check_reserved(why, request.reserved) ||
	    mlxr_user_index(mlxr_ucontext_of(udata), request.uidx, &shape.user_index, why))
		return -EINVAL;

	shape.key = request.access_key;
	shape.ece = request.ece_options;
	shape.port = dev->caps.bond.is_bond && qp->state.tx_port ? qp->state.tx_port : MLXR_PORT;
	/* The narrow entry's room goes to DC's own fields. */
	if (dev->caps.scatter_to_cqe && request.flags & MLX5_QP_FLAG_SCATTER_CQE &&
	    to_mlxr_cq(init->recv_cq)->fw.core.cqe_sz > sizeof(struct mlx5_cqe64))
		shape.cs_res = MLX5_QPC_CS_RES_UP_TO_64B;
	qp->object.uses.counter_set = dev->port->counter_set.id;
	qp->dct = kmemdup(&shape, sizeof(shape), GFP_KERNEL);
	return qp->dct ? 0 : -ENOMEM;
}

int mlxr_dct_move(struct mlxr_qp *qp, const struct mlxr_modify *request, struct mlxr_refusal *why)
{
	const struct ib_qp_attr *attr = request->attr;
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	struct mlxr_dct_shape shape = *qp->dct;
	enum ib_qp_state from = qp->state.state;
	int err;

	if (from == IB_QPS_RTR || attr->qp_state != from + 1)
		return mlxr_refuse(why, -EINVAL, "a DCT's state" AS_STATE, from,
				   "does not lead to state" AS_STATE, attr->qp_state);
	if (request->mask != required_attributes[from])
		return mlxr_refuse(why, -EINVAL, "attribute mask" AS_QP_MASK, request->mask,
				   "is not" AS_QP_MASK, required_attributes[from]);
	err = mlxr_qpc_check(&dev->caps, MLXR_QPT_DCI, attr, request->mask, why);
	if (err)
		return err;

	if (request->ece)
		shape.ece = request->ece;
	if (from == IB_QPS_RESET) {
		shape.access = attr->qp_access_flags;
		shape.pkey_index = attr->pkey_index;
	} else {
		shape.mtu = attr->path_mtu;
		shape.min_rnr_timer = attr->min_rnr_timer;
		shape.route = attr->ah_attr.grh;
		shape.route.sgid_attr = NULL;
		if (!mlxr_is_infiniband(&dev->caps))
			shape.priority = attr->ah_attr.sl & PRIORITY_MASK;
		err = mlxr_object_create(dev, &qp->object, MLXR_DCT, &shape);
		if (err)
			return err;
	}
	trace_mlx5_rdma_qp_state(&qp->queues.ibqp, from, attr->qp_state);
	*qp->dct = shape;
	qp->state.state = attr->qp_state;
	qp->state.access = shape.access;
	return 0;
}

/* The card changes none of it. */
void mlxr_dct_query(const struct mlxr_qp *qp, struct ib_qp_attr *attr)
{
	attr->qp_state = qp->state.state;
	attr->port_num = MLXR_PORT;
	attr->pkey_index = qp->dct->pkey_index;
	attr->path_mtu = qp->dct->mtu;
	attr->min_rnr_timer = qp->dct->min_rnr_timer;
	attr->ah_attr.grh = qp->dct->route;
	attr->ah_attr.ah_flags = IB_AH_GRH;
}
