/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* BAR 0: the initialisation segment, the UAR pages, and then device memory. */
#ifndef MODEL_PCI_BAR_H
#define MODEL_PCI_BAR_H

#include "card/card.h"

#define BAR_BYTES (BAR_PAGES * PAGE_BYTES)
#define MSIX_TABLE_AT 0x2000
#define MSIX_PENDING_AT 0x3000

void bar_read(struct card *card, u64 offset, u8 *bytes, u32 length);
void bar_write(struct card *card, u64 offset, const u8 *bytes, u32 length);

#endif
