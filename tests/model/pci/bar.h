/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* BAR 0: the initialisation segment, and then the UAR pages. */
#ifndef MODEL_PCI_BAR_H
#define MODEL_PCI_BAR_H

#include "card/card.h"

#define BAR_BYTES (UAR_PAGES * PAGE_BYTES)
#define MSIX_TABLE_AT 0x2000
#define MSIX_PENDING_AT 0x3000

void bar_read(struct card *card, u64 offset, u8 *bytes, u32 length);
void bar_write(struct card *card, u64 offset, const u8 *bytes, u32 length);

#endif
