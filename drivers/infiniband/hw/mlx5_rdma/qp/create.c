// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What every QP's creation and destruction share. */
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "port/port.h"
#include "qp/qp.h"
#include "qp/qpc.h"
#include "verbs/verbs.h"

void mlxr_qp_report(struct ib_qp *ibqp, enum ib_event_type type)
{
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
}

static void report_qp_event(struct mlxr_resource *resource, enum ib_event_type type)
{
	mlxr_qp_report(&container_of(resource, struct mlxr_queue_pair, resource)->ibqp, type);
}

static bool view_qp(struct mlxr_resource *resource, bool sends, struct mlxr_queue_view *view)
{
	const struct mlxr_qp *qp = container_of(resource, struct mlxr_qp, queues.resource);
	const struct mlxr_wq_size *size = sends ? &qp->shape.sq : &qp->shape.rq;

	*view = (struct mlxr_queue_view){
		.umem = qp->memory.umem,
		.kind = sends ? MLXR_SEND_QUEUE : MLXR_RECEIVE_QUEUE,
		.type = qp->queues.ibqp.qp_type,
		.pdn = qp->object.uses.pd.number,
	};
	mlxr_ring_init(&view->ring, qp->memory.buffer.frags,
		       sends ? mlxr_wq_bytes(&qp->shape.rq) : 0, size->entries, size->log_stride);
	/* The parser knows no Ethernet segment. */
	return size->entries && !(sends && qp->shape.create_flags & IB_QP_CREATE_IPOIB_UD_LSO);
}

/* The request is read again, and checked, once its kind is known. */
static bool asks_for_dct(struct ib_udata *udata)
{
	struct mlx5_ib_create_qp request;
	struct mlxr_refusal why;

	return !mlxr_user_read(udata, &request, sizeof(request), 0, &why) &&
	       request.flags & MLX5_QP_FLAG_TYPE_DCT;
}

static enum mlxr_qp_kind qp_kind(enum ib_qp_type type, struct ib_udata *udata)
{
	if (type == IB_QPT_XRC_TGT)
		return MLXR_QP_XRC_TARGET;
	if (!udata)
		return MLXR_QP_KERNEL;
	if (type == IB_QPT_DRIVER && asks_for_dct(udata))
		return MLXR_QP_DCT;
	return type == IB_QPT_RAW_PACKET ? MLXR_QP_RAW : MLXR_QP_USER;
}

/* An XRC target has neither a PD nor a CQ, and any other QP may have only one CQ. */
static int set_qp_uses(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct ib_qp_init_attr *init)
{
	bool is_xrc = init->qp_type == IB_QPT_XRC_INI || init->qp_type == IB_QPT_XRC_TGT;
	union mlxr_uses *uses = &qp->object.uses;
	int err;

	*uses = mlxr_placeholders_for_qp(dev);
	if (init->srq)
		uses->queue = to_mlxr_srq(init->srq)->object.id;
	if (is_xrc) {
		err = dev->caps.xrc ? mlxr_placeholders_need_xrc(dev) : -EOPNOTSUPP;
		if (err)
			return err;
		uses->queue = dev->placeholders->xrc_srq.object.id;
		uses->cq = dev->placeholders->cq.object.id;
	}
	qp->shape.has_srq = init->srq || is_xrc;
	if (qp->kind == MLXR_QP_XRC_TARGET)
		uses->domain = to_mlxr_xrcd(init->xrcd)->object.id;
	if (qp->queues.ibqp.pd)
		uses->pd = mlxr_pd_id(qp->queues.ibqp.pd);
	/* An XRC domain is shared between processes, so what lies in one is the kernel's. */
	if (!is_xrc)
		qp->object.uid = mlxr_pd_uid(qp->queues.ibqp.pd);
	if (init->send_cq || init->recv_cq)
		uses->cq = to_mlxr_cq(init->send_cq ? init->send_cq : init->recv_cq)->fw.object.id;
	uses->recv_cq = init->recv_cq ? to_mlxr_cq(init->recv_cq)->fw.object.id : uses->cq;
	return 0;
}

static int create_transport_qp(struct mlxr_dev *dev, struct mlxr_qp *qp,
			       const struct ib_qp_init_attr *init, struct ib_udata *udata,
			       struct mlxr_refusal *why)
{
	struct mlxr_queue_pair *queues = &qp->queues;
	int err;

	qp->object.memory = &qp->memory;
	if (qp->kind == MLXR_QP_KERNEL)
		err = mlxr_kernel_qp_prepare(qp, init, why);
	else if (qp->kind == MLXR_QP_USER)
		err = mlxr_user_qp_prepare(qp, init, udata, why);
	else if (init->create_flags)
		err = -EOPNOTSUPP;
	else
		err = mlxr_memory_alloc(dev->mdev, &qp->memory, 0);
	if (err)
		return err;
	qp->shape.service_type = mlxr_qpc_service_type(init->qp_type);
	err = mlxr_object_create(dev, &qp->object, MLXR_QP, &qp->shape);
	if (err)
		return err;

	qp->state.sends = qp->shape.sq.entries;
	mlxr_sq_set_number(&queues->send.sq, qp->object.id.number);
	queues->ibqp.qp_num = qp->object.id.number;
	/* The card gives QP0 and QP1 ordinary numbers, and calls them so only on the wire. */
	if (mlxr_is_management(init->qp_type))
		queues->ibqp.qp_num = init->qp_type == IB_QPT_GSI;
	queues->resource.number = qp->object.id.number;
	queues->resource.report = report_qp_event;
	queues->resource.view = view_qp;
	queues->resource.die = qp->kind == MLXR_QP_KERNEL ? mlxr_kernel_qp_die : NULL;
	return mlxr_resource_publish(&dev->qps, &queues->resource);
}

/* For a QP that has no completions in a kernel CQ. A library cleans its own CQs. */
static int destroy_qp_objects(struct mlxr_dev *dev, struct mlxr_qp *qp, bool may_fail)
{
	if (qp->raw)
		return mlxr_raw_qp_destroy(qp, may_fail);
	return mlxr_resource_destroy(dev, &dev->qps, &qp->queues.resource, &qp->object, may_fail);
}

static u8 next_tx_port(struct mlxr_dev *dev, enum ib_qp_type type, struct ib_udata *udata)
{
	atomic_t *turns = udata ? &mlxr_ucontext_of(udata)->turns : &dev->turns;

	if (!dev->caps.bond.tx_ports || mlxr_is_management(type))
		return 0;
	return (u32)atomic_inc_return(turns) % dev->caps.bond.tx_ports + 1;
}

static int write_qp_reply(struct mlxr_qp *qp, struct ib_udata *udata, struct mlxr_refusal *why)
{
	/* The library has chosen its UAR. */
	struct mlx5_ib_create_qp_resp reply = { .bfreg_index = MLXR_NO_BFREG };
	const struct {
		enum mlxr_kind kind;
		u32 *number;
		u32 is_valid;
	} parts[] = {
		{ MLXR_TIR, &reply.tirn, MLX5_IB_CREATE_QP_RESP_MASK_TIRN },
		{ MLXR_TIS, &reply.tisn, MLX5_IB_CREATE_QP_RESP_MASK_TISN },
		{ MLXR_RQ, &reply.rqn, MLX5_IB_CREATE_QP_RESP_MASK_RQN },
		{ MLXR_SQ, &reply.sqn, MLX5_IB_CREATE_QP_RESP_MASK_SQN },
	};
	int i;

	if (mlxr_qp_device(qp)->caps.ece)
		reply.ece_options = qp->object.ece;
	/* Only DEVX has a use for them. */
	for (i = 0; i < ARRAY_SIZE(parts) && qp->raw && qp->object.uid; i++) {
		const struct mlxr_object *part = mlxr_raw_qp_part(qp, parts[i].kind);

		*parts[i].number = part->id.number;
		if (mlxr_object_exists(part))
			reply.comp_mask |= parts[i].is_valid;
	}
	return mlxr_user_write(udata, &reply, sizeof(reply), 0, why);
}

static void free_qp(struct mlxr_qp *qp)
{
	mlxr_kernel_qp_free(qp);
	mlxr_uar_put(qp->uar);
	kfree(qp->dct);
}

int mlxr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why = {};
	int err;

	mutex_init(&qp->mutex);
	qp->kind = qp_kind(init->qp_type, udata);
	qp->state = (struct mlxr_qp_state){ .type = init->qp_type, .state = IB_QPS_RESET };
	qp->state.tx_port = next_tx_port(dev, init->qp_type, udata);
	qp->shape.create_flags = init->create_flags;
	qp->shape.user_index = mlxr_no_user_index(&dev->caps);
	qp->signalling = init->sq_sig_type;
	qp->granted = init->cap;
	qp->counter_set.desired = dev->port->counter_set.id.number;

	err = set_qp_uses(dev, qp, init);
	if (err)
		return err;
	if (qp->kind == MLXR_QP_RAW)
		err = mlxr_raw_qp_create(qp, init, udata, &why);
	else if (qp->kind == MLXR_QP_DCT)
		err = mlxr_dct_prepare(qp, init, udata, &why);
	else
		err = create_transport_qp(dev, qp, init, udata, &why);
	if (!err && udata)
		err = write_qp_reply(qp, udata, &why);
	if (err) {
		destroy_qp_objects(dev, qp, false);
		free_qp(qp);
		return mlxr_log_refusal(dev, "create_qp", 0, &why, err);
	}
	init->cap = qp->granted;
	return 0;
}

static int move_dying_qp(struct mlxr_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return mlxr_modify_qp(&qp->queues.ibqp, &attr, IB_QP_STATE, NULL);
}

/*
 * Firmware reuses the number at once, so every trace of it goes while it is still ours. Without a
 * RESET the card writes completions to the last, and the table keeps a new QP from the number.
 */
static void destroy_kernel_qp(struct mlxr_dev *dev, struct mlxr_qp *qp)
{
	bool is_reset = qp->state.state == IB_QPS_RESET;
	int err = 0;

	if (!is_reset) {
		err = mlxr_object_send_destroy(dev, &qp->object);
		/* The consumer frees its buffers next. */
		if (err && qp->state.state != IB_QPS_ERR)
			mlxr_card_reset(dev, qp->object.id);
		mlxr_qp_purge_cqs(qp);
	}
	mlxr_resource_unpublish(&dev->qps, &qp->queues.resource);
	/* Until now a late completion, or the card's death, could bring it back to its CQs. */
	if (!is_reset || mlxr_card_is_dead(dev))
		mlxr_qp_purge_cqs(qp);
	if (is_reset)
		err = mlxr_object_send_destroy(dev, &qp->object);
	mlxr_object_release(dev, &qp->object, err);
}

static void set_qp_leaving(struct mlxr_qp *qp, bool is_leaving)
{
	mutex_lock(&qp->mutex);
	qp->is_leaving = is_leaving;
	mutex_unlock(&qp->mutex);
}

static bool needs_stopping(const struct mlxr_qp *qp)
{
	/* A raw QP needs the move only to give up its rate, which stopping does. */
	if (qp->kind == MLXR_QP_RAW)
		return qp->state.applied.rate;
	return qp->kind != MLXR_QP_DCT;
}

int mlxr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	int err = 0;

	set_qp_leaving(qp, true);
	if (needs_stopping(qp) && move_dying_qp(qp, IB_QPS_RESET))
		move_dying_qp(qp, IB_QPS_ERR);
	/* What no move has taken from the QP stays with its object. */
	qp->memory.rate = qp->state.applied;
	if (qp->state.state != IB_QPS_RESET)
		qp->object.uses.counter_set = dev->port->counter_set.id;

	if (qp->kind == MLXR_QP_KERNEL)
		destroy_kernel_qp(dev, qp);
	else
		err = destroy_qp_objects(dev, qp, mlxr_user_awaits(udata));
	if (err) {
		set_qp_leaving(qp, false);
		return err;
	}
	free_qp(qp);
	return 0;
}
