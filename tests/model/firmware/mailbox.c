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

struct late_command {
	u32 slot;
	struct queue_entry entry;
	u8 *in;

	LIST_ENTRY(late_command) link;
};

/* NULL for a malformed entry. */
static u8 *read_input(const struct queue_entry *entry)
{
	u32 in_length = be32toh(entry->in_length), out_length = be32toh(entry->out_length);
	u8 *in;

	if (entry->type != ENTRY_TYPE_PCI || !(entry->status_owner & OWNED_BY_CARD) ||
	    MIN(in_length, out_length) < 8 || MAX(in_length, out_length) > MESSAGE_LIMIT)
		return NULL;
	in = allocate(MAX(in_length, INLINE_BYTES));
	memcpy(in, entry->in, MIN(in_length, INLINE_BYTES));
	if (copy_chain(entry->in_mailbox, entry->token, in, in_length, false))
		return in;
	free(in);
	return NULL;
}

static bool run_entry(struct card *card, struct queue_entry *entry, const u8 *in)
{
	u32 out_length = be32toh(entry->out_length);
	u8 *out = allocate(MAX(out_length, INLINE_BYTES));
	bool delivered;

	firmware_execute(card, in, be32toh(entry->in_length), out, out_length);
	memcpy(entry->out, out, INLINE_BYTES);
	delivered = copy_chain(entry->out_mailbox, entry->token, out, out_length, true);
	free(out);
	return delivered;
}

static u64 slot_address(const struct card *card, u32 slot)
{
	return card->command_queue + slot * sizeof(struct queue_entry);
}

/* Returns false when the command is held back. */
static bool serve_slot(struct card *card, u32 slot)
{
	struct queue_entry entry;
	bool delivered;
	u8 *in;

	if (!guest_read(slot_address(card, slot), &entry, sizeof(entry)))
		return true;
	in = read_input(&entry);
	if (in && card_strikes(card, &card->trouble.late_commands)) {
		struct late_command *late = allocate(sizeof(*late));

		*late = (struct late_command){ slot, entry, in };
		LIST_INSERT_HEAD(&card->late_commands, late, link);
		card->trouble.has_spared = true;
		return false;
	}
	delivered = in && run_entry(card, &entry, in);
	if (!delivered)
		broken(RULE_COMMAND_FORMAT,
		       (struct culprit){ "command slot", slot, &entry, sizeof(entry) },
		       "the entry or its mailboxes are malformed");
	entry.status_owner = delivered ? 0 : DELIVERY_BAD_ENTRY;
	guest_publish(slot_address(card, slot), &entry, sizeof(entry));
	free(in);
	return true;
}

void firmware_doorbell(struct card *card, u32 slots)
{
	/* The command that creates the command EQ is polled for. */
	bool by_event = eq_subscriber(card, EVENT_COMMAND);

	for (u32 slot = 0; slot < 32; slot++)
		if (slots & BIT(slot) && !serve_slot(card, slot))
			slots &= ~BIT(slot);
	if (by_event && slots)
		event_raise(card, &(struct event){ .type = EVENT_COMMAND, .words[0] = slots });
}

/* The guest has reused the mailboxes by now, so the output goes nowhere. */
static void run_late(struct card *card, struct late_command *late)
{
	firmware_execute_late(card, late->in, be32toh(late->entry.in_length),
			      MAX(be32toh(late->entry.out_length), INLINE_BYTES));
	late->entry.status_owner = 0;
	guest_publish(slot_address(card, late->slot), &late->entry, sizeof(late->entry));
	event_raise(card, &(struct event){ .type = EVENT_COMMAND, .words[0] = BIT(late->slot) });
}

void firmware_catch_up(struct card *card, bool run)
{
	struct late_command *late;

	while ((late = LIST_FIRST(&card->late_commands))) {
		LIST_REMOVE(late, link);
		if (run)
			run_late(card, late);
		free(late->in);
		free(late);
	}
}
