/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a port and its QPs have carried. */
#ifndef MODEL_CARD_PERFORMANCE_H
#define MODEL_CARD_PERFORMANCE_H

#include "card/qp.h"

struct counter_set {
	struct object object;
	u8 reply[BYTES(query_q_counter_out)];
};

#define QP_COUNT(qp, name) qp_count(qp, (struct field)FIELD(query_q_counter_out, name))

void qp_count(const struct qp *qp, struct field counter);
void qp_count_error(const struct qp *qp, bool is_request, u8 syndrome);
void port_count(struct card *card, enum flow flow, u32 payload);
/* Under a test's order, gives each byte its own value, so that a wrong offset shows. */
void counters_stamp(const struct card *card, u8 *bytes, size_t length);

#endif
