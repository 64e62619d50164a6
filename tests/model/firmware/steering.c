// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Flow tables, their groups and their entries. */
#include "card/steering.h"
#include "firmware/firmware.h"
#include "transport/steering.h"

#define MISS_TO_TABLE 1
#define DISCONNECT_ROOT 1
#define CREATE_DEMUX 1
#define ACTION_DROP 2
#define ACTION_FORWARD 4
#define ACTION_COUNT 8
/* A process's tables come after all of the kernel's. */
#define FIRST_PROCESS_LEVEL 256
#define DESTINATION_BYTES 8
#define PART_BYTES BYTES(fte_match_set_lyr_2_4)

static bool type_is_offered(struct command *command, u32 type)
{
	const u8 *caps = command->card->caps[CAP_FLOW_TABLE];

	if (type == TABLE_PORT_SELECTION && SELECTION_CAP(command->card, port_select_flow_table))
		return true;
	return offered(command, "that type of table", type != TABLE_RECEIVE,
		       (type == TABLE_SNIFF_IN || type == TABLE_SNIFF_OUT) &&
		       GET(flow_table_nic_cap, caps, allow_sniffer_and_nic_rx_shared_tir));
}

/* Levels only rise along a frame's way, so it ends. */
static bool may_lead_to(struct command *command, const struct flow_table *from, u32 number)
{
	const struct flow_table *to = command_find(command, KIND_FLOW_TABLE, number);

	if (!to)
		return false;
	return (to->type == from->type && to->level > from->level) ||
	       refuse(command, RULE_STEERING, "level %u leads to level %u", from->level, to->level);
}

static void set_miss(struct command *command, struct flow_table *table, const u8 *context)
{
	u32 next = GET(flow_table_context, context, table_miss_id);
	bool goes_on = GET(flow_table_context, context, table_miss_action) == MISS_TO_TABLE;

	if (table->is_demux) {
		next = GET(flow_table_context, context, lag_master_next_table_id);
		goes_on = next;
	}
	if (!goes_on)
		table->on_miss = 0;
	else if (may_lead_to(command, table, next))
		table->on_miss = next;
}

static void drop_entry(struct flow_table *table, struct flow_entry *entry)
{
	struct card *card = table->object.card;

	for (u32 i = 0; i < entry->destination_count; i++)
		object_let_go(card, entry->destinations[i].kind, entry->destinations[i].number);
	object_let_go(card, KIND_FLOW_GROUP, entry->group);
	object_let_go(card, KIND_FLOW_COUNTER, entry->counter >> LOG_MAX_BULK);
	TAILQ_REMOVE(&table->entries, entry, link);
	free(entry);
}

static void release_table(struct object *object)
{
	struct flow_table *table = (struct flow_table *)object;
	u32 *root = &object->card->port.root_tables[table->type];

	while (!TAILQ_EMPTY(&table->entries))
		drop_entry(table, TAILQ_FIRST(&table->entries));
	if (*root == object->number)
		*root = 0;
	if (table->is_demux)
		object->card->port.bond.demux_table = 0;
}

static void create_table(struct command *command)
{
	const u8 *context = AT(create_flow_table_in, command->in, flow_table_context);
	u32 type = GET(create_flow_table_in, command->in, table_type);
	bool is_demux = command_op_mod(command) == CREATE_DEMUX;
	struct flow_table *table;

	if (!type_is_offered(command, type) ||
	    !within(command, "log_size", GET(flow_table_context, context, log_size), 32) ||
	    !offered(command, "a demux table for a process", is_demux, !command->uid) ||
	    (is_demux && !bond_takes_demux_table(command)))
		return;
	table = command_create(command, sizeof(*table));
	if (!table)
		return;
	table->type = type;
	table->is_demux = is_demux;
	if (is_demux)
		command->card->port.bond.demux_table = table->object.number;
	table->level = GET(flow_table_context, context, level);
	table->level += command->uid ? FIRST_PROCESS_LEVEL : 0;
	table->size = BIT(GET(flow_table_context, context, log_size));
	TAILQ_INIT(&table->entries);
	table->object.release = release_table;
	set_miss(command, table, context);
}

static void modify_table(struct command *command)
{
	set_miss(command, (struct flow_table *)command->object,
		 AT(modify_flow_table_in, command->in, flow_table_context));
}

/* On InfiniBand each underlay QP has a root of its own, which can also be taken away. */
static void set_root(struct command *command)
{
	u32 number = GET(set_flow_table_root_in, command->in, table_id);
	struct card *card = command->card;
	const struct flow_table *table = object_find(card, KIND_FLOW_TABLE, number);
	bool disconnects = is_infiniband(card) && command_op_mod(command) == DISCONNECT_ROOT;
	struct qp *underlay;

	if (!table && !disconnects) {
		refuse(command, RULE_OBJECT_EXISTS, "there is no flow table %#x", number);
	} else if (!is_infiniband(card)) {
		card->port.root_tables[table->type] = number;
	} else {
		underlay = command_underlay(command,
					    GET(set_flow_table_root_in, command->in, underlay_qpn));
		if (underlay)
			underlay->root_table = disconnects ? 0 : number;
	}
}

static bool mask_is_valid(struct command *command, const u8 *mask, u32 enabled_parts)
{
	u8 known[MATCH_BYTES];

	steering_known_fields(known);
	for (u32 at = 0; at < MATCH_BYTES; at++) {
		if (mask[at] && !(enabled_parts & BIT(at / PART_BYTES)))
			return refuse(command, RULE_STEERING, "byte %u lies in a disabled part",
				      at);
		if (mask[at] & ~known[at])
			return refuse(command, RULE_CAPABILITY, "the card cannot match byte %u",
				      at);
	}
	return true;
}

static void create_group(struct command *command)
{
	u32 definer = GET(create_flow_group_in, command->in, match_definer_id);
	struct flow_group *group = command_create(command, sizeof(*group));
	const struct flow_table *table;

	if (!group)
		return;
	group->table = GET(create_flow_group_in, command->in, table_id);
	group->first_index = GET(create_flow_group_in, command->in, start_flow_index);
	group->last_index = GET(create_flow_group_in, command->in, end_flow_index);
	memcpy(group->mask, AT(create_flow_group_in, command->in, match_criteria), MATCH_BYTES);
	if (GET(create_flow_group_in, command->in, group_type) ==
	    MLX5_CREATE_FLOW_GROUP_IN_GROUP_TYPE_HASH_SPLIT)
		group->definer = command_use(command, KIND_DEFINER, definer);
	table = command_use(command, KIND_FLOW_TABLE, group->table);
	if (table && within(command, "the last index", group->last_index, table->size - 1))
		mask_is_valid(command, group->mask,
			      GET(create_flow_group_in, command->in, match_criteria_enable));
}

static bool suits_group(struct command *command, const struct flow_entry *entry)
{
	const struct flow_group *group = object_find(command->card, KIND_FLOW_GROUP, entry->group);

	if (!group || group->table != command->object->number)
		return refuse(command, RULE_OBJECT_EXISTS, "the table has no group %#x",
			      entry->group);
	if (entry->index < group->first_index || entry->index > group->last_index)
		return refuse(command, RULE_STEERING, "index %u is not the group's", entry->index);
	for (u32 at = 0; at < MATCH_BYTES; at++)
		if (entry->value[at] & ~group->mask[at])
			return refuse(command, RULE_STEERING, "byte %u lies outside the mask", at);
	return true;
}

static bool read_uplink(struct command *command, struct flow_entry *entry, const u8 *destination)
{
	u32 function = GET(dest_format_struct, destination, destination_eswitch_owner_vhca_id);
	const struct card *card = command->card;

	if (((struct flow_table *)command->object)->type != TABLE_PORT_SELECTION ||
	    entry->destination_count != 1 || function / BOND_PORTS != card->index / BOND_PORTS)
		return refuse(command, RULE_STEERING, "the entry cannot lead to function %u's port",
			      function);
	entry->port = 1 + function % BOND_PORTS;
	entry->destination_count = 0;
	return true;
}

static bool read_destinations(struct command *command, struct flow_entry *entry)
{
	const u8 *next = command->in + BYTES(set_fte_in);

	for (u32 i = 0; i < entry->destination_count; i++, next += DESTINATION_BYTES) {
		u32 type = GET(dest_format_struct, next, destination_type);
		u32 number = GET(dest_format_struct, next, destination_id);
		bool to_tir = type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR;

		if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_UPLINK)
			return read_uplink(command, entry, next);
		entry->destinations[i] = (struct destination){ to_tir ? KIND_TIR : KIND_FLOW_TABLE,
							       number };
		if (to_tir && !command_find(command, KIND_TIR, number))
			return false;
		if (!to_tir &&
		    !(offered(command, "that kind of destination", true,
			      type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE) &&
		      may_lead_to(command, (struct flow_table *)command->object, number)))
			return false;
	}
	return true;
}

/* The entry at an index, or else the first after it. */
static struct flow_entry *seek(struct flow_table *table, u32 index)
{
	struct flow_entry *entry = TAILQ_FIRST(&table->entries);

	while (entry && entry->index < index)
		entry = TAILQ_NEXT(entry, link);
	return entry;
}

static void insert(struct flow_table *table, struct flow_entry *entry)
{
	struct flow_entry *next = seek(table, entry->index);
	struct card *card = table->object.card;

	object_hold(card, KIND_FLOW_GROUP, entry->group);
	if (entry->counter)
		object_hold(card, KIND_FLOW_COUNTER, entry->counter >> LOG_MAX_BULK);
	for (u32 i = 0; i < entry->destination_count; i++)
		object_hold(card, entry->destinations[i].kind, entry->destinations[i].number);
	if (next)
		TAILQ_INSERT_BEFORE(next, entry, link);
	else
		TAILQ_INSERT_TAIL(&table->entries, entry, link);
	if (next && next->index == entry->index)
		drop_entry(table, next);
}

static void set_entry(struct command *command)
{
	const u8 *context = AT(set_fte_in, command->in, flow_context);
	u32 count = GET(flow_context, context, destination_list_size);
	u32 counters = GET(flow_context, context, flow_counter_list_size), counter = 0;
	u32 action = (count ? ACTION_FORWARD : ACTION_DROP) | (counters ? ACTION_COUNT : 0);
	struct flow_entry *entry;

	if (command->in_length < BYTES(set_fte_in) + (count + counters) * DESTINATION_BYTES) {
		refuse(command, RULE_COMMAND_FORMAT, "the input lacks some of %u destinations",
		       count);
		return;
	}
	if (counters)
		counter = load32(command->in + BYTES(set_fte_in) + count * DESTINATION_BYTES);
	if (!offered(command, "that action", true, GET(flow_context, context, action) == action) ||
	    !within(command, "the count of counters", counters, 1) ||
	    (counters && !command_flow_counter(command, counter)))
		return;
	entry = allocate(sizeof(*entry) + count * sizeof(*entry->destinations));
	entry->index = GET(set_fte_in, command->in, flow_index);
	entry->group = GET(flow_context, context, group_id);
	entry->tag = GET(flow_context, context, flow_tag);
	entry->counter = counter;
	entry->destination_count = count;
	memcpy(entry->value, AT(flow_context, context, match_value), MATCH_BYTES);
	if (suits_group(command, entry) && read_destinations(command, entry))
		insert((struct flow_table *)command->object, entry);
	else
		free(entry);
}

static void delete_entry(struct command *command)
{
	struct flow_table *table = (struct flow_table *)command->object;
	u32 index = GET(delete_fte_in, command->in, flow_index);
	struct flow_entry *entry = seek(table, index);

	if (entry && entry->index == index)
		drop_entry(table, entry);
	else
		refuse(command, RULE_OBJECT_EXISTS, "there is no entry %u", index);
}

const struct command_type steering_commands[] = {
	RUNNING(CREATE_FLOW_TABLE, create_flow_table, create_table, KIND_FLOW_TABLE),
	RUNNING(SET_FLOW_TABLE_ROOT, set_flow_table_root, set_root),
	ON(MODIFY_FLOW_TABLE, modify_flow_table, modify_table, KIND_FLOW_TABLE, table_id),
	ON(DESTROY_FLOW_TABLE, destroy_flow_table, destroy_object, KIND_FLOW_TABLE, table_id),
	RUNNING(CREATE_FLOW_GROUP, create_flow_group, create_group, KIND_FLOW_GROUP),
	ON(DESTROY_FLOW_GROUP, destroy_flow_group, destroy_object, KIND_FLOW_GROUP, group_id),
	ON(SET_FLOW_TABLE_ENTRY, set_fte, set_entry, KIND_FLOW_TABLE, table_id),
	ON(DELETE_FLOW_TABLE_ENTRY, delete_fte, delete_entry, KIND_FLOW_TABLE, table_id),
	{}
};
