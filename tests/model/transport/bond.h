/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which port of a bond a packet leaves by, and which function it reaches. */
#ifndef MODEL_TRANSPORT_BOND_H
#define MODEL_TRANSPORT_BOND_H

#include "card/qp.h"

/* The function whose QPs and GIDs serve this one's port. */
struct card *bond_owner(struct card *card);
/* Zero when the bond's tables drop the packet that @match describes. */
u32 bond_choose_port(const struct qp *qp, const u8 *match);
/* The function whose cable that port is. A virtual function has one cable for both. */
struct card *bond_exit(struct card *card, u32 port);

#endif
