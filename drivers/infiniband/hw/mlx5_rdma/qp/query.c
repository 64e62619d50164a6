// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "qp/qp.h"
#include "qp/qpc.h"

static int query_transport_qp(struct mlxr_qp *qp, struct ib_qp_attr *attr)
{
	u32 reply[MLX5_ST_SZ_DW(query_qp_out)] = {};
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	int err = mlxr_cmd_query(dev, MLX5_CMD_OP_QUERY_QP, &qp->object, reply, sizeof(reply));

	if (!err)
		mlxr_qpc_decode(&dev->caps, qp->state.type,
				MLX5_ADDR_OF(query_qp_out, reply, qpc), attr);
	return mlxr_log_command(dev, "query_qp", "QP", qp->object.id.number, err);
}

/* Reports every attribute, whatever the mask asks for. */
int mlxr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	int err = 0;

	memset(attr, 0, sizeof(*attr));
	mutex_lock(&qp->mutex);
	if (qp->is_leaving)
		attr->qp_state = qp->state.state;
	else if (qp->kind == MLXR_QP_RAW)
		err = mlxr_raw_qp_query(qp, attr);
	else if (qp->kind == MLXR_QP_DCT)
		mlxr_dct_query(qp, attr);
	else
		err = query_transport_qp(qp, attr);
	/* The card enters SQE and ERR by itself, and the next modify starts from there. */
	if (attr->qp_state != qp->state.state &&
	    (attr->qp_state == IB_QPS_SQE || attr->qp_state == IB_QPS_ERR))
		mlxr_qp_note_failure(qp, attr->qp_state);
	attr->rate_limit = qp->state.desired.rate;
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
		.create_flags = qp->shape.create_flags,
		.port_num = MLXR_PORT,
	};
	return err;
}
