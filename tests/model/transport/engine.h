/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* When a QP gets to work. */
#ifndef MODEL_TRANSPORT_ENGINE_H
#define MODEL_TRANSPORT_ENGINE_H

#include "card/qp.h"

void engine_adopt(struct qp *qp);
void engine_release(struct object *object);
/* Acts on a state that a command has just set. */
void engine_enter(struct qp *qp, unsigned int state);
/* Lets a paced QP start afresh at a new rate. */
void engine_rate_changed(struct qp *qp);
void engine_doorbell(struct card *card, u32 uar, const u8 *bytes);
/* Checks a QP that is about to be reset or destroyed. */
void engine_check_idle(struct qp *qp);

#endif
