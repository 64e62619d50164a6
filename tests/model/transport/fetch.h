/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How WQEs pass between the driver and the card: the record, the doorbell and the ring. */
#ifndef MODEL_TRANSPORT_FETCH_H
#define MODEL_TRANSPORT_FETCH_H

#include "transport/wqe.h"

void fetch_to_record(struct qp *qp);
/* Fetches up to the WQE that a doorbell names. */
void fetch_to_doorbell(struct qp *qp, const u8 *doorbell);
/* Hands a WQE and those before it back to the driver, as a completion does. */
void fetch_release_through(struct wqe *wqe);
void fetch_check_all_rung(struct qp *qp);
/* Forgets every WQE, and starts the counters again. */
void fetch_reset(struct send_queue *sq);

#endif
