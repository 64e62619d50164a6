/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues and their interrupts. */
#ifndef MODEL_CARD_EQ_H
#define MODEL_CARD_EQ_H

#include "card/ring.h"

#define EQE_BYTES 64

enum event_type {
	EVENT_COMPLETION = 0x00,
	EVENT_COMM_ESTABLISHED = 0x02,
	EVENT_CQ_ERROR = 0x04,
	EVENT_QP_FATAL = 0x05,
	EVENT_PORT_CHANGE = 0x09,
	EVENT_COMMAND = 0x0a,
	EVENT_PAGE_FAULT = 0x0c,
	EVENT_INVALID_REQUEST = 0x10,
	EVENT_ACCESS_ERROR = 0x11,
	EVENT_LAST_WQE = 0x13,
	EVENT_SRQ_LIMIT = 0x14,
	EVENT_DCT_DRAINED = 0x1c,
};

struct event {
	enum event_type type;
	u8 subtype;
	u32 words[7];
};

/* The word in which an event names its QP, SRQ or CQ. */
#define EVENT_NUMBER 6

struct eq {
	struct object object;
	struct ring ring;
	unsigned int log_size;
	u32 uar;
	u32 vector;
	u64 subscribed;
	u32 produced;
	u32 consumed;
	bool armed;
};

struct eq *eq_subscriber(const struct card *card, enum event_type type);
void eq_post(struct eq *eq, const struct event *event);
void event_raise(struct card *card, const struct event *event);
void event_raise_for(struct object *object, enum event_type type);
void eq_doorbell(struct card *card, u32 uar, const u8 *bytes, bool arm);

#endif
