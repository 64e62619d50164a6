// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries out a plan. The driver's record of the QP changes only after the card has. */
#include <mlxr/ifc.h>

#include "fw/command.h"
#include "fw/fatal.h"
#include "fw/trace.h"
#include "port/port.h"
#include "qp/qp.h"
#include "qp/qpc.h"

static int send_qp_move(struct mlxr_qp *qp, const struct mlxr_plan *plan,
			const struct mlxr_modify *request, u16 rate_index)
{
	u32 command[MLX5_ST_SZ_DW(rts2rts_qp_in)] __aligned(8) = {};
	u32 reply[MLX5_ST_SZ_DW(rts2rts_qp_out)] = {};
	void *qpc = MLX5_ADDR_OF(rts2rts_qp_in, command, qpc);
	bool paces = plan->pacing == MLXR_PACE_IN_MOVE;
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	int err;

	if (!plan->opcode)
		return 0;
	if (qp->kind == MLXR_QP_RAW)
		return mlxr_raw_qp_move(qp, plan->next.state, paces ? &rate_index : NULL);
	if (plan->next.state == IB_QPS_RESET || plan->next.state == IB_QPS_ERR)
		return mlxr_cmd_quiesce(dev, plan->opcode, &qp->object);

	mlxr_encode_qp_move(command, plan->opcode, &qp->object, &qp->shape);
	MLX5_SET(rts2rts_qp_in, command, opt_param_mask,
		 plan->options | (paces ? MLXR_OPTPAR_RATE_INDEX : 0));
	MLX5_SET(mlxr_qpc, qpc, packet_pacing_rate_limit_index, paces ? rate_index : 0);
	MLX5_SET(qpc, qpc, lag_tx_port_affinity, plan->tx_port);
	if (qp->state.state == IB_QPS_RESET)
		MLX5_SET(qpc, qpc, counter_set_id, qp->counter_set.desired);
	mlxr_qpc_encode(&dev->caps, &plan->next, qp->object.id.number, request->attr,
			request->mask, qpc);
	/* The moves that recover have no such field. */
	if (plan->opcode != MLX5_CMD_OP_SQERR2RTS_QP && plan->opcode != MLX5_CMD_OP_SQD_RTS_QP)
		MLX5_SET(rts2rts_qp_in, command, ece, request->ece);
	err = mlx5_cmd_exec_inout(dev->mdev, rts2rts_qp, command, reply);
	qp->object.ece = MLX5_GET(rts2rts_qp_out, reply, ece);
	return err;
}

static int take_rate_entry(struct mlxr_dev *dev, struct mlx5_rate_limit *rate, u16 *index,
			   struct mlxr_refusal *why)
{
	int err = rate->rate ? mlx5_rl_add_rate(dev->mdev, index, rate) : 0;

	if (err == -ENOSPC)
		return mlxr_refuse(why, err, "rate_limit", rate->rate,
				   "finds the rate table full, at", dev->caps.pacing.table_entries);
	return err ? mlxr_refuse_value(why, err, "firmware refused rate_limit", rate->rate) : 0;
}

/* The QP has moved already, so a failure here only leaves the rate pending. */
static void pace_after_move(struct mlxr_qp *qp, struct mlxr_plan *plan, u16 rate_index)
{
	const struct mlxr_plan second = {
		.opcode = MLX5_CMD_OP_RTS2RTS_QP,
		.pacing = MLXR_PACE_IN_MOVE,
		.next = plan->next,
	};
	int err = send_qp_move(qp, &second, &(struct mlxr_modify){}, rate_index);
	struct mlxr_refusal why;

	if (!err)
		return;
	mlx5_rl_remove_rate(mlxr_qp_device(qp)->mdev, &plan->next.applied);
	plan->next.applied = qp->state.applied;
	mlxr_refuse_value(&why, err, "the next modify will retry rate_limit",
			  plan->next.desired.rate);
	mlxr_log_refusal(mlxr_qp_device(qp), "modify_qp", qp->queues.ibqp.qp_num, &why, err);
}

int mlxr_qp_apply_counter_set(struct mlxr_qp *qp)
{
	u32 command[MLX5_ST_SZ_DW(rts2rts_qp_in)] = {};
	int err;

	if (qp->state.state != IB_QPS_RTS || qp->counter_set.applied == qp->counter_set.desired)
		return 0;
	mlxr_cmd_address(command, MLX5_CMD_OP_RTS2RTS_QP, &qp->object);
	MLX5_SET(rts2rts_qp_in, command, opt_param_mask, MLX5_QP_OPTPAR_COUNTER_SET_ID);
	MLX5_SET(rts2rts_qp_in, command, qpc.counter_set_id, qp->counter_set.desired);
	err = mlx5_cmd_exec_in(mlxr_qp_device(qp)->mdev, rts2rts_qp, command);
	if (!err)
		qp->counter_set.applied = qp->counter_set.desired;
	return err;
}

static void enter_qp_state(struct mlxr_qp *qp, struct mlxr_qp_state *next)
{
	if (next->state != qp->state.state)
		trace_mlx5_rdma_qp_state(&qp->queues.ibqp, qp->state.state, next->state);
	if (next->applied.rate != qp->state.applied.rate)
		trace_mlx5_rdma_qp_rate(&qp->queues.ibqp, qp->state.applied.rate,
					next->applied.rate);
	if (next->state == IB_QPS_RESET && qp->state.state != IB_QPS_RESET)
		mlxr_qp_purge_cqs(qp);
	if (!mlx5_rl_are_equal(&qp->state.applied, &next->applied))
		mlx5_rl_remove_rate(mlxr_qp_device(qp)->mdev, &qp->state.applied);
	if (qp->state.state == IB_QPS_RESET)
		qp->counter_set.applied = qp->counter_set.desired;
	qp->state = *next;
	if (qp->kind == MLXR_QP_KERNEL)
		mlxr_queues_set_state(&qp->queues, next->state);
}

static int run_modify_plan(struct mlxr_qp *qp, struct mlxr_plan *plan,
			   const struct mlxr_modify *request, struct mlxr_refusal *why)
{
	struct mlxr_dev *dev = mlxr_qp_device(qp);
	u16 rate_index = 0;
	int err;

	err = plan->pacing ? take_rate_entry(dev, &plan->next.applied, &rate_index, why) : 0;
	if (err)
		return err;
	if (qp->kind == MLXR_QP_KERNEL && qp->state.type == IB_QPT_RC &&
	    qp->state.state == IB_QPS_RTS && plan->next.state == IB_QPS_ERR)
		mlxr_peer_give_up(&qp->queues);
	err = send_qp_move(qp, plan, request, rate_index);
	if (err) {
		if (plan->pacing)
			mlx5_rl_remove_rate(dev->mdev, &plan->next.applied);
		return mlxr_refuse(why, err, "firmware refused the move from state" AS_STATE,
				   qp->state.state, "to state" AS_STATE, plan->next.state);
	}
	if (plan->pacing == MLXR_PACE_AFTER_MOVE)
		pace_after_move(qp, plan, rate_index);
	enter_qp_state(qp, &plan->next);
	if (qp->kind == MLXR_QP_KERNEL)
		mlxr_peer_note(&qp->queues, request->attr, request->mask);
	/* After a failure the next modify tries again. */
	mlxr_qp_apply_counter_set(qp);
	return 0;
}

void mlxr_qp_note_failure(struct mlxr_qp *qp, enum ib_qp_state state)
{
	struct mlxr_qp_state next = qp->state;

	mlxr_plan_enter(&next, state);
	enter_qp_state(qp, &next);
}

static int read_modify_request(const struct mlxr_caps *caps, struct ib_udata *udata,
			       struct mlxr_modify *request, struct mlxr_refusal *why)
{
	struct mlx5_ib_modify_qp extra;
	int err = mlxr_user_read(udata, &extra, sizeof(extra), 0, why);

	if (err)
		return err;
	if (extra.comp_mask || (extra.ece_options && !caps->ece) || extra.burst_info.reserved)
		return -EOPNOTSUPP;
	request->ece = extra.ece_options;
	request->burst_size = extra.burst_info.max_burst_sz;
	request->packet_size = extra.burst_info.typical_pkt_sz;
	return 0;
}

static int move_qp(struct mlxr_qp *qp, const struct mlxr_modify *request, struct mlxr_refusal *why)
{
	struct mlxr_plan plan;
	int err;

	if (qp->kind == MLXR_QP_DCT)
		return mlxr_dct_move(qp, request, why);
	err = mlxr_plan_modify(&mlxr_qp_device(qp)->caps, &qp->state, request, &plan, why);
	return err ? err : run_modify_plan(qp, &plan, request, why);
}

int mlxr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mlx5_ib_modify_qp_resp reply = {};
	struct mlxr_modify request = { .attr = attr, .mask = mask };
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why = {};
	int err;

	err = udata ? read_modify_request(&dev->caps, udata, &request, &why) : 0;
	if (err)
		return err;
	if (mask & IB_QP_AV)
		request.path_port = mlxr_bond_port_of(dev, attr->xmit_slave);
	mutex_lock(&qp->mutex);
	qp->object.ece = 0;
	err = move_qp(qp, &request, &why);
	reply.dctn = qp->kind == MLXR_QP_DCT ? qp->object.id.number : 0;
	reply.ece_options = dev->caps.ece ? qp->object.ece : 0;
	mutex_unlock(&qp->mutex);
	if (!err && udata) {
		reply.response_length = min(udata->outlen, sizeof(reply));
		err = mlxr_user_write(udata, &reply, sizeof(reply), 0, &why);
	}

	/* A QP that was made as the card died has missed the news. */
	mlxr_card_check(dev);
	if (qp->kind == MLXR_QP_KERNEL && mlxr_card_is_dead(dev))
		mlxr_resource_die(dev, &qp->queues.resource);
	return err ? mlxr_log_refusal(dev, "modify_qp", ibqp->qp_num, &why, err) : 0;
}
