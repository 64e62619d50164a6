// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/guest.h"
#include "card/cq.h"

#define INDEX_MASK ((u32)MASK(24))

static void fire(struct timer *moderation)
{
	struct cq *cq = container_of(moderation, struct cq, moderation);
	struct event event = { .type = EVENT_COMPLETION, .words[EVENT_NUMBER] = cq->object.number };

	timer_stop(&cq->moderation);
	cq->held_back = 0;
	cq->arming = CQ_UNARMED;
	cq->sequence = (cq->sequence + 1) % 4;
	eq_post(cq->eq, &event);
}

static void notify(struct cq *cq, u32 entries)
{
	u32 late_ms = cq->object.card->trouble.late_event_ms;

	cq->held_back += entries;
	if (late_ms)
		timer_start(&cq->moderation, late_ms * MILLISECOND);
	else if (cq->period_us && cq->held_back < cq->max_count)
		timer_start(&cq->moderation, cq->period_us * MICROSECOND);
	else
		fire(&cq->moderation);
}

static void release(struct object *object)
{
	struct cq *cq = (struct cq *)object;

	timer_stop(&cq->moderation);
	free(cq->ring.pages);
}

void cq_init(struct cq *cq)
{
	cq->moderation.run = fire;
	cq->object.release = release;
}

u32 cq_unread(const struct cq *cq)
{
	return (cq->produced - guest_load32(cq->record)) & INDEX_MASK;
}

static bool has_room(struct cq *cq)
{
	u32 unread = cq_unread(cq);
	struct event event = {
		.type = EVENT_CQ_ERROR,
		.words = { [0] = cq->object.number, [2] = MLX5_CQ_ERROR_SYNDROME_CQ_OVERRUN },
	};

	if (cq->ignore_overrun || unread < BIT(cq->log_size))
		return true;

	broken(unread == BIT(cq->log_size) ? RULE_CQ_OVERRUN : RULE_RECORD_RANGE,
	       object_culprit(&cq->object), "%u entries written, %u unread, %llu fit",
	       cq->produced & INDEX_MASK, unread, BIT(cq->log_size));
	cq->overrun = true;
	event_raise(cq->object.card, &event);
	return false;
}

bool cq_post(struct cq *cq, struct wide_cqe *entry, bool solicited)
{
	u64 slot = cq->produced & MASK(cq->log_size);

	if (cq->overrun || !has_room(cq))
		return false;

	entry->cqe.op_own |= cq->produced++ >> cq->log_size & 1;
	guest_publish(ring_address(&cq->ring, slot * cq->entry_bytes),
		      (u8 *)(entry + 1) - cq->entry_bytes, cq->entry_bytes);
	cq->object.card->counters->cqes++;

	if (solicited)
		cq->produced_solicited = cq->produced;
	if (cq->arming == CQ_ARMED || (cq->arming == CQ_ARMED_SOLICITED && solicited))
		notify(cq, 1);
	return true;
}

static void arm(struct cq *cq, u32 command)
{
	bool solicited_only = command & MLX5_CQ_DB_REQ_NOT_SOL;
	u32 unread = (cq->produced - command) & INDEX_MASK;

	/* An arm that crosses an event is stale through nobody's fault. */
	if ((command >> 28 & 3) != cq->sequence)
		return;

	cq->arming = MAX(cq->arming, solicited_only ? CQ_ARMED_SOLICITED : CQ_ARMED);
	if (solicited_only ? cq->produced - cq->produced_solicited < unread : unread > 0)
		notify(cq, unread);
}

void cq_doorbell(struct card *card, u32 uar, const u8 *bytes)
{
	struct culprit culprit = { "CQ", load32(bytes + 4) & INDEX_MASK, bytes, 8 };
	struct cq *cq = object_find(card, KIND_CQ, culprit.number);

	culprit.may_be_a_process = is_uar_of_process(card, uar);
	if (!cq)
		broken(RULE_OBJECT_EXISTS, culprit, "a doorbell names it");
	else if (cq->uar != uar)
		broken(RULE_DOORBELL_UAR, object_culprit(&cq->object), "armed on UAR %#x, not %#x",
		       uar, cq->uar);
	else
		arm(cq, load32(bytes));
}
