// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counter sets for single QPs, which `rdma stat qp` binds. */
#include "compat/rdma.h"
#include "port/port.h"
#include "qp/qp.h"

static int move_to_counter_set(struct mlxr_dev *dev, struct mlxr_qp *qp, u8 set,
			       struct mlxr_refusal *why)
{
	u8 before = qp->counter_set.desired;
	int err;

	if (qp->is_leaving)
		return -ENOENT;
	if (qp->kind == MLXR_QP_RAW || qp->kind == MLXR_QP_DCT)
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "there are no sets for QP type" AS_QP_TYPE,
					 qp->state.type);
	if (qp->state.state != IB_QPS_RESET && !dev->caps.movable_counters)
		return mlxr_refuse_value(why, -EOPNOTSUPP,
					 "the card cannot change sets in state" AS_STATE,
					 qp->state.state);
	qp->counter_set.desired = set;
	err = mlxr_qp_apply_counter_set(qp);
	if (err)
		qp->counter_set.desired = before;
	return mlxr_log_command(dev, "counter_bind_qp", "QP", qp->object.id.number, err);
}

static int bind_counter_set(struct rdma_counter *counter, MLXR_COUNTER_QP)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why = {};
	struct mlxr_object new_set = {};
	int err;

	if (!counter->id) {
		err = mlxr_object_create(dev, &new_set, MLXR_COUNTER_SET, NULL);
		if (err)
			return err;
		counter->id = new_set.id.number;
	}
	mutex_lock(&qp->mutex);
	err = move_to_counter_set(dev, qp, counter->id, &why);
	if (!err)
		ibqp->counter = counter;
	mutex_unlock(&qp->mutex);
	if (err)
		mlxr_object_destroy(dev, &new_set);
	return mlxr_log_refusal(dev, "counter_bind_qp", ibqp->qp_num, &why, err);
}

/* This cannot fail, since before a destroy the core frees the counter whatever we answer. */
static int unbind_counter_set(MLXR_COUNTER_QP)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);

	mutex_lock(&qp->mutex);
	qp->counter_set.desired = dev->port->counter_set.id.number;
	if (!dev->caps.movable_counters)
		qp->counter_set.applied = dev->port->counter_set.id.number;
	mlxr_qp_apply_counter_set(qp);
	ibqp->counter = NULL;
	mutex_unlock(&qp->mutex);
	return 0;
}

const struct ib_device_ops mlxr_qp_counter_operations = {
	.counter_bind_qp = bind_counter_set,
	.counter_unbind_qp = unbind_counter_set,
};
