/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The InfiniBand link: LIDs, port states and partitions. */
#ifndef MODEL_TRANSPORT_FABRIC_H
#define MODEL_TRANSPORT_FABRIC_H

#include "transport/path.h"

bool fabric_check(const struct card *card, const struct path *path, struct culprit culprit);
/* The card that takes a packet for one QP, or NULL. */
struct card *fabric_route(struct card *from, const struct path *path);
/* Whether a packet for a group gets from one card to another, or to itself. */
bool fabric_spreads(const struct card *from, const struct card *to, const struct path *path);
u16 fabric_source_lid(const struct card *card, const struct path *path);
u8 fabric_path_bits(const struct card *card, u16 lid);
/* Checks a packet's P_Key against the QP that it has reached, and counts a violation. */
bool fabric_admits(const struct qp *qp, const struct path *path);

#endif
