// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counter sets for single QPs, which `rdma stat qp` binds. */
#include "compat/rdma.h"
#include "fw/command.h"
#include "qp/qp.h"

static int move_to_set(struct mlxr_dev *dev, struct mlxr_qp *qp, u8 set, struct mlxr_refusal *why)
{
	u8 before = qp->counter_set.desired;
	int err;

	if (qp->is_leaving)
		return -ENOENT;
	if (qp->raw)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "there are no sets for QP type",
					 qp->state.type);
	if (qp->state.state != IB_QPS_RESET && !dev->caps.movable_counters)
		return mlxr_refuse_value(why, -EOPNOTSUPP, "the card cannot change sets in state",
					 qp->state.state);
	qp->counter_set.desired = set;
	err = mlxr_qp_apply_counter_set(qp);
	if (err)
		qp->counter_set.desired = before;
	return mlxr_firmware(dev, "counter_bind_qp", "QP", qp->queues.object.number, err);
}

static int bind(struct rdma_counter *counter, MLXR_COUNTER_QP)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why = {};
	bool is_new = !counter->id;
	int err;

	err = is_new ? mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_Q_COUNTER, &counter->id) : 0;
	if (err)
		return err;
	mutex_lock(&qp->mutex);
	err = move_to_set(dev, qp, counter->id, &why);
	if (!err)
		ibqp->counter = counter;
	mutex_unlock(&qp->mutex);
	if (err && is_new)
		mlxr_cmd_destroy(dev, MLX5_CMD_OP_DEALLOC_Q_COUNTER, "counter set", counter->id);
	return mlxr_log_refusal(dev, "counter_bind_qp", ibqp->qp_num, &why, err);
}

/* This cannot fail, since before a destroy the core frees the counter whatever we answer. */
static int unbind(MLXR_COUNTER_QP)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);

	mutex_lock(&qp->mutex);
	qp->counter_set.desired = dev->counter_set;
	if (!dev->caps.movable_counters)
		qp->counter_set.applied = dev->counter_set;
	mlxr_qp_apply_counter_set(qp);
	ibqp->counter = NULL;
	mutex_unlock(&qp->mutex);
	return 0;
}

const struct ib_device_ops mlxr_qp_counter_operations = {
	.counter_bind_qp = bind,
	.counter_unbind_qp = unbind,
};
