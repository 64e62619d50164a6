/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a test in the guest may ask of the card. No driver knows of this. */
#ifndef MODEL_PCI_ORDERS_H
#define MODEL_PCI_ORDERS_H

#include "card/card.h"

/* An order that the card does not know is a breach. */
u64 orders_obey(struct card *card, const char *line);

#endif
