/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The sending end of the wire. */
#ifndef MODEL_TRANSPORT_REQUESTER_H
#define MODEL_TRANSPORT_REQUESTER_H

#include "transport/wqe.h"

/* Sends what is left of a WQE. False when the queue has paused, to try again later. */
bool requester_send(struct wqe *wqe);

#endif
