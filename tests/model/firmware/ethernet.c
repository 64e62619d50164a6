// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The objects behind the netdev. Its sends are read and completed. No frame arrives, so receive
 * queues and steering tables are only numbered and checked.
 */
#include "firmware/firmware.h"
#include "transport/engine.h"

static void create_sq(struct command *command)
{
	const u8 *sqc = AT(create_sq_in, command->in, ctx);
	struct qp *sq = command_create(command, sizeof(*sq));

	if (!sq)
		return;
	sq->service = SERVICE_ETHERNET;
	sq->sq.blocks = BIT(GET(sqc, sqc, wq.log_wq_sz));
	sq->record = GET(sqc, sqc, wq.dbr_addr);
	SET(qpc, sq->context, pd, GET(sqc, sqc, wq.pd));
	SET(qpc, sq->context, uar_page, GET(sqc, sqc, wq.uar_page));
	SET(qpc, sq->context, user_index, GET(sqc, sqc, user_index));
	SET(qpc, sq->context, mtu, MLX5_QPC_MTU_4K_BYTES);
	SET(qpc, sq->context, log_msg_max, CAP(command->card, log_max_msg));
	engine_adopt(sq);

	sq->send_cq = command_use(command, KIND_CQ, GET(sqc, sqc, cqn));
	if (GET(sqc, sqc, tis_lst_sz))
		command_use(command, KIND_TIS, GET(sqc, sqc, tis_num_0));
	if (command_use(command, KIND_UAR, QPC(sq, uar_page)) &&
	    within(command, "the size", sq->sq.blocks, BIT(CAP(command->card, log_max_wq_sz))))
		command_take_wq(command, &sq->ring, OFFSET(create_sq_in, ctx.wq));
}

static void modify_sq(struct command *command)
{
	static const unsigned int states[16] = {
		[MLX5_SQC_STATE_RST] = MLX5_QPC_STATE_RST,
		[MLX5_SQC_STATE_RDY] = MLX5_QPC_STATE_RTS,
		[MLX5_SQC_STATE_ERR] = MLX5_QPC_STATE_ERR,
	};
	struct qp *sq = (struct qp *)command->object;

	if (sq->state != states[GET(modify_sq_in, command->in, sq_state)])
		refuse(command, RULE_QP_TRANSITION, "the SQ is in state %u", sq->state);
	else if (offered(command, "changing a field",
			 GET(modify_sq_in, command->in, modify_bitmask), false))
		engine_enter(sq, states[GET(modify_sq_in, command->in, ctx.state)]);
}

static void create_rq(struct command *command)
{
	struct ring ring = {};

	if (command_create(command, sizeof(struct object)) &&
	    command_use(command, KIND_CQ, GET(create_rq_in, command->in, ctx.cqn)))
		command_take_wq(command, &ring, OFFSET(create_rq_in, ctx.wq));
	free(ring.pages);
}

static void create_tis(struct command *command)
{
	if (command_create(command, sizeof(struct object)))
		command_use(command, KIND_TRANSPORT_DOMAIN,
			    GET(create_tis_in, command->in, ctx.transport_domain));
}

static void create_tir(struct command *command)
{
	if (command_create(command, sizeof(struct object)))
		command_use(command, KIND_TRANSPORT_DOMAIN,
			    GET(create_tir_in, command->in, ctx.transport_domain));
}

static void create_flow_group(struct command *command)
{
	if (command_create(command, sizeof(struct object)))
		command_use(command, KIND_FLOW_TABLE,
			    GET(create_flow_group_in, command->in, table_id));
}

const struct command_type ethernet_commands[] = {
	RUNNING(ALLOC_TRANSPORT_DOMAIN, alloc_transport_domain, create_plain,
		KIND_TRANSPORT_DOMAIN),
	ON(DEALLOC_TRANSPORT_DOMAIN, dealloc_transport_domain, destroy_object,
	   KIND_TRANSPORT_DOMAIN, transport_domain),
	RUNNING(CREATE_TIS, create_tis, create_tis, KIND_TIS),
	ON(DESTROY_TIS, destroy_tis, destroy_object, KIND_TIS, tisn),
	RUNNING(CREATE_SQ, create_sq, create_sq, KIND_SQ),
	ON(MODIFY_SQ, modify_sq, modify_sq, KIND_SQ, sqn),
	ON(DESTROY_SQ, destroy_sq, destroy_object, KIND_SQ, sqn),
	RUNNING(CREATE_RQ, create_rq, create_rq, KIND_RQ),
	ON(MODIFY_RQ, modify_rq, NULL, KIND_RQ, rqn),
	ON(DESTROY_RQ, destroy_rq, destroy_object, KIND_RQ, rqn),
	RUNNING(CREATE_RQT, create_rqt, create_plain, KIND_RQT),
	ON(MODIFY_RQT, modify_rqt, NULL, KIND_RQT, rqtn),
	ON(DESTROY_RQT, destroy_rqt, destroy_object, KIND_RQT, rqtn),
	RUNNING(CREATE_TIR, create_tir, create_tir, KIND_TIR),
	ON(MODIFY_TIR, modify_tir, NULL, KIND_TIR, tirn),
	ON(DESTROY_TIR, destroy_tir, destroy_object, KIND_TIR, tirn),

	RUNNING(CREATE_FLOW_TABLE, create_flow_table, create_plain, KIND_FLOW_TABLE),
	ON(SET_FLOW_TABLE_ROOT, set_flow_table_root, NULL, KIND_FLOW_TABLE, table_id),
	ON(MODIFY_FLOW_TABLE, modify_flow_table, NULL, KIND_FLOW_TABLE, table_id),
	ON(DESTROY_FLOW_TABLE, destroy_flow_table, destroy_object, KIND_FLOW_TABLE, table_id),
	RUNNING(CREATE_FLOW_GROUP, create_flow_group, create_flow_group, KIND_FLOW_GROUP),
	ON(DESTROY_FLOW_GROUP, destroy_flow_group, destroy_object, KIND_FLOW_GROUP, group_id),
	ON(SET_FLOW_TABLE_ENTRY, set_fte, NULL, KIND_FLOW_TABLE, table_id),
	ON(DELETE_FLOW_TABLE_ENTRY, delete_fte, NULL, KIND_FLOW_TABLE, table_id),
	{}
};
