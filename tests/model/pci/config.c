// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "firmware/life.h"
#include "pci/bar.h"
#include "pci/config.h"
#include "pci/orders.h"

#define VENDOR_MELLANOX 0x15b3
#define CLASS_ETHERNET 0x0200
#define CLASS_INFINIBAND 0x0207
#define EXPRESS 0x60
#define MSIX 0x9c
/* No capability leads here. A test writes a line of text, and reads a number. */
#define ORDER_AT 0xc0
#define ANSWER_AT 0xf8
#define FIRST_EXTENDED 0x100
#define SRIOV 0x140
#define LINK_16GT_X16 (PCI_EXP_LNKCAP_SLS_16_0GB | 16 << 4)

static const struct config_register {
	u16 offset;
	u8 length;
	u32 value;
	u32 writable;
} registers[] = {
	{ PCI_VENDOR_ID, 2, VENDOR_MELLANOX },
	{ PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE },
	{ PCI_STATUS, 2, PCI_STATUS_CAP_LIST },
	/* Not zero, so that a driver which leaves its copy unset is noticed. */
	{ PCI_REVISION_ID, 1, 0xa1 },
	{ PCI_CACHE_LINE_SIZE, 1, 0, 0xff },
	{ PCI_BASE_ADDRESS_0, 4, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
	  -BAR_BYTES },
	{ PCI_BASE_ADDRESS_1, 4, 0, ~0U },
	{ PCI_SUBSYSTEM_VENDOR_ID, 2, VENDOR_MELLANOX },
	{ PCI_CAPABILITY_LIST, 1, EXPRESS },

	{ EXPRESS, 2, PCI_CAP_ID_EXP | MSIX << 8 },
	{ EXPRESS + PCI_EXP_FLAGS, 2, 2 | PCI_EXP_TYPE_ENDPOINT << 4 },
	{ EXPRESS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER | PCI_EXP_DEVCAP_FLR },
	{ EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_RELAX_EN, 0x7fff },
	{ EXPRESS + PCI_EXP_LNKCAP, 4, LINK_16GT_X16 },
	{ EXPRESS + PCI_EXP_LNKSTA, 2, LINK_16GT_X16 },

	{ MSIX, 2, PCI_CAP_ID_MSIX },
	{ MSIX + PCI_MSIX_FLAGS, 2, MSIX_VECTORS - 1,
	  PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL },
	{ MSIX + PCI_MSIX_TABLE, 4, MSIX_TABLE_AT },
	{ MSIX + PCI_MSIX_PBA, 4, MSIX_PENDING_AT },
};

/* The virtual functions have no BAR, so no driver can start one. */
static const struct config_register parent_registers[] = {
	{ FIRST_EXTENDED, 4, PCI_EXT_CAP_ID_DSN | 1 << 16 | SRIOV << 20 },
	{ SRIOV, 4, PCI_EXT_CAP_ID_SRIOV | 1 << 16 },
	{ SRIOV + PCI_SRIOV_CTRL, 2, 0, PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE },
	{ SRIOV + PCI_SRIOV_INITIAL_VF, 2, VIRTUAL_FUNCTIONS },
	{ SRIOV + PCI_SRIOV_TOTAL_VF, 2, VIRTUAL_FUNCTIONS },
	{ SRIOV + PCI_SRIOV_NUM_VF, 2, 0, 0xffff },
	{ SRIOV + PCI_SRIOV_VF_OFFSET, 2, 1 },
	{ SRIOV + PCI_SRIOV_VF_STRIDE, 2, 1 },
	{ SRIOV + PCI_SRIOV_VF_DID, 2, DEVICE_CONNECTX6_VF },
	{ SRIOV + PCI_SRIOV_SUP_PGSIZE, 4, 1 },
	{ SRIOV + PCI_SRIOV_SYS_PGSIZE, 4, 1, ~0U },
};

static void lay_out(struct config_space *config, const struct config_register *list, size_t count)
{
	for (const struct config_register *reg = list; reg < list + count; reg++) {
		for (int byte = 0; byte < reg->length; byte++) {
			config->bytes[reg->offset + byte] = reg->value >> 8 * byte;
			config->writable[reg->offset + byte] = reg->writable >> 8 * byte;
		}
	}
}

void config_reset(const struct card *card, struct config_space *config)
{
	u16 class = htole16(is_infiniband(card) ? CLASS_INFINIBAND : CLASS_ETHERNET);
	u16 device = htole16(card_device_id(card));

	memset(config, 0, sizeof(*config));
	memcpy(config->bytes + PCI_CLASS_DEVICE, &class, sizeof(class));
	memcpy(config->bytes + PCI_DEVICE_ID, &device, sizeof(device));
	memset(config->writable + ORDER_AT, 0xff, ANSWER_AT - ORDER_AT);
	lay_out(config, registers, ARRAY_SIZE(registers));
	if (has_virtual_functions(card))
		lay_out(config, parent_registers, ARRAY_SIZE(parent_registers));
}

void config_read(const struct card *card, const struct config_space *config, u32 offset, u8 *bytes,
		 u32 length)
{
	if (card->life == LIFE_GONE && offset < ORDER_AT)
		memset(bytes, 0xff, length);
	else
		memcpy(bytes, config->bytes + offset, length);
	/* QEMU, which reads the whole space at once, would unlink an SR-IOV capability. */
	if (has_virtual_functions(card) && length == sizeof(config->bytes))
		bytes[SRIOV] = PCI_EXT_CAP_ID_VNDR;
}

/* Firmware drops all that the function has, and waits for a driver to start it anew. */
static void reset_function(struct card *card, struct config_space *config)
{
	life_end(card, LIFE_DEAD);
	life_set_mastering(card, false);
	config->bytes[PCI_COMMAND] = 0;
}

void config_write(struct card *card, struct config_space *config, u32 offset, const u8 *bytes,
		  u32 length)
{
	for (u32 at = offset; at < offset + length; at++, bytes++) {
		u64 answer;

		config->bytes[at] = (config->bytes[at] & ~config->writable[at]) |
				    (*bytes & config->writable[at]);
		if (at == PCI_COMMAND)
			life_set_mastering(card, *bytes & PCI_COMMAND_MASTER);
		if (at == EXPRESS + PCI_EXP_DEVCTL + 1 && *bytes & (PCI_EXP_DEVCTL_BCR_FLR >> 8))
			reset_function(card, config);
		if (at < ORDER_AT || at >= ANSWER_AT || *bytes != '\n')
			continue;
		config->bytes[at] = 0;
		answer = htole64(orders_obey(card, (const char *)config->bytes + ORDER_AT));
		memcpy(config->bytes + ANSWER_AT, &answer, sizeof(answer));
	}
}
