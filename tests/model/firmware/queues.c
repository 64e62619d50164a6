// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Event, completion and shared receive queues. */
#include "card/qp.h"
#include "firmware/firmware.h"

#define MODIFY_PERIOD BIT(0)
#define MODIFY_COUNT BIT(1)
/* The size, the page offset and the page size. */
#define RESIZE_ALL 7

/* Whether the last byte of every entry keeps software from taking it on the first lap. */
static bool starts_empty(struct command *command, const struct ring *ring, u32 stride, u8 mask)
{
	for (u64 at = stride - 1; at < ring->length; at += stride) {
		u8 last;

		ring_read(ring, at, &last, 1);
		if ((last & mask) != mask)
			return refuse(command, RULE_RING_INITIALISED, "entry %llu ends in %#x",
				      at / stride, last);
	}
	return true;
}

static void release_eq(struct object *object)
{
	free(((struct eq *)object)->ring.pages);
}

static void create_eq(struct command *command)
{
	const u8 *eqc = AT(create_eq_in, command->in, eq_context_entry);
	struct eq *eq = command_create(command, sizeof(*eq));

	if (!eq)
		return;
	eq->object.release = release_eq;
	eq->log_size = GET(eqc, eqc, log_eq_size);
	eq->uar = GET(eqc, eqc, uar_page);
	eq->vector = GET(eqc, eqc, intr);
	eq->ring = ring_of(GET(eqc, eqc, log_page_size), GET(eqc, eqc, page_offset),
			   EQE_BYTES * BIT(eq->log_size));

	if (within(command, "log_eq_size", eq->log_size, CAP(command->card, log_max_eq_sz)) &&
	    within(command, "the vector", eq->vector, MSIX_VECTORS - 1) &&
	    command_use(command, KIND_UAR, eq->uar) &&
	    command_take_ring(command, &eq->ring, OFFSET(create_eq_in, pas)) &&
	    starts_empty(command, &eq->ring, EQE_BYTES, 1))
		eq->subscribed = GET(create_eq_in, command->in, event_bitmask[0]);
}

static void create_cq(struct command *command)
{
	const u8 *cqc = AT(create_cq_in, command->in, cq_context);
	struct cq *cq = command_create(command, sizeof(*cq));
	struct card *card = command->card;

	if (!cq)
		return;
	cq_init(cq);
	cq->log_size = GET(cqc, cqc, log_cq_size);
	cq->entry_bytes = CQE_BYTES << GET(cqc, cqc, cqe_sz);
	cq->uar = GET(cqc, cqc, uar_page);
	cq->record = GET(cqc, cqc, dbr_addr);
	cq->ignore_overrun = GET(cqc, cqc, oi);
	cq->period_us = GET(cqc, cqc, cq_period);
	cq->max_count = GET(cqc, cqc, cq_max_count);
	cq->ring = ring_of(GET(cqc, cqc, log_page_size), GET(cqc, cqc, page_offset),
			   cq->entry_bytes * BIT(cq->log_size));
	cq->eq = command_use(command, KIND_EQ, GET(cqc, cqc, c_eqn_or_apu_element));

	if (cq->eq && command_use(command, KIND_UAR, cq->uar) &&
	    within(command, "log_cq_size", cq->log_size, CAP(card, log_max_cq_sz)) &&
	    within(command, "the entry size", cq->entry_bytes, sizeof(struct wide_cqe)) &&
	    offered(command, "compression", GET(cqc, cqc, cqe_comp_en), false) &&
	    offered(command, "oi", cq->ignore_overrun, CAP(card, cq_oi)) &&
	    command_take_record(command, cq->record) &&
	    command_take_ring(command, &cq->ring, OFFSET(create_cq_in, pas)))
		starts_empty(command, &cq->ring, cq->entry_bytes, MLX5_CQE_INVALID << 4);
}

/* The old ring ends with an entry that sends its reader to the new one. */
static void resize_cq(struct command *command, struct cq *cq, const u8 *cqc)
{
	struct wide_cqe marker = { .cqe.op_own = MLX5_CQE_RESIZE_CQ << 4 };
	unsigned int log_size = GET(cqc, cqc, log_cq_size);
	struct ring ring = ring_of(GET(cqc, cqc, log_page_size), GET(cqc, cqc, page_offset),
				   cq->entry_bytes * BIT(log_size));

	if (!offered(command, "resizing", true, CAP(command->card, cq_resize)) ||
	    !within(command, "log_cq_size", log_size, CAP(command->card, log_max_cq_sz)) ||
	    !offered(command, "a new entry size",
		     CQE_BYTES << GET(cqc, cqc, cqe_sz) != cq->entry_bytes, false))
		return;
	if (cq->overrun || cq_unread(cq) >= BIT(MIN(log_size, cq->log_size))) {
		command->status = STATUS_TOO_MANY_CQES;
		return;
	}
	if (!command_take_ring(command, &ring, OFFSET(modify_cq_in, pas)) ||
	    !starts_empty(command, &ring, cq->entry_bytes, MLX5_CQE_INVALID << 4)) {
		free(ring.pages);
		return;
	}
	cq_post(cq, &marker, false);
	ring_drop(&cq->ring, &cq->object);
	cq->ring = ring;
	cq->log_size = log_size;
}

static void modify_cq(struct command *command)
{
	u32 select = GET(modify_cq_in, command->in, modify_field_select_resize_field_select);
	const u8 *cqc = AT(modify_cq_in, command->in, cq_context);
	struct cq *cq = (struct cq *)command->object;

	if (command_op_mod(command) == MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ) {
		if (offered(command, "a partial resize", select != RESIZE_ALL, false))
			resize_cq(command, cq, cqc);
		return;
	}
	if (!offered(command, "that field", select & ~(MODIFY_PERIOD | MODIFY_COUNT), false) ||
	    !offered(command, "moderation", true, CAP(command->card, cq_moderation)))
		return;
	if (select & MODIFY_PERIOD)
		cq->period_us = GET(cqc, cqc, cq_period);
	if (select & MODIFY_COUNT)
		cq->max_count = GET(cqc, cqc, cq_max_count);
}

bool command_take_wq(struct command *command, struct ring *ring, u32 wq_at)
{
	const u8 *wq = command->in + wq_at;

	*ring = ring_of(GET(wq, wq, log_wq_pg_sz), GET(wq, wq, page_offset),
			BIT(GET(wq, wq, log_wq_sz) + GET(wq, wq, log_wq_stride)));
	return command_take_record(command, GET(wq, wq, dbr_addr)) &&
	       command_take_ring(command, ring, wq_at + OFFSET(wq, pas));
}

static void release_srq(struct object *object)
{
	struct srq *srq = (struct srq *)object;

	free(srq->ring.pages);
	free(srq->busy);
}

static void create_rmp(struct command *command)
{
	const u8 *wq = AT(create_rmp_in, command->in, ctx.wq);
	struct srq *srq = command_create(command, sizeof(*srq));
	struct card *card = command->card;

	if (!srq)
		return;
	srq->object.release = release_srq;
	srq->queue.entries = BIT(GET(wq, wq, log_wq_sz));
	srq->queue.stride = BIT(GET(wq, wq, log_wq_stride));
	srq->record = GET(wq, wq, dbr_addr);
	srq->pd = GET(wq, wq, pd);
	srq->limit = GET(wq, wq, lwm);

	if (GET(create_rmp_in, command->in, ctx.state) != MLX5_RMPC_STATE_RDY ||
	    GET(wq, wq, wq_type) != MLX5_WQ_TYPE_LINKED_LIST || srq->queue.stride <= SEGMENT_BYTES)
		refuse(command, RULE_FIELD_VALUE, "an RMP is a ready, linked list with segments");
	else if (within(command, "the size", srq->queue.entries, BIT(CAP(card, log_max_srq_sz))) &&
		 within(command, "the stride", srq->queue.stride, CAP(card, max_wqe_sz_rq)) &&
		 command_use(command, KIND_PD, srq->pd) &&
		 command_take_wq(command, &srq->ring, OFFSET(create_rmp_in, ctx.wq)))
		srq->busy = allocate(srq->queue.entries * sizeof(*srq->busy));
}

static void modify_rmp(struct command *command)
{
	u16 limit = GET(modify_rmp_in, command->in, ctx.wq.lwm);
	struct srq *srq = (struct srq *)command->object;

	if (GET(modify_rmp_in, command->in, rmp_state) != MLX5_RMPC_STATE_RDY ||
	    GET(modify_rmp_in, command->in, ctx.state) != MLX5_RMPC_STATE_RDY)
		refuse(command, RULE_FIELD_VALUE, "an RMP goes from ready to ready");
	else if (GET(modify_rmp_in, command->in, bitmask.lwm) &&
		 within(command, "the limit", limit, srq->queue.entries - 1))
		srq->limit = limit;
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

/* The model carries no XRC traffic, but mlx5_ib names an XRC SRQ in QPs that have none. */
static void create_xrc_srq(struct command *command)
{
	const u8 *srqc = AT(create_xrc_srq_in, command->in, xrc_srq_context_entry);

	if (command_create(command, sizeof(struct object)) &&
	    command_use(command, KIND_PD, GET(xrc_srqc, srqc, pd)) &&
	    command_use(command, KIND_CQ, GET(xrc_srqc, srqc, cqn)))
		command_use(command, KIND_XRCD, GET(xrc_srqc, srqc, xrcd));
}

const struct command_type queue_commands[] = {
	RUNNING(CREATE_EQ, create_eq, create_eq, KIND_EQ),
	ON(DESTROY_EQ, destroy_eq, destroy_object, KIND_EQ, eq_number),
	RUNNING(CREATE_CQ, create_cq, create_cq, KIND_CQ),
	ON(MODIFY_CQ, modify_cq, modify_cq, KIND_CQ, cqn),
	ON(DESTROY_CQ, destroy_cq, destroy_object, KIND_CQ, cqn),
	RUNNING(CREATE_RMP, create_rmp, create_rmp, KIND_RMP),
	ON(MODIFY_RMP, modify_rmp, modify_rmp, KIND_RMP, rmpn),
	ON(QUERY_RMP, query_rmp, query_rmp, KIND_RMP, rmpn),
	ON(DESTROY_RMP, destroy_rmp, destroy_object, KIND_RMP, rmpn),
	RUNNING(CREATE_XRC_SRQ, create_xrc_srq, create_xrc_srq, KIND_XRC_SRQ),
	ON(DESTROY_XRC_SRQ, destroy_xrc_srq, destroy_object, KIND_XRC_SRQ, xrc_srqn),
	{}
};
