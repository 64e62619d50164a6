// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "firmware/firmware.h"

static const struct command_type *const tables[] = {
	hca_commands, port_commands, queue_commands, srq_commands, mkey_commands, qp_commands,
	transition_commands, multicast_commands, ethernet_commands, steering_commands,
	rate_commands,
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

	if (command->in_length < inbox->bytes)
		return refuse(command, RULE_COMMAND_FORMAT, "the input has %u bytes and needs %u",
			      command->in_length, inbox->bytes);
	for (const struct field *run = inbox->reserved; run->bits; run++)
		if (!field_is_zero(command->in, *run))
			return refuse(command, RULE_RESERVED_BITS, "in the %#x bits from bit %#x",
				      run->bits, run->at);
	return offered(command, "a user context", GET(alloc_pd_in, command->in, uid), false);
}

static bool find_object(struct command *command)
{
	const struct command_type *type = command->type;
	u32 number = field_get(command->in, type->number);

	if (!type->number.bits)
		return true;
	command->object = object_find(command->card, type->kind, number);
	return command->object || refuse(command, RULE_OBJECT_EXISTS, "there is no %s %#x",
					 kind_name(type->kind), number);
}

void firmware_execute(struct card *card, const u8 *in, u32 in_length, u8 *out, u32 out_length)
{
	const struct command_type *type = find_type(load16(in));
	struct command command = { card, type, in, in_length, out, out_length };

	card->counters->commands++;
	if (!type)
		refuse(&command, RULE_COMMAND_KNOWN, "the model has no such command");
	else if (card->stage < type->stage)
		refuse(&command, RULE_COMMAND_ORDER, "it needs %s first",
		       type->stage == STAGE_RUNNING ? "INIT_HCA" : "ENABLE_HCA");
	else if (input_is_valid(&command) && find_object(&command) && type->run)
		type->run(&command);

	if (!command.status)
		return;
	if (command.creating)
		object_destroy(command.object);
	memset(out, 0, out_length);
	SET(nop_out, out, status, command.status);
}
