// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What every QP's creation and destruction share. */
#include <mlxr/ifc.h>

#include "fw/command.h"
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "qp/context.h"
#include "qp/qp.h"
#include "verbs/verbs.h"

static bool is_xrc(enum ib_qp_type type)
{
	return type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;
}

void mlxr_qp_report(struct ib_qp *ibqp, enum ib_event_type type)
{
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
}

static void report_event(struct mlxr_object *object, enum ib_event_type type)
{
	mlxr_qp_report(&container_of(object, struct mlxr_queue_pair, object)->ibqp, type);
}

static bool view_queue(struct mlxr_object *object, bool sends, struct mlxr_queue_view *view)
{
	const struct mlxr_qp *qp = container_of(object, struct mlxr_qp, queues.object);
	const struct mlx5_buf_list *frags = qp->memory.buffer.frags;

	*view = (struct mlxr_queue_view){
		.umem = qp->memory.umem,
		.kind = sends ? MLXR_SEND_QUEUE : MLXR_RECEIVE_QUEUE,
		.type = qp->queues.ibqp.qp_type,
		.pdn = qp->pdn,
	};
	if (!sends) {
		mlxr_ring_init(&view->ring, frags, 0, qp->receive_entries, qp->log_receive_stride);
		return qp->receive_entries;
	}
	mlxr_ring_init(&view->ring, frags, qp->receive_entries << qp->log_receive_stride,
		       qp->send_blocks, ilog2(MLX5_SEND_WQE_BB));
	/* The parser knows no Ethernet segment. */
	return qp->send_blocks && !(qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO);
}

/* An XRC target has neither a PD nor a CQ, and any other QP may have only one CQ. */
static int name_references(struct mlxr_dev *dev, struct mlxr_qp *qp,
			   const struct ib_qp_init_attr *init)
{
	struct ib_cq *send_cq = init->send_cq ?: init->recv_cq;
	const struct mlxr_placeholders *own = dev->placeholders;
	int err = is_xrc(init->qp_type) && dev->caps.xrc ? mlxr_placeholders_need_xrc(dev) : 0;

	qp->pdn = qp->queues.ibqp.pd ? mlxr_pd_number(qp->queues.ibqp.pd) : own->pdn;
	qp->send_cqn = send_cq ? to_mlxr_cq(send_cq)->core.cqn : own->cq.core.cqn;
	qp->receive_cqn = init->recv_cq ? to_mlxr_cq(init->recv_cq)->core.cqn : qp->send_cqn;
	return err;
}

void mlxr_qp_encode_identity(const struct mlxr_qp *qp, void *qpc)
{
	MLX5_SET(qpc, qpc, st, mlxr_context_service_type(qp->state.type));
	MLX5_SET(qpc, qpc, pd, qp->pdn);
	MLX5_SET(qpc, qpc, cqn_snd, qp->send_cqn);
	MLX5_SET(qpc, qpc, cqn_rcv, qp->receive_cqn);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	MLX5_SET(qpc, qpc, deth_sqpn, !!(qp->create_flags & MLXR_QP_CREATE_AS_QP1));
	if (qp->state.state != IB_QPS_RESET)
		return;
	MLX5_SET64(qpc, qpc, dbr_addr, qp->memory.record.dma);
	/* The reserved key opens all of physical memory. */
	MLX5_SET(qpc, qpc, rlky, mlxr_qp_is_kernel(qp));
}

static void encode_queues(const struct mlxr_dev *dev, const struct mlxr_qp *qp,
			  const struct ib_qp_init_attr *init, const struct mlxr_qp_layout *layout,
			  void *qpc)
{
	const struct mlxr_placeholders *own = dev->placeholders;
	u32 srqn = is_xrc(init->qp_type) ? own->xrc_srq.number :
		   init->srq		 ? to_mlxr_srq(init->srq)->object.number :
					   own->srq.number;

	MLX5_SET(qpc, qpc, log_page_size, mlxr_memory_log_page_size(&qp->memory));
	MLX5_SET(qpc, qpc, page_offset, qp->memory.page_offset);
	MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, srqn);
	MLX5_SET(qpc, qpc, xrcd,
		 init->qp_type == IB_QPT_XRC_TGT ? to_mlxr_xrcd(init->xrcd)->number : own->xrcdn);
	if (layout->rq.entries) {
		MLX5_SET(qpc, qpc, log_rq_size, ilog2(layout->rq.entries));
		MLX5_SET(qpc, qpc, log_rq_stride, layout->rq.log_stride - ilog2(MLX5_SEND_WQE_DS));
	} else {
		MLX5_SET(qpc, qpc, rq_type,
			 srqn == own->srq.number ? MLX5_ZERO_LEN_RQ : MLX5_SRQ_RQ);
	}

	MLX5_SET(qpc, qpc, no_sq, !layout->sq.entries);
	MLX5_SET(qpc, qpc, log_sq_size, order_base_2(layout->sq.entries));
	MLX5_SET(qpc, qpc, uar_page, layout->uar_page);
	MLX5_SET(qpc, qpc, user_index, layout->user_index);
}

static bool has_wide_entries(struct ib_cq *cq)
{
	return to_mlxr_cq(cq)->core.cqe_sz > sizeof(struct mlx5_cqe64);
}

static void encode_features(const struct mlxr_dev *dev, const struct mlxr_qp *qp,
			    const struct ib_qp_init_attr *init, const struct mlxr_qp_layout *layout,
			    void *qpc)
{
	u32 flags = init->create_flags;

	MLX5_SET(qpc, qpc, block_lb_mc, !!(flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK));
	MLX5_SET(qpc, qpc, ulp_stateless_offload_mode, !!(flags & IB_QP_CREATE_IPOIB_UD_LSO));
	/* A signature is computed over data that arrives in order. */
	if (flags & IB_QP_CREATE_INTEGRITY_EN && dev->caps.go_back_n)
		MLX5_SET(mlxr_qpc, qpc, retry_mode, MLXR_RETRY_GO_BACK_N);
	/* Page lists name physical memory, so only a kernel QP may have this. */
	MLX5_SET(qpc, qpc, fre, mlxr_qp_is_kernel(qp));
	MLX5_SET(qpc, qpc, ts_format, dev->caps.timestamp_format);

	if (layout->scatters_receives && init->recv_cq)
		MLX5_SET(qpc, qpc, cs_res, has_wide_entries(init->recv_cq) ?
					   MLX5_QPC_CS_RES_UP_TO_64B : MLX5_QPC_CS_RES_UP_TO_32B);
	/* libmlx5 takes a response from the wrong place in a wide entry. */
	if (layout->scatters_responses && init->send_cq && !has_wide_entries(init->send_cq))
		MLX5_SET(qpc, qpc, cs_req, MLX5_QPC_CS_REQ_UP_TO_32B);
}

/* The memory is the QP's from here on, and a failure frees it. */
static int create_in_firmware(struct mlxr_dev *dev, struct mlxr_qp *qp,
			      const struct ib_qp_init_attr *init,
			      const struct mlxr_qp_layout *layout)
{
	int length, err = -ENOMEM;
	void *command, *qpc;

	command = mlxr_memory_command(&qp->memory, MLX5_ST_SZ_BYTES(create_qp_in), &length);
	if (command) {
		qpc = MLX5_ADDR_OF(create_qp_in, command, qpc);
		mlxr_qp_encode_identity(qp, qpc);
		encode_queues(dev, qp, init, layout, qpc);
		encode_features(dev, qp, init, layout, qpc);
		err = mlxr_cmd_create(dev, MLX5_CMD_OP_CREATE_QP, command, length,
				      &qp->queues.object.number);
	}
	if (err)
		mlxr_memory_give_up(dev, &qp->memory, mlxr_never_ran(dev, err));
	kvfree(command);
	return err;
}

static bool destroy_in_firmware(struct mlxr_dev *dev, struct mlxr_qp *qp)
{
	return mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_QP, "QP", qp->queues.object.number);
}

static int prepare(struct mlxr_dev *dev, struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		   struct ib_udata *udata, struct mlxr_qp_layout *layout, struct mlxr_refusal *why)
{
	/* A target belongs to its domain and not to a process, so it comes with no request. */
	if (init->qp_type == IB_QPT_XRC_TGT)
		return mlxr_user_check_features(why, init->create_flags, 0) ?:
		       mlxr_memory_alloc(dev->mdev, &qp->memory, 0);
	return udata ? mlxr_user_qp_prepare(qp, init, udata, layout, why) :
		       mlxr_kernel_qp_prepare(qp, init, layout, why);
}

static int create_transport(struct mlxr_dev *dev, struct mlxr_qp *qp,
			    const struct ib_qp_init_attr *init, struct ib_udata *udata,
			    struct mlxr_refusal *why)
{
	struct mlxr_qp_layout layout = { .user_index = mlxr_no_user_index(&dev->caps) };
	struct mlxr_queue_pair *queues = &qp->queues;
	int err;

	err = prepare(dev, qp, init, udata, &layout, why) ?:
	      create_in_firmware(dev, qp, init, &layout);
	if (err)
		return err;
	qp->state.sends = layout.sq.entries;
	qp->send_blocks = layout.sq.entries;
	qp->receive_entries = layout.rq.entries;
	qp->log_receive_stride = layout.rq.log_stride;
	mlxr_sq_set_number(&queues->send.sq, queues->object.number);
	/* The card gives QP0 and QP1 ordinary numbers, and calls them so only on the wire. */
	queues->ibqp.qp_num = mlxr_is_management(init->qp_type) ? init->qp_type == IB_QPT_GSI :
								  queues->object.number;
	queues->object.report = report_event;
	queues->object.view = view_queue;
	queues->object.die = mlxr_qp_is_kernel(qp) ? mlxr_kernel_qp_die : NULL;
	err = mlxr_object_publish(&dev->qps, &queues->object);
	if (err)
		mlxr_memory_give_up(dev, &qp->memory, destroy_in_firmware(dev, qp));
	return err;
}

static void release(struct mlxr_qp *qp)
{
	mlxr_kernel_qp_free(qp);
	mlxr_uar_put(qp->uar);
}

int mlxr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	/* The library has chosen its UAR, and every other field is for DEVX. */
	const struct mlx5_ib_create_qp_resp reply = { .bfreg_index = MLXR_NO_BFREG };
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	struct mlxr_refusal why = {};
	int err;

	mutex_init(&qp->mutex);
	qp->state = (struct mlxr_qp_state){ .type = init->qp_type, .state = IB_QPS_RESET };
	qp->create_flags = init->create_flags;
	qp->signalling = init->sq_sig_type;
	qp->granted = init->cap;
	qp->counter_set.desired = dev->counter_set;

	err = (udata ? mlxr_user_write(udata, &reply, sizeof(reply), 0, &why) : 0) ?:
	      name_references(dev, qp, init) ?:
	      (udata && init->qp_type == IB_QPT_RAW_PACKET ?
	       mlxr_raw_qp_create(qp, init, udata, &why) :
	       create_transport(dev, qp, init, udata, &why));
	if (err) {
		release(qp);
		return mlxr_log_refusal(dev, "create_qp", 0, &why, err);
	}
	init->cap = qp->granted;
	return 0;
}

static bool move(struct mlxr_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return !mlxr_modify_qp(&qp->queues.ibqp, &attr, IB_QP_STATE, NULL);
}

/* The library cleans its own CQs, and its memory is safe behind its keys. */
static int destroy_for_process(struct mlxr_dev *dev, struct mlxr_qp *qp, bool may_fail)
{
	struct mlxr_object *object = &qp->queues.object;
	int err;

	mlxr_object_unpublish(&dev->qps, object);
	err = mlxr_cmd_destroy_queue(dev, MLX5_CMD_OP_DESTROY_QP, "QP", object->number, &qp->memory,
				     may_fail);
	return err ? mlxr_object_publish(&dev->qps, object) ?: err : 0;
}

/*
 * Firmware reuses the number at once, so every trace of it goes while it is still ours. Without a
 * RESET the card writes completions to the last, and the table keeps a new QP from the number.
 */
static void destroy_for_kernel(struct mlxr_dev *dev, struct mlxr_qp *qp, bool is_reset,
			       bool has_stopped)
{
	bool is_gone = !is_reset && destroy_in_firmware(dev, qp);

	/* The consumer frees its buffers next. */
	if (!has_stopped && !is_gone)
		mlxr_card_stop(dev, "QP", qp->queues.object.number);
	if (!is_reset)
		mlxr_qp_purge_cqs(qp);
	mlxr_object_unpublish(&dev->qps, &qp->queues.object);
	/* Until now a late completion, or the card's death, could bring it back to its CQs. */
	if (!is_reset || mlxr_card_is_dead(dev))
		mlxr_qp_purge_cqs(qp);
	if (is_reset)
		is_gone = destroy_in_firmware(dev, qp);
	mlxr_memory_give_up(dev, &qp->memory, is_gone);
}

static void release_rate(struct mlxr_dev *dev, void *rate)
{
	mlx5_rl_remove_rate(dev->mdev, rate);
}

static void set_leaving(struct mlxr_qp *qp, bool is_leaving)
{
	mutex_lock(&qp->mutex);
	qp->is_leaving = is_leaving;
	mutex_unlock(&qp->mutex);
}

int mlxr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibqp->device);
	struct mlxr_qp *qp = to_mlxr_qp(ibqp);
	bool is_reset, has_stopped;
	int err = 0;

	set_leaving(qp, true);
	/* A raw QP needs the move only to give up its rate, which stopping does. */
	is_reset = (qp->raw && !qp->state.applied.rate) || move(qp, IB_QPS_RESET);
	has_stopped = is_reset || move(qp, IB_QPS_ERR);
	if (mlxr_qp_is_kernel(qp))
		destroy_for_kernel(dev, qp, is_reset, has_stopped);
	else if (qp->raw)
		err = mlxr_raw_qp_destroy(qp, mlxr_user_awaits(udata));
	else
		err = destroy_for_process(dev, qp, mlxr_user_awaits(udata));
	if (err) {
		set_leaving(qp, false);
		return err;
	}
	if (qp->state.applied.rate)
		mlxr_keep(dev, release_rate, &qp->state.applied, sizeof(qp->state.applied));
	release(qp);
	return 0;
}
