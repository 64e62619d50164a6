/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sending a datagram: to one QP or to a group, whole or in TCP segments. */
#ifndef MODEL_TRANSPORT_DATAGRAM_H
#define MODEL_TRANSPORT_DATAGRAM_H

#include "transport/responder.h"

enum outcome datagram_send(const struct wqe *wqe, struct packet *packet);

#endif
