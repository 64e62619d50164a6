// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/eventfd.h>

#include "base/guest.h"
#include "card/eq.h"

#define EQE_WORDS_AT 32

static u32 unread(const struct eq *eq)
{
	return (eq->produced - eq->consumed) & MASK(24);
}

static void interrupt_if_due(struct eq *eq)
{
	struct card *card = eq->object.card;

	if (!eq->armed || !unread(eq))
		return;
	eq->armed = false;
	card->counters->interrupts++;
	if (card->interrupts[eq->vector] >= 0)
		eventfd_write(card->interrupts[eq->vector], 1);
}

void eq_post(struct eq *eq, const struct event *event)
{
	u8 entry[EQE_BYTES] = { [1] = event->type, [3] = event->subtype };
	u32 slot = eq->produced & MASK(eq->log_size);

	if (!card_has_dma(eq->object.card))
		return;
	if (unread(eq) >> eq->log_size) {
		broken(RULE_EQ_OVERRUN, object_culprit(&eq->object), "%u events are unread",
		       unread(eq));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(event->words); i++)
		store32(entry + EQE_WORDS_AT + 4 * i, event->words[i]);
	entry[EQE_BYTES - 1] = eq->produced++ >> eq->log_size & 1;
	guest_publish(ring_address(&eq->ring, slot * EQE_BYTES), entry, sizeof(entry));
	interrupt_if_due(eq);
}

struct eq *eq_subscriber(const struct card *card, enum event_type type)
{
	const struct object_table *table = &card->objects[KIND_EQ];

	for (u32 slot = 0; slot < table->size; slot++) {
		struct eq *eq = (struct eq *)table->slots[slot];

		if (eq && eq->subscribed & BIT(type))
			return eq;
	}
	return NULL;
}

void event_raise(struct card *card, const struct event *event)
{
	struct eq *eq = eq_subscriber(card, event->type);

	if (eq)
		eq_post(eq, event);
}

void event_raise_for(struct object *object, enum event_type type)
{
	static const u8 queue_types[KIND_COUNT] = {
		[KIND_RQ] = 1, [KIND_RMP] = 1, [KIND_SQ] = 2, [KIND_DCT] = 6,
	};
	struct event event = { .type = type, .words[EVENT_NUMBER] = object->number };

	/* The word before says which kind of queue has the number. */
	event.words[EVENT_NUMBER - 1] = queue_types[object->kind] << 24;
	event_raise(object->card, &event);
}

void eq_doorbell(struct card *card, u32 uar, const u8 *bytes, bool arm)
{
	struct culprit culprit = { "EQ", bytes[0], bytes, 4 };
	struct eq *eq = object_find(card, KIND_EQ, bytes[0]);

	if (!eq) {
		broken(RULE_OBJECT_EXISTS, culprit, "a doorbell names it");
	} else if (eq->uar != uar) {
		broken(RULE_DOORBELL_UAR, culprit, "rung on UAR %#x, not %#x", uar, eq->uar);
	} else {
		eq->consumed = load32(bytes) & MASK(24);
		eq->armed |= arm;
		interrupt_if_due(eq);
	}
}
