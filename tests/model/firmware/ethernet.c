// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ethernet queues and their interfaces, behind both the netdev and raw packet QPs. */
#include "card/steering.h"
#include "firmware/firmware.h"
#include "transport/engine.h"

#define MODIFY_RATE BIT(0)
#define MODIFY_VLAN_STRIPPING BIT(1)
#define MODIFY_AFFINITY BIT(2)

static const unsigned int qp_states[16] = {
	[MLX5_SQC_STATE_RST] = MLX5_QPC_STATE_RST,
	[MLX5_SQC_STATE_RDY] = MLX5_QPC_STATE_RTS,
	[MLX5_SQC_STATE_ERR] = MLX5_QPC_STATE_ERR,
};

/* An SQ's commands and context have the RQ's layout, apart from a few flags. */
static struct qp *create_queue(struct command *command)
{
	const u8 *context = AT(create_rq_in, command->in, ctx);
	struct qp *queue = command_create(command, sizeof(*queue));

	if (!queue)
		return NULL;
	queue->service = SERVICE_ETHERNET;
	SET(qpc, queue->context, pd, GET(rqc, context, wq.pd));
	SET(qpc, queue->context, user_index, GET(rqc, context, user_index));
	engine_adopt(queue);
	queue->send_cq = command_use(command, KIND_CQ, GET(rqc, context, cqn));
	queue->receive_cq = queue->send_cq;
	if (!queue->send_cq ||
	    !within(command, "log_wq_sz", GET(rqc, context, wq.log_wq_sz),
		    CAP(command->card, log_max_wq_sz)) ||
	    !offered(command, "that kind of queue", true,
		     GET(rqc, context, wq.wq_type) == MLX5_WQ_TYPE_CYCLIC) ||
	    !offered(command, "that timestamp format",
		     GET(rqc, context, ts_format) > GET(rqc, context, wq.wq_umem_valid), false) ||
	    (command->uid && (!command_find(command, KIND_PD, qp_pd(queue)) ||
			      !offered(command, "a reserved key", GET(rqc, context, rlky), false))))
		return NULL;
	return queue;
}

static void create_sq(struct command *command)
{
	const u8 *sqc = AT(create_sq_in, command->in, ctx);
	struct qp *sq = create_queue(command);
	const struct tis *tis;

	if (!sq || !context_may_send_frames(command) ||
	    !offered(command, "that stride", true,
		     BIT(GET(sqc, sqc, wq.log_wq_stride)) == BLOCK_BYTES) ||
	    !offered(command, "several packets in a WQE", GET(sqc, sqc, allow_multi_pkt_send_wqe),
		     ETHERNET_CAP(command->card, multi_pkt_send_wqe)))
		return;
	sq->sq.blocks = BIT(GET(sqc, sqc, wq.log_wq_sz));
	SET(qpc, sq->context, uar_page, GET(sqc, sqc, wq.uar_page));
	SET(qpc, sq->context, log_msg_max, CAP(command->card, log_max_msg));
	tis = GET(sqc, sqc, tis_lst_sz) ? command_use(command, KIND_TIS, GET(sqc, sqc, tis_num_0)) :
					  NULL;
	sq->tis = tis;
	sq->transport_domain = tis ? tis->transport_domain : 0;
	sq->underlay = tis ? (struct qp *)tis->underlay : NULL;
	SET(qpc, sq->context, mtu, MLX5_QPC_MTU_4K_BYTES);
	if (command_use(command, KIND_UAR, QPC(sq, uar_page)))
		command_take_wq(command, &sq->ring, &sq->record, OFFSET(create_sq_in, ctx.wq),
				SEND_RECORD);
}

static void create_rq(struct command *command)
{
	const u8 *rqc = AT(create_rq_in, command->in, ctx);
	struct qp *rq = create_queue(command);

	if (!rq)
		return;
	rq->rq.entries = BIT(GET(rqc, rqc, wq.log_wq_sz));
	rq->rq.stride = BIT(GET(rqc, rqc, wq.log_wq_stride));
	rq->strips_vlan = !GET(rqc, rqc, vsd);
	SET(qpc, rq->context, counter_set_id, GET(rqc, rqc, counter_set_id));
	if (within(command, "the stride", rq->rq.stride, CAP(command->card, max_wqe_sz_rq)) &&
	    offered(command, "that stride", rq->rq.stride < SEGMENT_BYTES, false) &&
	    offered(command, "scattering the FCS", GET(rqc, rqc, scatter_fcs), false))
		command_take_wq(command, &rq->ring, &rq->record, OFFSET(create_rq_in, ctx.wq), 0);
}

static bool change_rate(struct command *command, struct qp *sq, unsigned int to)
{
	u32 index = GET(modify_sq_in, command->in, ctx.packet_pacing_rate_limit_index);

	if (to != MLX5_QPC_STATE_RTS)
		return refuse(command, RULE_QP_OPTIONAL_MASK, "a rate needs a move to RDY");
	if (!rate_may_be_used(command, index))
		return false;
	SET(qpc, sq->context, packet_pacing_rate_limit_index, index);
	engine_rate_changed(sq);
	return true;
}

static void modify_queue(struct command *command)
{
	unsigned int to = qp_states[GET(modify_rq_in, command->in, ctx.state)];
	u64 fields = GET(modify_rq_in, command->in, modify_bitmask);
	struct qp *queue = (struct qp *)command->object;

	if (queue->state != qp_states[GET(modify_rq_in, command->in, rq_state)] ||
	    (queue->state == MLX5_QPC_STATE_ERR && to == MLX5_QPC_STATE_RTS)) {
		if (!queue->failed_by_itself)
			refuse(command, RULE_QP_TRANSITION, "the queue is in state %u",
			       queue->state);
		command->status = STATUS_BAD_QP_STATE;
		return;
	}
	if (!offered(command, "changing that field",
		     fields & ~(queue->rq.entries ? MODIFY_VLAN_STRIPPING : MODIFY_RATE), false) ||
	    (fields & MODIFY_RATE && !change_rate(command, queue, to)))
		return;
	if (to == MLX5_QPC_STATE_RST)
		SET(qpc, queue->context, packet_pacing_rate_limit_index, 0);
	/* A command that changes nothing is left out. */
	if (command->card->trace && (fields || queue->state != to))
		fprintf(command->card->trace, "move %u %s,to=%u,fields=%#llx,rate=%llu\n",
			queue->object.number, command->type->name, to, fields,
			QPC(queue, packet_pacing_rate_limit_index));
	if (fields & MODIFY_VLAN_STRIPPING)
		queue->strips_vlan = !GET(modify_rq_in, command->in, ctx.vsd);
	engine_enter(queue, to);
}

static void query_queue(struct command *command)
{
	const struct qp *queue = (struct qp *)command->object;
	unsigned int state = 0;

	while (qp_states[state] != queue->state)
		state++;
	if (output_holds(command, BYTES(query_rq_out)))
		SET(query_rq_out, command->out, rq_context.state, state);
}

static void create_tis(struct command *command)
{
	struct tis *tis = command_create(command, sizeof(*tis));

	if (!tis)
		return;
	tis->transport_domain = GET(create_tis_in, command->in, ctx.transport_domain);
	tis->affinity = GET(create_tis_in, command->in, ctx.lag_tx_port_affinity);
	tis->is_strict = GET(create_tis_in, command->in, ctx.strict_lag_tx_port_affinity);
	command_use(command, KIND_TRANSPORT_DOMAIN, tis->transport_domain);
	affinity_is_offered(command, tis->affinity);
	offered(command, "strict affinity", tis->is_strict, CAP(command->card, lag_master));
	if (is_infiniband(command->card) &&
	    command_underlay(command, GET(create_tis_in, command->in, ctx.underlay_qpn)))
		tis->underlay = command_use(command, KIND_QP,
					    GET(create_tis_in, command->in, ctx.underlay_qpn));
}

static void modify_tis(struct command *command)
{
	u32 affinity = GET(modify_tis_in, command->in, ctx.lag_tx_port_affinity);

	if (offered(command, "changing that field", true,
		    GET(modify_tis_in, command->in, bitmask) == MODIFY_AFFINITY) &&
	    affinity_is_offered(command, affinity))
		((struct tis *)command->object)->affinity = affinity;
}

static void query_tis(struct command *command)
{
	if (output_holds(command, BYTES(query_tis_out)))
		SET(query_tis_out, command->out, tis_context.lag_tx_port_affinity,
		    ((struct tis *)command->object)->affinity);
}

static void create_tir(struct command *command)
{
	struct tir *tir = command_create(command, sizeof(*tir));

	if (!tir)
		return;
	memcpy(tir->context, AT(create_tir_in, command->in, ctx), sizeof(tir->context));
	/* DPDK names none for the TIR that drops frames, and rdma-core's tests for any. */
	if (TIRC(tir, transport_domain) || !is_process_uid(command->uid))
		command_use(command, KIND_TRANSPORT_DOMAIN, TIRC(tir, transport_domain));
	if (TIRC(tir, disp_type) == MLX5_TIRC_DISP_TYPE_DIRECT)
		command_use(command, KIND_RQ, TIRC(tir, inline_rqn));
	else
		command_use(command, KIND_RQT, TIRC(tir, indirect_table));
}

static void modify_tir(struct command *command)
{
	static const struct field hash[] = {
		FIELD(tirc, rx_hash_fn),
		FIELD(tirc, rx_hash_toeplitz_key),
		FIELD(tirc, rx_hash_field_selector_outer),
	};
	const u8 *wanted = AT(modify_tir_in, command->in, ctx);
	struct tir *tir = (struct tir *)command->object;

	if (GET(modify_tir_in, command->in, bitmask.self_lb_en))
		SET(tirc, tir->context, self_lb_block, GET(tirc, wanted, self_lb_block));
	if (GET(modify_tir_in, command->in, bitmask.hash))
		for (size_t i = 0; i < ARRAY_SIZE(hash); i++)
			field_copy(tir->context, wanted, hash[i]);
}

static void release_rqt(struct object *object)
{
	struct rqt *rqt = (struct rqt *)object;

	for (u32 i = 0; i < rqt->count; i++)
		object_let_go(object->card, KIND_RQ, rqt->queues[i]);
	free(rqt->queues);
}

static void load_rqt(struct command *command)
{
	u32 count = GET(create_rqt_in, command->in, rqt_context.rqt_actual_size);
	const u8 *list = command->in + BYTES(create_rqt_in);
	struct rqt *rqt = (struct rqt *)command->object;

	if (!count || count & (count - 1) || count > rqt->capacity ||
	    command->in_length < BYTES(create_rqt_in) + count * sizeof(u32)) {
		refuse(command, RULE_FIELD_VALUE, "%u queues do not suit the table", count);
		return;
	}
	for (u32 i = 0; i < count; i++)
		if (!command_find(command, KIND_RQ, load32(list + 4 * i)))
			return;
	release_rqt(&rqt->object);
	rqt->queues = allocate(count * sizeof(u32));
	rqt->count = count;
	for (u32 i = 0; i < count; i++) {
		rqt->queues[i] = load32(list + 4 * i);
		object_hold(command->card, KIND_RQ, rqt->queues[i]);
	}
}

static void create_rqt(struct command *command)
{
	struct rqt *rqt = command_create(command, sizeof(*rqt));

	if (!rqt)
		return;
	rqt->object.release = release_rqt;
	rqt->capacity = GET(create_rqt_in, command->in, rqt_context.rqt_max_size);
	if (within(command, "the size", rqt->capacity, BIT(CAP(command->card, log_max_rqt_size))))
		load_rqt(command);
}

const struct command_type ethernet_commands[] = {
	RUNNING(ALLOC_TRANSPORT_DOMAIN, alloc_transport_domain, create_plain,
		KIND_TRANSPORT_DOMAIN),
	ON(DEALLOC_TRANSPORT_DOMAIN, dealloc_transport_domain, destroy_object,
	   KIND_TRANSPORT_DOMAIN, transport_domain),
	RUNNING(CREATE_TIS, create_tis, create_tis, KIND_TIS),
	ON(MODIFY_TIS, modify_tis, modify_tis, KIND_TIS, tisn),
	ON(QUERY_TIS, query_tis, query_tis, KIND_TIS, tisn),
	ON(DESTROY_TIS, destroy_tis, destroy_object, KIND_TIS, tisn),
	RUNNING(CREATE_SQ, create_sq, create_sq, KIND_SQ),
	ON(MODIFY_SQ, modify_sq, modify_queue, KIND_SQ, sqn),
	ON(QUERY_SQ, query_sq, query_queue, KIND_SQ, sqn),
	ON(DESTROY_SQ, destroy_sq, destroy_object, KIND_SQ, sqn),
	RUNNING(CREATE_RQ, create_rq, create_rq, KIND_RQ),
	ON(MODIFY_RQ, modify_rq, modify_queue, KIND_RQ, rqn),
	ON(QUERY_RQ, query_rq, query_queue, KIND_RQ, rqn),
	ON(DESTROY_RQ, destroy_rq, destroy_object, KIND_RQ, rqn),
	RUNNING(CREATE_RQT, create_rqt, create_rqt, KIND_RQT),
	ON(MODIFY_RQT, modify_rqt, load_rqt, KIND_RQT, rqtn),
	ON(DESTROY_RQT, destroy_rqt, destroy_object, KIND_RQT, rqtn),
	RUNNING(CREATE_TIR, create_tir, create_tir, KIND_TIR),
	ON(MODIFY_TIR, modify_tir, modify_tir, KIND_TIR, tirn),
	ON(DESTROY_TIR, destroy_tir, destroy_object, KIND_TIR, tirn),
	{}
};
