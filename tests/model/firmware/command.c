// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>

#include "firmware/command.h"
#include "transport/paging.h"

#define ECE_OFFERED 0x1000000f

struct culprit command_culprit(const struct command *command)
{
	struct culprit culprit = { "command", load16(command->in) };

	if (command->object && !command->creating)
		culprit = object_culprit(command->object);
	culprit.may_be_a_process = is_process_uid(command->uid);
	culprit.bytes = command->in;
	culprit.length = command->in_length;
	return culprit;
}

static enum status status_for(enum rule rule)
{
	switch (rule) {
	case RULE_COMMAND_KNOWN:
		return STATUS_BAD_OPCODE;
	case RULE_COMMAND_FORMAT:
		return STATUS_BAD_INPUT_LENGTH;
	case RULE_COMMAND_ORDER:
	case RULE_BOND_ORDER:
		return STATUS_BAD_SYSTEM_STATE;
	case RULE_OBJECT_EXISTS:
		return STATUS_BAD_RESOURCE;
	case RULE_OBJECT_IN_USE:
		return STATUS_BAD_RESOURCE_STATE;
	case RULE_QP_TRANSITION:
		return STATUS_BAD_QP_STATE;
	default:
		return STATUS_BAD_PARAMETER;
	}
}

bool refuse(struct command *command, enum rule rule, const char *format, ...)
{
	va_list arguments;
	char why[200];

	va_start(arguments, format);
	vsnprintf(why, sizeof(why), format, arguments);
	va_end(arguments);
	if (!command->is_late)
		broken(rule, command_culprit(command), "%s: %s",
		       command->type ? command->type->name : "unknown", why);
	command->status = status_for(rule);
	return false;
}

bool within(struct command *command, const char *what, u64 value, u64 limit)
{
	return value <= limit ||
	       refuse(command, RULE_CAPABILITY, "%s is %llu, above %llu", what, value, limit);
}

bool offered(struct command *command, const char *what, bool wanted, bool capability)
{
	return !wanted || capability ||
	       refuse(command, RULE_CAPABILITY, "the card lacks %s", what);
}

bool output_holds(struct command *command, u64 bytes)
{
	if (command->out_length >= bytes)
		return true;
	refuse(command, RULE_COMMAND_FORMAT, "the output has %u bytes and needs %llu",
	       command->out_length, bytes);
	command->status = STATUS_BAD_OUTPUT_LENGTH;
	return false;
}

u16 command_op_mod(const struct command *command)
{
	return GET(nop_in, command->in, op_mod);
}

void *command_create(struct command *command, size_t size)
{
	command->object = object_create(command->card, command->type->kind, size);
	command->creating = command->object;
	if (!command->object) {
		command->status = STATUS_LIMIT;
		return NULL;
	}
	command_own(command, command->object);
	SET(alloc_pd_out, command->out, pd, command->object->number);
	return command->object;
}

void command_own(struct command *command, struct object *object)
{
	object->uid = command->uid;
	if (is_process_uid(command->uid))
		object_use(object, object_find(command->card, KIND_CONTEXT, command->uid));
}

void *command_find(struct command *command, enum kind kind, u32 number)
{
	struct object *found = object_find(command->card, kind, number);

	if (!found) {
		refuse(command, RULE_OBJECT_EXISTS, "there is no %s %#x", kind_name(kind), number);
		return NULL;
	}
	if (!is_process_uid(command->uid) || kind == KIND_EQ || found->uid == command->uid ||
	    found->uid == SHARED_UID)
		return found;
	refuse(command, RULE_CONTEXT, "%s %#x has uid %u", kind_name(kind), number, found->uid);
	return NULL;
}

void *command_use(struct command *command, enum kind kind, u32 number)
{
	struct object *used = command_find(command, kind, number);

	if (used)
		object_use(command->object, used);
	return used;
}

static bool claimed(struct command *command, bool success)
{
	if (!success)
		command->status = STATUS_BAD_PARAMETER;
	return success;
}

bool command_take_ring(struct command *command, struct ring *ring, struct place place, u32 list_at)
{
	u64 count = howmany(ring->page_offset + ring->length, BIT(ring->page_shift));

	if (place.is_in_umem)
		return command_take_umem(command, ring, place, command->object->kind == KIND_CQ);
	if (list_at + count * sizeof(u64) > command->in_length)
		return refuse(command, RULE_COMMAND_FORMAT, "the ring needs a list of %llu pages",
			      count);

	ring->pages = allocate(count * sizeof(u64));
	for (u64 i = 0; i < count; i++) {
		ring->pages[i] = load64(command->in + list_at + i * sizeof(u64));
		if (!ring->pages[i] || ring->pages[i] & MASK(ring->page_shift))
			return refuse(command, RULE_FIELD_VALUE,
				      "%#llx is not a page of %llu bytes", ring->pages[i],
				      BIT(ring->page_shift));
	}
	return claimed(command, ring_claim(ring, command->object));
}

bool command_take_record(struct command *command, u64 *record, struct place place, u32 bytes)
{
	struct ring in_umem = { .length = bytes };

	if (place.offset % COUNTER_BYTES || place.offset % PAGE_BYTES + bytes > PAGE_BYTES ||
	    (!place.is_in_umem && place.offset < PAGE_BYTES))
		return refuse(command, RULE_FIELD_VALUE, "%#llx cannot be a record", place.offset);
	if (!place.is_in_umem) {
		*record = place.offset;
		return claimed(command, object_claim(command->object, *record, bytes));
	}
	if (!command_take_umem(command, &in_umem, place, false))
		return false;
	*record = ring_address(&in_umem, 0);
	free(in_umem.pages);
	return true;
}

bool command_take_wq(struct command *command, struct ring *ring, u64 *record, u32 wq_at,
		     u32 counter_at)
{
	const u8 *wq = command->in + wq_at;
	struct place counter = { GET(wq, wq, dbr_umem_valid), GET(wq, wq, dbr_umem_id),
				 GET(wq, wq, dbr_addr) + counter_at };
	struct place entries = { GET(wq, wq, wq_umem_valid), GET(wq, wq, wq_umem_id),
				 GET(wq, wq, wq_umem_offset) };

	*ring = ring_of(GET(wq, wq, log_wq_pg_sz), GET(wq, wq, page_offset),
			BIT(GET(wq, wq, log_wq_sz) + GET(wq, wq, log_wq_stride)));
	if (!command_take_record(command, record, counter, COUNTER_BYTES))
		return false;
	*record -= counter_at;
	return command_take_ring(command, ring, entries, wq_at + OFFSET(wq, pas));
}

bool command_agree_ece(struct command *command, u32 wanted)
{
	SET(create_qp_out, command->out, ece, wanted & ECE_OFFERED);
	return offered(command, "ECE", wanted, CAP(command->card, ece_support));
}

void command_note_setting(const struct command *command)
{
	u64 *digest = &command->card->counters->settings;

	for (u32 at = 0; at < command->in_length; at++)
		*digest = (*digest * 31 + command->in[at]) & MASK(48);
}

void create_plain(struct command *command)
{
	command_create(command, sizeof(struct object));
}

void destroy_object(struct command *command)
{
	if (command->object->users && command->card->trouble.has_spared) {
		object_spare(command->object);
		command->status = STATUS_BAD_RESOURCE_STATE;
		return;
	}
	if (command->object->users) {
		refuse(command, RULE_OBJECT_IN_USE, "%u references to it remain",
		       command->object->users);
		return;
	}
	object_check_claims(command->object);
	paging_orphan(command->card, command->object->kind, command->object->number);
	object_destroy(command->object);
	command->object = NULL;
}
