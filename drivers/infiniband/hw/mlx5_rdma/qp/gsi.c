// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * QP0 and QP1. Each request on QP1 names its P_Key, but a QP of the card has only one, and on a
 * bond QP1 can name no port. So every other key, or every port, has an alias: a UD QP that only
 * sends, and completes on QP1's CQ.
 */
#include <rdma/ib_mad.h>

#include "qp/qp.h"

#define PKEY_NUMBER GENMASK(14, 0)

static int ready_alias(struct ib_qp *alias, u16 index)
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

static int add_alias(struct mlxr_gsi *gsi, u16 index, u8 tx_port)
{
	const struct mlxr_qp *qp1 = to_mlxr_qp(gsi->qp1);
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_UD,
		.create_flags = MLXR_QP_CREATE_AS_QP1,
		.sq_sig_type = qp1->signalling,
		.cap = qp1->granted,
		.send_cq = gsi->qp1->send_cq,
		.recv_cq = gsi->qp1->send_cq,
	};
	struct ib_qp *alias;
	int err;

	init.cap.max_recv_wr = 0;
	alias = ib_create_qp(gsi->qp1->pd, &init);
	if (IS_ERR(alias))
		return PTR_ERR(alias);
	to_mlxr_qp(alias)->state.tx_port = tx_port;
	err = ready_alias(alias, index);
	if (!err)
		err = xa_insert(&gsi->aliases, tx_port ? tx_port : index, alias, GFP_KERNEL);
	if (err)
		ib_destroy_qp(alias);
	return err;
}

/* An alias names an index and not a key, so it stays when its entry changes. */
static void add_key_aliases(struct mlxr_dev *dev)
{
	struct mlxr_gsi *gsi = dev->gsi;
	int index, err;
	u16 pkey;

	for (index = 0; index <= dev->caps.last_pkey_index; index++) {
		if (index == gsi->qp1_index || xa_load(&gsi->aliases, index))
			continue;
		err = ib_query_pkey(&dev->ibdev, MLXR_PORT, index, &pkey);
		if (!err && pkey & PKEY_NUMBER)
			err = add_alias(gsi, index, 0);
		if (err)
			ibdev_warn_ratelimited(&dev->ibdev,
					       "QP1 cannot send under P_Key index %d (%pe)\n",
					       index, ERR_PTR(err));
	}
}

static void add_port_aliases(struct mlxr_dev *dev)
{
	int port, err;

	for (port = 1; port <= dev->caps.bond.tx_ports; port++) {
		err = xa_load(&dev->gsi->aliases, port) ? 0 : add_alias(dev->gsi, 0, port);
		if (err)
			ibdev_warn(&dev->ibdev, "QP1 cannot choose port %d of the bond (%pe)\n",
				   port, ERR_PTR(err));
	}
}

static void add_missing_aliases(struct mlxr_dev *dev)
{
	mutex_lock(&dev->gsi->mutex);
	if (dev->gsi->qp1 && dev->caps.bond.is_bond)
		add_port_aliases(dev);
	else if (dev->gsi->qp1)
		add_key_aliases(dev);
	mutex_unlock(&dev->gsi->mutex);
}

/* Consumers learn of a key only when QP1 can send under it. */
static void follow_pkey_change(struct work_struct *work)
{
	struct mlxr_dev *dev = container_of(work, struct mlxr_gsi, pkey_work)->dev;

	add_missing_aliases(dev);
	mlxr_report(dev, IB_EVENT_PKEY_CHANGE);
}

void mlxr_gsi_init(struct mlxr_dev *dev)
{
	dev->gsi->dev = dev;
	mutex_init(&dev->gsi->mutex);
	xa_init(&dev->gsi->aliases);
	INIT_WORK(&dev->gsi->pkey_work, follow_pkey_change);
}

static bool has_aliases(struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_GSI && to_mlxr_dev(ibqp->device)->caps.qp1_aliases;
}

/* NULL when there is no such P_Key. */
static struct ib_qp *choose_sender(struct mlxr_gsi *gsi, struct ib_qp *qp1,
				   const struct ib_ud_wr *wr)
{
	struct ib_qp *alias;

	if (gsi->dev->caps.bond.is_bond) {
		alias = xa_load(&gsi->aliases, max_t(u8, to_mah(wr->ah)->xmit_port, 1));
		return alias ? alias : qp1;
	}
	if (wr->pkey_index == READ_ONCE(gsi->qp1_index))
		return qp1;
	return xa_load(&gsi->aliases, wr->pkey_index);
}

static int post_one_mad(struct mlxr_dev *dev, struct ib_qp *ibqp, const struct ib_send_wr *wr)
{
	bool is_send = wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_IMM;
	struct ib_ud_wr one = is_send ? *ud_wr(wr) : (struct ib_ud_wr){ *wr };
	const struct ib_send_wr *bad_wr;
	struct ib_qp *sender = ibqp;
	struct mlxr_refusal why;
	int err = 0;

	if (is_send && has_aliases(ibqp) && one.ah)
		sender = choose_sender(dev->gsi, ibqp, &one);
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

static noinline int post_each_mad(struct ib_qp *ibqp, const struct ib_send_wr *wr,
				  const struct ib_send_wr **bad_wr)
{
	for (; wr; wr = wr->next) {
		int err = post_one_mad(to_mlxr_dev(ibqp->device), ibqp, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

static int gsi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr)
{
	return unlikely(mlxr_is_management(ibqp->qp_type)) ? post_each_mad(ibqp, wr, bad_wr) :
							     mlxr_post_send(ibqp, wr, bad_wr);
}

static int recover_from_sqe(struct ib_qp *ibqp)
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
static int recover_qp1(struct mlxr_gsi *gsi, struct ib_qp *qp1)
{
	int err = recover_from_sqe(qp1);
	struct ib_qp *alias;
	unsigned long index;

	mutex_lock(&gsi->mutex);
	xa_for_each(&gsi->aliases, index, alias) {
		int alias_err = recover_from_sqe(alias);

		if (alias_err)
			err = alias_err;
	}
	mutex_unlock(&gsi->mutex);
	return err;
}

static int gsi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	bool to_rts = mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTS;
	int err;

	if (has_aliases(ibqp) && to_rts && mask & IB_QP_CUR_STATE &&
	    attr->cur_qp_state == IB_QPS_SQE)
		return recover_qp1(dev->gsi, ibqp);
	err = mlxr_modify_qp(ibqp, attr, mask, udata);
	if (err || !has_aliases(ibqp))
		return err;

	mutex_lock(&dev->gsi->mutex);
	if (mask & IB_QP_PKEY_INDEX)
		WRITE_ONCE(dev->gsi->qp1_index, attr->pkey_index);
	dev->gsi->qp1 = to_rts ? ibqp : NULL;
	mutex_unlock(&dev->gsi->mutex);
	add_missing_aliases(dev);
	return 0;
}

static void remove_aliases(struct mlxr_gsi *gsi)
{
	struct ib_qp *alias;
	unsigned long index;

	mutex_lock(&gsi->mutex);
	gsi->qp1 = NULL;
	xa_for_each(&gsi->aliases, index, alias)
		ib_destroy_qp(xa_erase(&gsi->aliases, index));
	mutex_unlock(&gsi->mutex);
}

static int gsi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	if (has_aliases(ibqp))
		remove_aliases(to_mlxr_dev(ibqp->device)->gsi);
	return mlxr_destroy_qp(ibqp, udata);
}

const struct ib_device_ops mlxr_gsi_operations = {
	.post_send = gsi_post_send,
	.modify_qp = gsi_modify_qp,
	.destroy_qp = gsi_destroy_qp,
};
