// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The queues of a process's QP, which its library has laid out. */
#include "qp/qp.h"

#define SCATTER_FLAGS (MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE)

static int check_queues_are_wanted(const struct ib_qp *ibqp, const struct mlxr_qp_layout *layout,
				   struct mlxr_refusal *why)
{
	if (layout->sq.entries && !ibqp->send_cq)
		return mlxr_refuse_value(why, -EINVAL, "there is no send_cq for sq_wqe_count",
					 layout->sq.entries);
	if (layout->rq.entries && (!ibqp->recv_cq || ibqp->srq))
		return mlxr_refuse_value(why, -EINVAL, "the QP has no use for rq_wqe_count",
					 layout->rq.entries);
	return 0;
}

int mlxr_user_qp_read(struct mlxr_qp *qp, struct ib_udata *udata, u32 flags, u32 max_entries,
		      struct mlx5_ib_create_qp *request, struct mlxr_qp_layout *layout,
		      struct mlxr_refusal *why)
{
	struct mlxr_context *context = mlxr_context_of(udata);
	const struct mlxr_caps *caps = &mlxr_context_device(context)->caps;
	int err;

	/* The library asks for scattering on every QP, and copes with its absence. */
	err = mlxr_user_read(udata, request, sizeof(*request),
			     offsetofend(typeof(*request), sq_buf_addr), why) ?:
	      mlxr_user_check_features(why, request->flags ^ MLX5_QP_FLAG_UAR_PAGE_INDEX,
				       flags | SCATTER_FLAGS) ?:
	      mlxr_user_check_features(why, request->ece_options |
					    request->dci_streams.log_num_concurent |
					    request->dci_streams.log_num_errored, 0) ?:
	      mlxr_user_check_ring(why, udata, UVERBS_OBJECT_QP) ?:
	      mlxr_user_check_reserved(why, request->reserved) ?:
	      mlxr_user_index(context, request->uidx, &layout->user_index, why) ?:
	      mlxr_user_size_sq(max_entries, request->sq_wqe_count, &layout->sq, why) ?:
	      mlxr_user_size_rq(&caps->wq, max_entries, request->rq_wqe_count,
				request->rq_wqe_shift, &layout->rq, why) ?:
	      check_queues_are_wanted(&qp->queues.ibqp, layout, why) ?:
	      mlxr_uar_get(context, request->bfreg_index, &qp->uar, why);
	if (err)
		return err;

	layout->uar_page = request->bfreg_index;
	qp->granted.max_recv_wr = layout->rq.max_wr;
	qp->granted.max_recv_sge = layout->rq.max_sge;
	return 0;
}

static int check_kind(const struct mlxr_caps *caps, const struct ib_qp_init_attr *init,
		      struct mlxr_refusal *why)
{
	enum ib_qp_type type = init->qp_type;
	bool is_offered = type == IB_QPT_RC || type == IB_QPT_UC || type == IB_QPT_UD ||
			  (type == IB_QPT_XRC_INI && caps->xrc);
	u32 flags = caps->blocks_loopback ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;

	if (mlxr_user_check_features(why, true, is_offered && !init->rwq_ind_tbl) ||
	    mlxr_user_check_features(why, init->create_flags, flags))
		return -EOPNOTSUPP;
	if (init->srq && init->srq->srq_type != IB_SRQT_BASIC)
		return mlxr_refuse_value(why, -EINVAL, "a QP cannot receive into an SRQ of type",
					 init->srq->srq_type);
	if (!init->send_cq && !init->recv_cq)
		return mlxr_refuse_value(why, -EINVAL, "there is no CQ for a QP of type", type);
	return 0;
}

int mlxr_user_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata, struct mlxr_qp_layout *layout,
			 struct mlxr_refusal *why)
{
	struct mlxr_context *context = mlxr_context_of(udata);
	const struct mlxr_caps *caps = &mlxr_context_device(context)->caps;
	struct mlx5_ib_create_qp request;
	int err;

	err = check_kind(caps, init, why) ?:
	      mlxr_user_qp_read(qp, udata, 0, caps->wq.max_entries, &request, layout, why);
	if (err)
		return err;

	if (caps->scatter_to_cqe && request.flags & MLX5_QP_FLAG_SCATTER_CQE) {
		layout->scatters_receives = init->qp_type == IB_QPT_RC ||
					    init->qp_type == IB_QPT_UC;
		/* The response to an unsignalled request has no CQE to arrive in. */
		layout->scatters_responses = init->qp_type == IB_QPT_RC &&
					     (init->sq_sig_type == IB_SIGNAL_ALL_WR ||
					      request.flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE);
	}
	qp->memory.takes_page_offset = true;
	return mlxr_memory_pin(&context->records, &qp->memory, request.buf_addr,
			       mlxr_wq_bytes(&layout->rq) + mlxr_wq_bytes(&layout->sq),
			       request.db_addr, why);
}
