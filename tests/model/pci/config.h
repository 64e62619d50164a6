/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* PCI configuration space. */
#ifndef MODEL_PCI_CONFIG_H
#define MODEL_PCI_CONFIG_H

#include <linux/pci_regs.h>

#include "card/card.h"

struct config_space {
	u8 bytes[PCI_CFG_SPACE_EXP_SIZE];
	u8 writable[PCI_CFG_SPACE_EXP_SIZE];
};

void config_reset(const struct card *card, struct config_space *config);
void config_read(const struct card *card, const struct config_space *config, u32 offset, u8 *bytes,
		 u32 length);
void config_write(struct card *card, struct config_space *config, u32 offset, const u8 *bytes,
		  u32 length);

#endif
