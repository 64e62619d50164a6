/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The order in which a send queue's WQEs start, take effect and complete. */
#ifndef MODEL_TRANSPORT_SEND_H
#define MODEL_TRANSPORT_SEND_H

#include "card/qp.h"

void send_run(struct qp *qp);
void send_flush(struct qp *qp);

#endif
