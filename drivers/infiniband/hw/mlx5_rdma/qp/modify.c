// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "qp/context.h"
#include "qp/qp.h"

static int run_plan(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct mlxr_plan *plan,
		    const struct ib_qp_attr *attr, int mask)
{
	/* Every transition that carries a context has this layout. */
	u32 command[MLX5_ST_SZ_DW(rts2rts_qp_in)] __aligned(8) = {};
	void *qpc = MLX5_ADDR_OF(rts2rts_qp_in, command, qpc);
	u32 qpn = qp->queues.object.number;

	if (!plan->opcode)
		return 0;
	if (qp->raw)
		return mlxr_raw_qp_move(qp, plan->next.state);
	if (plan->next.state == IB_QPS_RESET || plan->next.state == IB_QPS_ERR)
		return mlxr_cmd_simple(dev, plan->opcode, qpn);

	MLX5_SET(rts2rts_qp_in, command, opcode, plan->opcode);
	MLX5_SET(rts2rts_qp_in, command, qpn, qpn);
	MLX5_SET(rts2rts_qp_in, command, opt_param_mask, plan->options);
	mlxr_qp_encode_identity(qp, qpc);
	mlxr_context_encode(&dev->caps, &plan->next, qpn, attr, mask, qpc);
	return mlx5_cmd_exec_in(dev->mdev, rts2rts_qp, command);
}

static void enter(struct mlxr_qp *qp, const struct mlxr_qp_state *next)
{
	if (next->state == IB_QPS_RESET && qp->state.state != IB_QPS_RESET)
		mlxr_qp_purge_cqs(qp);
	qp->state = *next;
	if (mlxr_qp_is_kernel(qp))
		mlxr_queues_set_state(&qp->queues, next->state);
}

/* The request's fields are all for features that the device lacks. */
static int exchange_user_data(struct ib_udata *udata, struct mlxr_refusal *why)
{
	const struct mlx5_ib_modify_qp_resp reply = { .response_length = sizeof(u32) };

	if (!udata)
		return 0;
	return mlxr_user_read_nothing(udata, why) ?:
	       mlxr_user_write(udata, &reply, sizeof(reply), 0, why);
}

int mlxr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why;
	struct mlxr_plan plan;
	int err;

	mutex_lock(&qp->mutex);
	err = exchange_user_data(udata, &why) ?:
	      mlxr_plan_modify(&dev->caps, &qp->state, attr, mask, &plan, &why);
	if (!err) {
		err = run_plan(dev, qp, &plan, attr, mask);
		if (err)
			mlxr_refuse(&why, err, "firmware refused the move from state",
				    qp->state.state, "to state", plan.next.state);
		else
			enter(qp, &plan.next);
	}
	mutex_unlock(&qp->mutex);
	return err ? mlxr_log_refusal(dev, "modify_qp", ibqp->qp_num, &why, err) : 0;
}

static int query_transport(struct mlxr_qp *qp, struct ib_qp_attr *attr)
{
	u32 reply[MLX5_ST_SZ_DW(query_qp_out)] = {};
	int err = mlxr_cmd_on(to_mlxr_dev(qp->queues.ibqp.device), MLX5_CMD_OP_QUERY_QP,
			      qp->queues.object.number, reply, sizeof(reply));

	if (!err)
		mlxr_context_decode(qp->state.type, MLX5_ADDR_OF(query_qp_out, reply, qpc), attr);
	return err;
}

/* Reports every attribute, whatever the mask asks for. */
int mlxr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	int err;

	memset(attr, 0, sizeof(*attr));
	mutex_lock(&qp->mutex);
	err = qp->raw ? mlxr_raw_qp_query(qp, attr) : query_transport(qp, attr);
	/* The card enters SQE and ERR by itself, and the next modify starts from there. */
	if (attr->qp_state == IB_QPS_SQE || attr->qp_state == IB_QPS_ERR) {
		struct mlxr_qp_state next = qp->state;

		next.state = attr->qp_state;
		enter(qp, &next);
	}
	attr->cur_qp_state = attr->qp_state;
	attr->qp_access_flags = qp->state.access;
	if (!qp->state.reads_in)
		attr->max_dest_rd_atomic = 0;
	mutex_unlock(&qp->mutex);

	attr->cap = qp->granted;
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signalling,
		.qp_type = ibqp->qp_type,
		.create_flags = qp->create_flags,
		.port_num = MLXR_PORT,
	};
	return err;
}
