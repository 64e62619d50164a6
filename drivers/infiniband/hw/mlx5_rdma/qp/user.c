// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The queues of a process's QP, which its library has laid out. */
#include "qp/qp.h"

#define SCATTER_FLAGS (MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE)

static int check_queues_are_wanted(const struct ib_qp *ibqp, const struct mlxr_qp_shape *shape,
				   struct mlxr_refusal *why)
{
	if (shape->sq.entries && !ibqp->send_cq)
		return mlxr_refuse_value(why, -EINVAL, "there is no send_cq for sq_wqe_count",
					 shape->sq.entries);
	if (shape->rq.entries && (!ibqp->recv_cq || ibqp->srq))
		return mlxr_refuse_value(why, -EINVAL, "the QP has no use for rq_wqe_count",
					 shape->rq.entries);
	return 0;
}

int mlxr_user_qp_read(struct mlxr_qp *qp, struct ib_udata *udata, u32 flags, u32 max_entries,
		      struct mlx5_ib_create_qp *request, struct mlxr_refusal *why)
{
	struct mlxr_ucontext *ucontext = mlxr_ucontext_of(udata);
	struct mlxr_qp_shape *shape = &qp->shape;
	int err;

	err = mlxr_user_read(udata, request, sizeof(*request),
			     offsetofend(typeof(*request), sq_buf_addr), why);
	if (err)
		return err;
	/* The library asks for scattering on every QP, and copes with its absence. */
	if ((request->flags & ~(flags | SCATTER_FLAGS)) != MLX5_QP_FLAG_UAR_PAGE_INDEX ||
	    (request->ece_options && !mlxr_qp_device(qp)->caps.ece) ||
	    request->dci_streams.log_num_concurent || request->dci_streams.log_num_errored ||
	    mlxr_names_buffer(udata, UVERBS_OBJECT_QP))
		return -EOPNOTSUPP;
	if (mlxr_user_check_reserved(why, request->reserved) ||
	    mlxr_user_index(ucontext, request->uidx, &shape->user_index, why) ||
	    mlxr_user_size_sq(max_entries, request->sq_wqe_count, &shape->sq, why) ||
	    mlxr_user_size_rq(&mlxr_qp_device(qp)->caps.wq, max_entries, request->rq_wqe_count,
			      request->rq_wqe_shift, &shape->rq, why) ||
	    check_queues_are_wanted(&qp->queues.ibqp, shape, why))
		return -EINVAL;
	err = mlxr_uar_get(ucontext, request->bfreg_index, &qp->uar, why);
	if (err)
		return err;

	qp->object.uses.uar = qp->uar->object.id;
	shape->uar_page = request->bfreg_index;
	shape->ece = request->ece_options;
	qp->granted.max_recv_wr = shape->rq.max_wr;
	qp->granted.max_recv_sge = shape->rq.max_sge;
	return 0;
}

static int check_user_qp_type(const struct mlxr_caps *caps, const struct ib_qp_init_attr *init,
			      struct mlxr_refusal *why)
{
	enum ib_qp_type type = init->qp_type;
	bool is_offered = type == IB_QPT_RC || type == IB_QPT_UC || type == IB_QPT_UD ||
			  (type == IB_QPT_XRC_INI && caps->xrc) ||
			  (type == MLXR_QPT_DCI && caps->max_dc_reads_out);
	u32 flags = caps->blocks_loopback ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;

	if (!is_offered || init->rwq_ind_tbl || init->create_flags & ~flags)
		return -EOPNOTSUPP;
	if (init->srq && init->srq->srq_type != IB_SRQT_BASIC)
		return mlxr_refuse_value(why, -EINVAL, "a QP cannot receive into an SRQ of type",
					 init->srq->srq_type);
	if (!init->send_cq && !init->recv_cq)
		return mlxr_refuse_value(why, -EINVAL, "there is no CQ for a QP of type" AS_QP_TYPE,
					 type);
	return 0;
}

static bool has_wide_cqes(struct ib_cq *cq)
{
	return to_mlxr_cq(cq)->fw.core.cqe_sz > sizeof(struct mlx5_cqe64);
}

static void plan_scatter_to_cqe(struct mlxr_qp_shape *shape, const struct ib_qp_init_attr *init,
				u32 flags)
{
	/* The response to an unsignalled request has no CQE to arrive in. */
	bool has_cqes = init->sq_sig_type == IB_SIGNAL_ALL_WR ||
			flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE;

	if ((init->qp_type == IB_QPT_RC || init->qp_type == IB_QPT_UC) && init->recv_cq)
		shape->cs_res = has_wide_cqes(init->recv_cq) ? MLX5_QPC_CS_RES_UP_TO_64B :
							       MLX5_QPC_CS_RES_UP_TO_32B;
	/* libmlx5 takes a response from the wrong place in a wide entry. */
	if (init->qp_type == IB_QPT_RC && has_cqes && init->send_cq &&
	    !has_wide_cqes(init->send_cq))
		shape->cs_req = MLX5_QPC_CS_REQ_UP_TO_32B;
}

int mlxr_user_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata, struct mlxr_refusal *why)
{
	const struct mlxr_caps *caps = &mlxr_qp_device(qp)->caps;
	bool is_dci = init->qp_type == MLXR_QPT_DCI;
	struct mlx5_ib_create_qp request;
	int err;

	err = check_user_qp_type(caps, init, why);
	if (!err)
		err = mlxr_user_qp_read(qp, udata, is_dci ? MLX5_QP_FLAG_TYPE_DCI : 0,
					caps->wq.max_entries, &request, why);
	if (err)
		return err;
	if (is_dci && !(request.flags & MLX5_QP_FLAG_TYPE_DCI))
		return mlxr_refuse_value(why, -EINVAL, "no end of DC is named by flags" AS_HEX,
					 request.flags);
	if (is_dci && qp->shape.rq.entries)
		return mlxr_refuse_value(why, -EINVAL, "a DCI has no use for rq_wqe_count",
					 qp->shape.rq.entries);
	if (caps->scatter_to_cqe && request.flags & MLX5_QP_FLAG_SCATTER_CQE)
		plan_scatter_to_cqe(&qp->shape, init, request.flags);
	qp->memory.takes_page_offset = true;
	return mlxr_memory_pin(mlxr_ucontext_of(udata)->records, &qp->memory, request.buf_addr,
			       mlxr_wq_bytes(&qp->shape.rq) + mlxr_wq_bytes(&qp->shape.sq),
			       request.db_addr, why);
}
