// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command queue, and the chains of mailboxes that carry long inputs and outputs. */
#include "base/guest.h"
#include "card/eq.h"
#include "firmware/firmware.h"

#define ENTRY_TYPE_PCI 7
#define INLINE_BYTES 16
#define MESSAGE_LIMIT (64 << 20)
#define OWNED_BY_CARD 1
#define DELIVERY_BAD_ENTRY (0x10 << 1)

struct queue_entry {
	u8 type;
	u8 reserved0[3];
	__be32 in_length;
	__be64 in_mailbox;
	u8 in[INLINE_BYTES];
	u8 out[INLINE_BYTES];
	__be64 out_mailbox;
	__be32 out_length;
	u8 token;
	u8 signature;
	u8 reserved1;
	u8 status_owner;
};

struct mailbox {
	u8 data[512];
	u8 reserved0[48];
	__be64 next;
	__be32 position;
	u8 reserved1;
	u8 token;
	u8 signatures[2];
};

static bool copy_chain(__be64 first, u8 token, u8 *message, u32 length, bool to_guest)
{
	u64 address = be64toh(first);
	struct mailbox box;

	for (u32 at = INLINE_BYTES, n = 0; at < length; at += sizeof(box.data), n++) {
		u32 part = MIN(length - at, sizeof(box.data));

		if (!address || !guest_read(address, &box, sizeof(box)) || box.token != token ||
		    be32toh(box.position) != n)
			return false;
		if (to_guest)
			guest_write(address, message + at, part);
		else
			memcpy(message + at, box.data, part);
		address = be64toh(box.next);
	}
	return true;
}

static bool run_entry(struct card *card, struct queue_entry *entry)
{
	u32 in_length = be32toh(entry->in_length);
	u32 out_length = be32toh(entry->out_length);
	bool delivered;
	u8 *in, *out;

	if (entry->type != ENTRY_TYPE_PCI || !(entry->status_owner & OWNED_BY_CARD) ||
	    MIN(in_length, out_length) < 8 || MAX(in_length, out_length) > MESSAGE_LIMIT)
		return false;

	in = allocate(MAX(in_length, INLINE_BYTES));
	out = allocate(MAX(out_length, INLINE_BYTES));
	memcpy(in, entry->in, MIN(in_length, INLINE_BYTES));
	delivered = copy_chain(entry->in_mailbox, entry->token, in, in_length, false);
	if (delivered) {
		firmware_execute(card, in, in_length, out, out_length);
		memcpy(entry->out, out, INLINE_BYTES);
		delivered = copy_chain(entry->out_mailbox, entry->token, out, out_length, true);
	}
	free(in);
	free(out);
	return delivered;
}

void firmware_doorbell(struct card *card, u32 slots)
{
	struct event event = { .type = EVENT_COMMAND, .words[0] = slots };
	/* The command that creates the command EQ is polled for. */
	bool by_event = eq_subscriber(card, EVENT_COMMAND);

	for (u32 slot = 0; slot < 32; slot++) {
		u64 address = card->command_queue + slot * sizeof(struct queue_entry);
		struct queue_entry entry;
		bool delivered;

		if (!(slots & BIT(slot)) || !guest_read(address, &entry, sizeof(entry)))
			continue;
		delivered = run_entry(card, &entry);
		if (!delivered)
			broken(RULE_COMMAND_FORMAT,
			       (struct culprit){ "command slot", slot, &entry, sizeof(entry) },
			       "the entry or its mailboxes are malformed");
		entry.status_owner = delivered ? 0 : DELIVERY_BAD_ENTRY;
		guest_publish(address, &entry, sizeof(entry));
	}
	if (by_event)
		event_raise(card, &event);
}
