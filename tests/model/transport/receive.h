/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Taking WQEs from a receive queue or an SRQ, and completing them. */
#ifndef MODEL_TRANSPORT_RECEIVE_H
#define MODEL_TRANSPORT_RECEIVE_H

#include "transport/completion.h"
#include "transport/sgl.h"

/* Takes a WQE into qp->inbound. False when none is posted. */
bool receive_take(struct qp *qp);
struct sgl receive_sgl(const struct qp *qp);
void receive_complete(struct qp *qp, struct wide_cqe *entry, bool solicited);
void receive_fail(struct qp *qp, enum outcome outcome);
/* Lets go of a WQE that will never be completed. */
void receive_abandon(struct qp *qp);
void receive_flush(struct qp *qp);

#endif
