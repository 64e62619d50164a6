// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Event and completion queues. */
#include "card/qp.h"
#include "firmware/firmware.h"

#define MODIFY_PERIOD BIT(0)
#define MODIFY_COUNT BIT(1)
/* The size, the page offset and the page size. */
#define RESIZE_ALL 7
#define WIDE_AND_PADDED 2
#define MINI_CQE_WITH_STRIDE 3

/* Whether the last byte of every entry keeps software from taking it on the first lap. */
static bool starts_empty(struct command *command, const struct ring *ring, u32 stride, u8 mask)
{
	/* UCX marks its entries only afterwards. */
	for (u64 at = stride - 1; at < ring->length && !command->object->is_in_umem; at += stride) {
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
	    command_take_ring(command, &eq->ring, (struct place){}, OFFSET(create_eq_in, pas)) &&
	    starts_empty(command, &eq->ring, EQE_BYTES, 1))
		eq->subscribed = GET(create_eq_in, command->in, event_bitmask[0]);
}

/* The model always writes a whole entry, so padding changes nothing. */
static u32 entry_bytes(const struct card *card, const u8 *cqc)
{
	u32 code = GET(cqc, cqc, cqe_sz);

	return CQE_BYTES << (code == WIDE_AND_PADDED && CAP(card, cqe_128_always) ? 1 : code);
}

/* A card compresses only under load, which the model never is. */
static bool compression_is_offered(struct command *command, const struct cq *cq)
{
	const struct card *card = command->card;

	return offered(command, "compression", GET(cqc, cq->context, cqe_comp_en),
		       cq->entry_bytes == CQE_BYTES ? CAP(card, cqe_compression) :
						      CAP(card, cqe_compression_128)) &&
	       offered(command, "that compressed format",
		       GET(cqc, cq->context, mini_cqe_res_format) == MINI_CQE_WITH_STRIDE,
		       CAP(card, mini_cqe_resp_stride_index));
}

static struct place place_of_cqes(const u8 *in)
{
	return (struct place){ GET(create_cq_in, in, cq_umem_valid), UNNAMED(in, RING_UMEM),
			       UNNAMED(in, RING_UMEM_OFFSET) };
}

static void create_cq(struct command *command)
{
	const u8 *cqc = AT(create_cq_in, command->in, cq_context);
	struct place record = { GET(cqc, cqc, dbr_umem_valid), UNNAMED(command->in, CQ_RECORD_UMEM),
				GET(cqc, cqc, dbr_addr) };
	struct cq *cq = command_create(command, sizeof(*cq));
	struct card *card = command->card;

	if (!cq)
		return;
	cq_init(cq);
	memcpy(cq->context, cqc, BYTES(cqc));
	cq->log_size = GET(cqc, cqc, log_cq_size);
	cq->entry_bytes = entry_bytes(card, cqc);
	cq->uar = GET(cqc, cqc, uar_page);
	cq->ignore_overrun = GET(cqc, cqc, oi);
	cq->period_us = GET(cqc, cqc, cq_period);
	cq->max_count = GET(cqc, cqc, cq_max_count);
	cq->ring = ring_of(GET(cqc, cqc, log_page_size), GET(cqc, cqc, page_offset),
			   cq->entry_bytes * BIT(cq->log_size));
	cq->eq = command_use(command, KIND_EQ, GET(cqc, cqc, c_eqn_or_apu_element));

	if (cq->eq && command_use(command, KIND_UAR, cq->uar) &&
	    within(command, "log_cq_size", cq->log_size, CAP(card, log_max_cq_sz)) &&
	    within(command, "the entry size", cq->entry_bytes, sizeof(struct wide_cqe)) &&
	    compression_is_offered(command, cq) &&
	    offered(command, "oi", cq->ignore_overrun, CAP(card, cq_oi)) &&
	    command_take_record(command, &cq->record, record, 2 * COUNTER_BYTES) &&
	    command_take_ring(command, &cq->ring, place_of_cqes(command->in),
			      OFFSET(create_cq_in, pas)))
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
		     entry_bytes(command->card, cqc) != cq->entry_bytes, false))
		return;
	if (cq->overrun || cq_unread(cq) >= BIT(MIN(log_size, cq->log_size))) {
		command->status = STATUS_TOO_MANY_CQES;
		return;
	}
	if (!offered(command, "a resize in a umem", place_of_cqes(command->in).is_in_umem, false) ||
	    !command_take_ring(command, &ring, (struct place){}, OFFSET(modify_cq_in, pas)) ||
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

static void query_cq(struct command *command)
{
	if (output_holds(command, OFFSET(query_cq_out, cq_context) + BYTES(cqc)))
		memcpy(AT(query_cq_out, command->out, cq_context),
		       ((struct cq *)command->object)->context, BYTES(cqc));
}

const struct command_type queue_commands[] = {
	RUNNING(CREATE_EQ, create_eq, create_eq, KIND_EQ),
	ON(DESTROY_EQ, destroy_eq, destroy_object, KIND_EQ, eq_number),
	RUNNING(CREATE_CQ, create_cq, create_cq, KIND_CQ),
	ON(QUERY_CQ, query_cq, query_cq, KIND_CQ, cqn),
	ON(MODIFY_CQ, modify_cq, modify_cq, KIND_CQ, cqn),
	ON(DESTROY_CQ, destroy_cq, destroy_object, KIND_CQ, cqn),
	{}
};
