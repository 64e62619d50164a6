/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The way of an Ethernet or IPoIB frame, from a send queue over the wire into receive queues. */
#ifndef MODEL_TRANSPORT_STEERING_H
#define MODEL_TRANSPORT_STEERING_H

#include "card/steering.h"
#include "transport/responder.h"

void ethernet_transmit(const struct qp *sq, const u8 *bytes, u32 length);
void ipoib_receive(const struct qp *underlay, const struct packet *packet);
bool steering_matches(const struct card *card, const struct flow_entry *entry, const u8 *match);
/* Sets every bit of a match that the model fills in from a frame. */
void steering_known_fields(u8 *match);

#endif
