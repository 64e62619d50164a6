// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/eq.h"
#include "firmware/firmware.h"

static const struct command_type *const tables[] = {
	hca_commands, port_commands, queue_commands, srq_commands, mkey_commands, qp_commands,
	transition_commands, multicast_commands, ethernet_commands, steering_commands,
	rate_commands, infiniband_commands, counter_commands, bond_commands, congestion_commands,
	context_commands, dct_commands, memic_commands,
};

static const struct command_type *find_type(u16 opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct command_type *type = tables[i]; type->name; type++)
			if (type->opcode == opcode)
				return type;
	return NULL;
}

static bool input_is_valid(struct command *command)
{
	const struct inbox *inbox = command->type->inbox;
	u8 in[inbox->bytes];

	if (command->in_length < inbox->bytes)
		return refuse(command, RULE_COMMAND_FORMAT, "the input has %u bytes and needs %u",
			      command->in_length, inbox->bytes);
	memcpy(in, command->in, sizeof(in));
	context_clear_fields(command, in);
	for (const struct field *run = inbox->reserved; run->bits; run++)
		if (!field_is_zero(in, *run))
			return refuse(command, RULE_RESERVED_BITS, "in the %#x bits from bit %#x",
				      run->bits, run->at);
	return true;
}

static bool find_object(struct command *command)
{
	const struct command_type *type = command->type;
	u32 number = field_get(command->in, type->number);

	if (!type->number.bits)
		return true;
	command->object = object_find(command->card, type->kind, number);
	if (!command->object)
		return refuse(command, RULE_OBJECT_EXISTS, "there is no %s %#x",
			      kind_name(type->kind), number);
	return context_owns(command);
}

static bool is_ordered_to_fail(struct command *command)
{
	struct card *card = command->card;
	bool fails = card_strikes(card, &card->trouble.failed_commands);

	if (card->trouble.once_refused_opcode == command->type->opcode) {
		card->trouble.once_refused_opcode = 0;
		fails = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(card->trouble.refused_opcodes) && !fails; i++) {
		fails = card->trouble.refused_opcodes[i] == command->type->opcode;
		card->counters->injected += fails;
	}
	if (!fails)
		return false;
	command->status = STATUS_INTERNAL_ERROR;
	/* DESTROY, DEALLOC and DELETE. */
	if (command->object && !strncmp(command->type->name, "DE", 2))
		object_spare(command->object);
	return true;
}

/* An event for the number of a queue that is just being made or destroyed. */
static void chatter(struct card *card, enum kind kind, u32 number)
{
	if (card->trouble.chatters && (kind == KIND_QP || kind == KIND_RMP))
		event_raise(card, &(struct event){
			.type = kind == KIND_QP ? EVENT_COMM_ESTABLISHED : EVENT_SRQ_LIMIT,
			.words[EVENT_NUMBER - 1] = (kind == KIND_RMP) << 24,
			.words[EVENT_NUMBER] = number,
		});
}

static void run(struct command *command)
{
	u32 number = command->object ? command->object->number : 0;

	command->type->run(command);
	chatter(command->card, command->type->kind,
		command->creating ? command->object->number : number);
}

static void execute(struct command *command)
{
	const struct command_type *type = find_type(load16(command->in));
	struct card *card = command->card;

	command->type = type;
	command->uid = GET(alloc_pd_in, command->in, uid);
	card->counters->commands++;
	if (!type)
		refuse(command, RULE_COMMAND_KNOWN, "the model has no such command");
	else if (card->stage < type->stage)
		refuse(command, RULE_COMMAND_ORDER, "it needs %s first",
		       type->stage == STAGE_RUNNING ? "INIT_HCA" : "ENABLE_HCA");
	else if (context_allows(command) && input_is_valid(command) && find_object(command) &&
		 !is_ordered_to_fail(command) && type->run)
		run(command);

	if (card->trace && type)
		fprintf(card->trace, "uid %u %s\n", command->uid, type->name);
	if (!command->status)
		return;
	if (command->creating)
		object_destroy(command->object);
	memset(command->out, 0, command->out_length);
	SET(nop_out, command->out, status, command->status);
}

void firmware_execute(struct card *card, const u8 *in, u32 in_length, u8 *out, u32 out_length)
{
	execute(&(struct command){ card, NULL, in, in_length, out, out_length });
}

void firmware_execute_late(struct card *card, const u8 *in, u32 in_length, u32 out_length)
{
	struct command command = { card, NULL, in, in_length, allocate(out_length), out_length };

	command.is_late = true;
	execute(&command);
	if (command.creating && !command.status)
		object_spare(command.object);
	free(command.out);
}
