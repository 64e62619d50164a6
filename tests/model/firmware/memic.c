// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Device memory, which lies in the BAR. */
#include "firmware/firmware.h"

#define UNIT 64

struct memic {
	struct object object;
	u64 address;
	u64 bytes;
};

/* The first piece that has any of the bytes. */
static struct memic *piece_within(const struct card *card, u64 address, u64 bytes)
{
	const struct object_table *table = &card->objects[KIND_MEMIC];

	for (u32 slot = 0; slot < table->size; slot++) {
		struct memic *piece = (struct memic *)table->slots[slot];

		if (piece && piece->address < address + bytes &&
		    address < piece->address + piece->bytes)
			return piece;
	}
	return NULL;
}

/* It takes the last place that suits, so that a driver which assumes the first is noticed. */
static void alloc_memic(struct command *command)
{
	u64 start = GET(alloc_memic_in, command->in, range_start_addr);
	u64 room = GET(alloc_memic_in, command->in, range_size);
	u64 bytes = GET(alloc_memic_in, command->in, memic_size);
	u32 alignment = GET(alloc_memic_in, command->in, log_memic_addr_alignment);
	struct card *card = command->card;
	struct memic *piece;
	u64 address;

	if (!offered(command, "device memory", true, CAP(card, device_memory)) ||
	    !offered(command, "that size", true, bytes && bytes % UNIT == 0) ||
	    !within(command, "the alignment", alignment,
		    MEMORY_CAP(card, log_max_memic_addr_alignment)) ||
	    !within(command, "the range's start", start - MEMIC_AT, MEMIC_BYTES) ||
	    !within(command, "the range's size", room, MEMIC_AT + MEMIC_BYTES - start) ||
	    !within(command, "the size", bytes, room))
		return;
	address = (start + room - bytes) & -(UNIT << alignment);
	if (bytes > MEMORY_CAP(card, max_memic_size)) {
		command->status = STATUS_LIMIT;
		return;
	}
	if (address < MAX(start, MEMIC_AT + card->trouble.taken_memic_pages * PAGE_BYTES) ||
	    piece_within(card, address, bytes)) {
		command->status = STATUS_TRY_ELSEWHERE;
		return;
	}
	piece = command_create(command, sizeof(*piece));
	piece->address = address;
	piece->bytes = bytes;
	memset(card->memic + (address - MEMIC_AT), 0, bytes);
	SET(alloc_memic_out, command->out, memic_start_addr, address);
}

static void dealloc_memic(struct command *command)
{
	u64 address = GET(dealloc_memic_in, command->in, memic_start_addr);
	struct memic *piece = piece_within(command->card, address, 1);

	if (!piece || piece->address != address ||
	    piece->bytes != GET(dealloc_memic_in, command->in, memic_size)) {
		refuse(command, RULE_OBJECT_EXISTS, "no such piece starts at %#llx", address);
		return;
	}
	command->object = &piece->object;
	destroy_object(command);
}

bool memic_is_taken_for(struct command *command, u64 address, u64 length)
{
	struct memic *piece = piece_within(command->card, address, 1);

	if (!piece || length > piece->address + piece->bytes - address)
		return refuse(command, RULE_OBJECT_EXISTS, "no device memory has the key's range");
	object_use(command->object, &piece->object);
	return true;
}

const struct command_type memic_commands[] = {
	RUNNING(ALLOC_MEMIC, alloc_memic, alloc_memic, KIND_MEMIC),
	RUNNING(DEALLOC_MEMIC, dealloc_memic, dealloc_memic, KIND_MEMIC),
	{}
};
