// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "firmware/firmware.h"
#include "firmware/life.h"
#include "pci/bar.h"
#include "transport/engine.h"

#define FIRMWARE_VERSION (36 << 16 | 22)
#define COMMAND_INTERFACE (5 << 16 | 1010)
/* 32 entries of 64 bytes. */
#define COMMAND_QUEUE_SHAPE 0x56
#define INTERFACE_DISABLED BIT(8)
#define ASKS_FOR_RESET BIT(31)
#define SYNDROME_FIRMWARE_ERROR BIT(16)
#define START_TIMEOUT_MS 2000

enum {
	SEGMENT_VERSION = 0x00,
	SEGMENT_INTERFACE = 0x04,
	SEGMENT_QUEUE_HIGH = 0x10,
	SEGMENT_QUEUE_LOW = 0x14,
	SEGMENT_COMMAND_DOORBELL = 0x18,
	SEGMENT_HEALTH_VERSION = 0x230,
	SEGMENT_HEALTH_SEVERITY = 0x238,
	SEGMENT_HEALTH_SYNDROME = 0x23c,
	SEGMENT_COMMAND_TIMEOUT = 0xff8,
	SEGMENT_START_TIMEOUT = 0xffc,
	SEGMENT_TIMER_HIGH = 0x1000,
	SEGMENT_TIMER_LOW = 0x1004,
	SEGMENT_HEALTH_COUNTER = 0x1010,
	SEGMENT_END = 0x4000,

	UAR_EQ_ARM = 0x40,
	UAR_EQ_UPDATE = 0x48,
	UAR_SEND = 0x800,
};

static u32 read_word(struct card *card, u64 offset)
{
	if (card->life == LIFE_GONE)
		return ~0U;
	switch (offset) {
	case SEGMENT_VERSION:
	case SEGMENT_HEALTH_VERSION:
		return FIRMWARE_VERSION;
	case SEGMENT_INTERFACE:
		return COMMAND_INTERFACE;
	case SEGMENT_QUEUE_HIGH:
		return card->command_queue >> 32;
	case SEGMENT_QUEUE_LOW:
		life_noticed(card);
		return card->command_queue | COMMAND_QUEUE_SHAPE |
		       (card->life < LIFE_DYING ? 0 : INTERFACE_DISABLED);
	case SEGMENT_HEALTH_SEVERITY:
		return card->life == LIFE_CRASHED ? ASKS_FOR_RESET : 0;
	case SEGMENT_HEALTH_SYNDROME:
		return card->life == LIFE_CRASHED ? SYNDROME_FIRMWARE_ERROR : 0;
	case SEGMENT_COMMAND_TIMEOUT:
		return card->trouble.command_timeout_ms;
	case SEGMENT_START_TIMEOUT:
		return card->trouble.command_timeout_ms ? START_TIMEOUT_MS : 0;
	case SEGMENT_TIMER_HIGH:
		return now() >> 32;
	case SEGMENT_TIMER_LOW:
		return now();
	case SEGMENT_HEALTH_COUNTER:
		return now() / MICROSECOND & MASK(24);
	default:
		return 0;
	}
}

void bar_read(struct card *card, u64 offset, u8 *bytes, u32 length)
{
	if (offset >= MEMIC_AT && card->life != LIFE_GONE) {
		memcpy(bytes, card->memic + (offset - MEMIC_AT), length);
		return;
	}
	for (u32 done = 0, part; done < length; done += part) {
		u64 at = offset + done;
		u8 word[4];

		store32(word, read_word(card, at & ~3ULL));
		part = MIN(length - done, 4 - at % 4);
		memcpy(bytes + done, word + at % 4, part);
	}
}

static bool write_segment(struct card *card, u64 offset, u32 value)
{
	/* A driver that starts anew finds that firmware has, too. */
	if (offset == SEGMENT_QUEUE_HIGH && card->life != LIFE_WELL)
		life_restart(card);

	if (offset == SEGMENT_QUEUE_HIGH)
		card->command_queue = (u64)value << 32;
	else if (offset == SEGMENT_QUEUE_LOW)
		card->command_queue = (card->command_queue & ~MASK(32)) |
				      (value & ~MASK(PAGE_SHIFT));
	else if (offset != SEGMENT_COMMAND_DOORBELL)
		return false;
	else if (card->life == LIFE_WELL && card->is_fenced)
		card->fenced_commands |= value;
	else if (card->life == LIFE_WELL)
		firmware_doorbell(card, value);
	return true;
}

/* UCX may copy a WQE word by word, which a real CPU combines. */
static void write_word_of_wqe(struct card *card, u32 uar, u32 offset, const u8 *bytes)
{
	u32 half_register = BIT(CAP(card, log_bf_reg_size)) / 2;
	u8 *doorbell = card->split_doorbells[uar][(offset - UAR_SEND) / half_register];

	if (offset % half_register < 8)
		memcpy(doorbell + offset % half_register, bytes, 4);
	if (offset % half_register == 4)
		engine_doorbell(card, uar, doorbell);
}

static bool write_uar(struct card *card, u32 uar, u32 offset, const u8 *bytes, u32 length)
{
	u32 half_register = BIT(CAP(card, log_bf_reg_size)) / 2;
	const struct object *page = object_find(card, KIND_UAR, uar);

	if (!card_has_dma(card)) {
		card->missed_doorbell = true;
		return true;
	}
	if (!page)
		return false;
	if ((offset == UAR_EQ_ARM || offset == UAR_EQ_UPDATE) && length == 4)
		eq_doorbell(card, uar, bytes, offset == UAR_EQ_ARM);
	else if (offset == MLX5_CQ_DOORBELL && length == 8)
		cq_doorbell(card, uar, bytes);
	else if (offset >= UAR_SEND && offset % half_register == 0 && length == 8)
		engine_doorbell(card, uar, bytes);
	else if (offset >= UAR_SEND && offset % 4 == 0 && length == 4 && page->uid)
		write_word_of_wqe(card, uar, offset, bytes);
	else
		/* QEMU never combines writes, and a card drops a BlueFlame copy that is split. */
		return offset > UAR_SEND && offset % half_register && length == 8;
	return true;
}

void bar_write(struct card *card, u64 offset, const u8 *bytes, u32 length)
{
	bool taken;

	if (card->life == LIFE_GONE)
		return;
	if (offset >= MEMIC_AT) {
		memcpy(card->memic + (offset - MEMIC_AT), bytes, length);
		return;
	}
	taken = offset < SEGMENT_END ?
		length == 4 && write_segment(card, offset, load32(bytes)) :
		write_uar(card, offset / PAGE_BYTES, offset % PAGE_BYTES, bytes, length);
	if (!taken)
		broken(RULE_REGISTER,
		       (struct culprit){ "BAR page", offset / PAGE_BYTES, bytes, length },
		       "a write of %u bytes at %#llx", length, offset % PAGE_BYTES);
}
