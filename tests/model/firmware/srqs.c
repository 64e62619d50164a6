// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues: RMPs, and those of XRC. */
#include "card/qp.h"
#include "firmware/firmware.h"

static void release(struct object *object)
{
	struct srq *srq = (struct srq *)object;

	free(srq->ring.pages);
	free(srq->busy);
}

static struct srq *create(struct command *command, u32 log_size, u32 log_stride, u32 pd)
{
	struct srq *srq = command_create(command, sizeof(*srq));
	struct card *card = command->card;

	if (!srq)
		return NULL;
	srq->object.release = release;
	srq->queue.entries = BIT(log_size);
	srq->queue.stride = BIT(log_stride);
	srq->pd = pd;
	if (srq->queue.stride <= SEGMENT_BYTES)
		refuse(command, RULE_FIELD_VALUE, "an entry has no room for a segment");
	else if (within(command, "the size", srq->queue.entries, BIT(CAP(card, log_max_srq_sz))) &&
		 within(command, "the stride", srq->queue.stride, CAP(card, max_wqe_sz_rq)) &&
		 command_use(command, KIND_PD, pd))
		srq->busy = allocate(srq->queue.entries * sizeof(*srq->busy));
	return srq->busy ? srq : NULL;
}

static void set_limit(struct command *command, u16 limit)
{
	struct srq *srq = (struct srq *)command->object;

	if (within(command, "the limit", limit, srq->queue.entries - 1))
		srq->limit = limit;
}

static void create_rmp(struct command *command)
{
	const u8 *wq = AT(create_rmp_in, command->in, ctx.wq);
	bool is_cyclic = GET(wq, wq, wq_type) == MLX5_WQ_TYPE_CYCLIC && GET(wq, wq, wq_umem_valid);
	struct srq *srq;

	if (GET(create_rmp_in, command->in, ctx.state) != MLX5_RMPC_STATE_RDY ||
	    (GET(wq, wq, wq_type) != MLX5_WQ_TYPE_LINKED_LIST && !is_cyclic)) {
		refuse(command, RULE_FIELD_VALUE, "an RMP is ready, and a driver's is linked");
		return;
	}
	srq = create(command, GET(wq, wq, log_wq_sz), GET(wq, wq, log_wq_stride), GET(wq, wq, pd));
	if (!srq)
		return;
	srq->is_cyclic = is_cyclic;
	srq->limit = GET(wq, wq, lwm);
	command_take_wq(command, &srq->ring, &srq->record, OFFSET(create_rmp_in, ctx.wq), 0);
}

static void modify_rmp(struct command *command)
{
	if (GET(modify_rmp_in, command->in, rmp_state) != MLX5_RMPC_STATE_RDY ||
	    GET(modify_rmp_in, command->in, ctx.state) != MLX5_RMPC_STATE_RDY)
		refuse(command, RULE_FIELD_VALUE, "an RMP goes from ready to ready");
	else if (GET(modify_rmp_in, command->in, bitmask.lwm))
		set_limit(command, GET(modify_rmp_in, command->in, ctx.wq.lwm));
}

static void query_rmp(struct command *command)
{
	u8 *rmpc = AT(query_rmp_out, command->out, rmp_context);
	struct srq *srq = (struct srq *)command->object;

	if (!output_holds(command, BYTES(query_rmp_out)))
		return;
	SET(rmpc, rmpc, state, MLX5_RMPC_STATE_RDY);
	SET(rmpc, rmpc, wq.lwm, srq->limit);
	SET(rmpc, rmpc, wq.pd, srq->pd);
}

#define XRC(name) GET(create_xrc_srq_in, command->in, xrc_srq_context_entry.name)

static void create_xrc_srq(struct command *command)
{
	struct srq *srq = create(command, XRC(log_xrc_srq_size), XRC(log_rq_stride) + 4, XRC(pd));
	struct place record = { XRC(dbr_umem_valid), UNNAMED(command->in, XRC_RECORD_UMEM),
				XRC(db_record_addr_h) << 32 | XRC(db_record_addr_l) << 2 };
	struct place ring = { GET(create_xrc_srq_in, command->in, xrc_srq_umem_valid),
			      UNNAMED(command->in, RING_UMEM),
			      UNNAMED(command->in, RING_UMEM_OFFSET) };

	if (!srq)
		return;
	srq->limit = XRC(lwm);
	srq->xrcd = XRC(xrcd);
	srq->user_index = XRC(user_index);
	srq->ring = ring_of(XRC(log_page_size), XRC(page_offset),
			    srq->queue.entries * srq->queue.stride);
	srq->cq = command_use(command, KIND_CQ, XRC(cqn));
	if (srq->cq && command_use(command, KIND_XRCD, srq->xrcd) &&
	    command_take_record(command, &srq->record, record, COUNTER_BYTES))
		command_take_ring(command, &srq->ring, ring, OFFSET(create_xrc_srq_in, pas));
}

static void arm_xrc_srq(struct command *command)
{
	set_limit(command, GET(arm_xrc_srq_in, command->in, lwm));
}

static void query_xrc_srq(struct command *command)
{
	if (output_holds(command, BYTES(query_xrc_srq_out)))
		SET(query_xrc_srq_out, command->out, xrc_srq_context_entry.lwm,
		    ((struct srq *)command->object)->limit);
}

const struct command_type srq_commands[] = {
	RUNNING(CREATE_RMP, create_rmp, create_rmp, KIND_RMP),
	ON(MODIFY_RMP, modify_rmp, modify_rmp, KIND_RMP, rmpn),
	ON(QUERY_RMP, query_rmp, query_rmp, KIND_RMP, rmpn),
	ON(DESTROY_RMP, destroy_rmp, destroy_object, KIND_RMP, rmpn),
	RUNNING(CREATE_XRC_SRQ, create_xrc_srq, create_xrc_srq, KIND_XRC_SRQ),
	ON(ARM_XRC_SRQ, arm_xrc_srq, arm_xrc_srq, KIND_XRC_SRQ, xrc_srqn),
	ON(QUERY_XRC_SRQ, query_xrc_srq, query_xrc_srq, KIND_XRC_SRQ, xrc_srqn),
	ON(DESTROY_XRC_SRQ, destroy_xrc_srq, destroy_object, KIND_XRC_SRQ, xrc_srqn),
	{}
};
