// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * QP0 and QP1 on InfiniBand. Each request on QP1 names its P_Key, but a QP of the card has only
 * one. So every other key has an alias: a UD QP that only sends, and completes on QP1's CQ.
 */
#include <rdma/ib_mad.h>

#include "qp/qp.h"

#define PKEY_NUMBER GENMASK(14, 0)

static int make_ready(struct ib_qp *alias, u16 index)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PORT | IB_QP_QKEY | IB_QP_PKEY_INDEX,
		[IB_QPS_RTS] = IB_QP_SQ_PSN,
	};
	struct ib_qp_attr attr = {
		.port_num = MLXR_PORT,
		.pkey_index = index,
		.qkey = IB_QP1_QKEY,
	};
	int err = 0;

	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS && !err; attr.qp_state++)
		err = ib_modify_qp(alias, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static int add_alias(struct mlxr_fabric *fabric, u16 index)
{
	const struct mlxr_qp *qp1 = to_mlxr_qp(fabric->qp1);
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_UD,
		.create_flags = MLXR_QP_CREATE_AS_QP1,
		.sq_sig_type = qp1->signalling,
		.cap = qp1->granted,
		.send_cq = fabric->qp1->send_cq,
		.recv_cq = fabric->qp1->send_cq,
	};
	struct ib_qp *alias;
	int err;

	init.cap.max_recv_wr = 0;
	alias = ib_create_qp(fabric->qp1->pd, &init);
	if (IS_ERR(alias))
		return PTR_ERR(alias);
	err = make_ready(alias, index) ?: xa_insert(&fabric->aliases, index, alias, GFP_KERNEL);
	if (err)
		ib_destroy_qp(alias);
	return err;
}

/* An alias names an index and not a key, so it stays when its entry changes. */
void mlxr_qp1_follow_pkeys(struct mlxr_dev *dev)
{
	struct mlxr_fabric *fabric = &dev->fabric;
	int index, err;
	u16 pkey;

	mutex_lock(&fabric->mutex);
	for (index = 0; fabric->qp1 && index <= dev->caps.last_pkey_index; index++) {
		if (index == fabric->qp1_index || xa_load(&fabric->aliases, index))
			continue;
		err = ib_query_pkey(&dev->ibdev, MLXR_PORT, index, &pkey);
		if (!err && pkey & PKEY_NUMBER)
			err = add_alias(fabric, index);
		if (err)
			ibdev_warn_ratelimited(&dev->ibdev,
					       "QP1 cannot send under P_Key index %d (%pe)\n",
					       index, ERR_PTR(err));
	}
	mutex_unlock(&fabric->mutex);
}

static bool has_aliases(struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_GSI && to_mlxr_dev(ibqp->device)->caps.qp1_aliases;
}

static int post_one(struct mlxr_dev *dev, struct ib_qp *ibqp, const struct ib_send_wr *wr)
{
	bool is_send = wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_IMM;
	struct ib_ud_wr one = is_send ? *ud_wr(wr) : (struct ib_ud_wr){ *wr };
	const struct ib_send_wr *bad_wr;
	struct ib_qp *sender = ibqp;
	struct mlxr_refusal why;
	int err = 0;

	if (is_send && has_aliases(ibqp) && one.pkey_index != READ_ONCE(dev->fabric.qp1_index))
		sender = xa_load(&dev->fabric.aliases, one.pkey_index);
	if (!sender)
		err = mlxr_refuse_value(&why, -EINVAL, "there is no P_Key at index",
					one.pkey_index);
	else if (ibqp->qp_type == IB_QPT_SMI && !dev->caps.sends_smps)
		err = mlxr_refuse_value(&why, -EPERM, "this function may not send on QP", 0);
	if (err)
		return mlxr_log_refusal(dev, "post_send", ibqp->qp_num, &why, err);
	one.wr.next = NULL;
	return mlxr_post_send(sender, &one.wr, &bad_wr);
}

static noinline int post_each(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			      const struct ib_send_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		int err = post_one(to_mlxr_dev(ibqp->device), ibqp, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	return unlikely(mlxr_is_management(ibqp->qp_type)) ? post_each(ibqp, wr, bad_wr) :
							     mlxr_post_send(ibqp, wr, bad_wr);
}

static int recover(struct ib_qp *ibqp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err = mlxr_query_qp(ibqp, &attr, IB_QP_STATE, &init);

	if (err || attr.qp_state != IB_QPS_SQE)
		return err;
	attr.qp_state = IB_QPS_RTS;
	return mlxr_modify_qp(ibqp, &attr, IB_QP_STATE, NULL);
}

/* The consumer cannot know which QP has failed its send. */
static int recover_all(struct mlxr_fabric *fabric, struct ib_qp *qp1)
{
	int err = recover(qp1);
	struct ib_qp *alias;
	unsigned long index;

	mutex_lock(&fabric->mutex);
	xa_for_each(&fabric->aliases, index, alias)
		err = recover(alias) ?: err;
	mutex_unlock(&fabric->mutex);
	return err;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	bool to_rts = mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTS;
	int err;

	if (has_aliases(ibqp) && to_rts && mask & IB_QP_CUR_STATE &&
	    attr->cur_qp_state == IB_QPS_SQE)
		return recover_all(&dev->fabric, ibqp);
	err = mlxr_modify_qp(ibqp, attr, mask, udata);
	if (err || !has_aliases(ibqp))
		return err;

	mutex_lock(&dev->fabric.mutex);
	if (mask & IB_QP_PKEY_INDEX)
		WRITE_ONCE(dev->fabric.qp1_index, attr->pkey_index);
	dev->fabric.qp1 = to_rts ? ibqp : NULL;
	mutex_unlock(&dev->fabric.mutex);
	mlxr_qp1_follow_pkeys(dev);
	return 0;
}

static void remove_aliases(struct mlxr_fabric *fabric)
{
	struct ib_qp *alias;
	unsigned long index;

	mutex_lock(&fabric->mutex);
	fabric->qp1 = NULL;
	xa_for_each(&fabric->aliases, index, alias)
		ib_destroy_qp(xa_erase(&fabric->aliases, index));
	mutex_unlock(&fabric->mutex);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	if (has_aliases(ibqp))
		remove_aliases(&to_mlxr_dev(ibqp->device)->fabric);
	return mlxr_destroy_qp(ibqp, udata);
}

const struct ib_device_ops mlxr_management_operations = {
	.post_send = post_send,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
};
