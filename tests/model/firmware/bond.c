// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bonding the two ports of a card. */
#include "card/steering.h"
#include "firmware/firmware.h"

#define MODIFY_REMAPPING BIT(0)
#define MODIFY_ACTIVE_PORTS BIT(1)
#define FORMAT_IPV4 22
#define FORMAT_IPV6_WITH_PORTS 29

enum depth { NO_BOND, BOND, VPORT_BOND, DEMUX_TABLE };

bool affinity_is_offered(struct command *command, u32 port)
{
	return offered(command, "port affinity", port, CAP(command->card, lag_tx_port_affinity)) &&
	       within(command, "the affinity", port, CAP(command->card, num_lag_ports));
}

static enum depth depth_of(const struct bond *bond)
{
	if (bond->joins_vports)
		return bond->demux_table ? DEMUX_TABLE : VPORT_BOND;
	return bond->exists ? BOND : NO_BOND;
}

static bool is_at(struct command *command, enum depth least, enum depth most)
{
	const struct card *card = command->card;
	enum depth depth = depth_of(&card->port.bond);

	if (!offered(command, "a second port", true, card->sibling))
		return false;
	if (card_port(card) != 1)
		return refuse(command, RULE_BOND_ORDER, "it comes from port %u", card_port(card));
	return (depth >= least && depth <= most) ||
	       refuse(command, RULE_BOND_ORDER, "%u of the bond's three parts exist", depth);
}

static bool has_no_qp(struct command *command)
{
	u32 count = objects_owed(command->card, KIND_QP) +
		    objects_owed(command->card->sibling, KIND_QP);

	return !count || refuse(command, RULE_BOND_ORDER, "the card has %u QPs", count);
}

static bool remapping_is_valid(struct command *command, const u8 *context)
{
	u32 first = GET(lagc, context, tx_remap_affinity_1);
	u32 second = GET(lagc, context, tx_remap_affinity_2);

	return within(command, "port 1's stand-in", first - 1, BOND_PORTS - 1) &&
	       within(command, "port 2's stand-in", second - 1, BOND_PORTS - 1);
}

static void create_bond(struct command *command)
{
	const u8 *context = AT(create_lag_in, command->in, ctx);
	u32 mode = GET(lagc, context, port_select_mode);
	struct card *card = command->card;

	if (!is_at(command, NO_BOND, NO_BOND) || !has_no_qp(command) ||
	    !within(command, "the selection mode", mode,
		    SELECTION_CAP(card, port_select_flow_table)) ||
	    (!mode && !remapping_is_valid(command, context)))
		return;
	card->port.bond.exists = true;
	memcpy(card->port.bond.context, context, BYTES(lagc));
}

static void modify_bond(struct command *command)
{
	const u8 *wanted = AT(modify_lag_in, command->in, ctx);
	u32 fields = GET(modify_lag_in, command->in, field_select);
	u8 *context = command->card->port.bond.context;

	if (!is_at(command, BOND, DEMUX_TABLE))
		return;
	if (fields & MODIFY_REMAPPING && remapping_is_valid(command, wanted)) {
		SET(lagc, context, tx_remap_affinity_1, GET(lagc, wanted, tx_remap_affinity_1));
		SET(lagc, context, tx_remap_affinity_2, GET(lagc, wanted, tx_remap_affinity_2));
	}
	if (fields & MODIFY_ACTIVE_PORTS)
		SET(lagc, context, active_port, GET(lagc, wanted, active_port));
}

static void destroy_bond(struct command *command)
{
	if (is_at(command, BOND, BOND) && has_no_qp(command))
		command->card->port.bond = (struct bond){};
}

static void query_bond(struct command *command)
{
	const struct bond *bond = &command->card->port.bond;

	if (!bond->exists || !output_holds(command, BYTES(query_lag_out)))
		return;
	memcpy(AT(query_lag_out, command->out, ctx), bond->context, BYTES(lagc));
	SET(query_lag_out, command->out, ctx.lag_state, 1);
}

static void join_vports(struct command *command)
{
	if (is_at(command, BOND, BOND))
		command->card->port.bond.joins_vports = true;
}

static void part_vports(struct command *command)
{
	if (is_at(command, VPORT_BOND, VPORT_BOND))
		command->card->port.bond.joins_vports = false;
}

bool bond_takes_demux_table(struct command *command)
{
	return is_at(command, VPORT_BOND, VPORT_BOND);
}

static bool is_definer(struct command *command)
{
	return offered(command, "that general object", true,
		       GET(general_obj_in_cmd_hdr, command->in, obj_type) ==
		       MLX5_OBJ_TYPE_MATCH_DEFINER &&
		       SELECTION_CAP(command->card, port_select_flow_table));
}

static void create_definer(struct command *command)
{
	const u8 *context = AT(create_match_definer_in, command->in, obj_context);
	const u8 *mask = AT(match_definer, context, match_mask);
	u32 format = GET(match_definer, context, format_id);
	struct definer *definer;

	if (!is_definer(command))
		return;
	definer = command_create(command, sizeof(*definer));
	if (definer && format == FORMAT_IPV4)
		definer->hashes_ports = GET(match_definer_format_22, mask, outer_l4_sport);
	else if (definer)
		definer->hashes_ports = format == FORMAT_IPV6_WITH_PORTS;
}

static void destroy_definer(struct command *command)
{
	if (is_definer(command))
		destroy_object(command);
}

const struct command_type bond_commands[] = {
	RUNNING(CREATE_LAG, create_lag, create_bond),
	RUNNING(MODIFY_LAG, modify_lag, modify_bond),
	RUNNING(QUERY_LAG, query_lag, query_bond),
	RUNNING(DESTROY_LAG, destroy_lag, destroy_bond),
	RUNNING(CREATE_VPORT_LAG, create_vport_lag, join_vports),
	RUNNING(DESTROY_VPORT_LAG, destroy_vport_lag, part_vports),
	RUNNING(CREATE_GENERAL_OBJECT, create_match_definer, create_definer, KIND_DEFINER),
	ON(DESTROY_GENERAL_OBJECT, general_object, destroy_definer, KIND_DEFINER, obj_id),
	{}
};
