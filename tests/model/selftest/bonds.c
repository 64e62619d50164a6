// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bonds and port affinity. */
#include "firmware/firmware.h"
#include "selftest/cases.h"

#define DUAL_PORT "connectx-6-dx"

static enum status create_bond(void)
{
	static struct card second = { .index = 1 };
	u8 *in = command(MLX5_CMD_OP_CREATE_LAG);

	client.card.sibling = &second;
	SET(create_lag_in, in, ctx.tx_remap_affinity_1, 1);
	SET(create_lag_in, in, ctx.tx_remap_affinity_2, 2);
	return execute();
}

static enum status create_demux_table(void)
{
	SET(create_flow_table_in, command(MLX5_CMD_OP_CREATE_FLOW_TABLE), op_mod, 1);
	return execute();
}

static void nested_bond(void)
{
	client_stop();
	check(!create_bond() && !execute_on(MLX5_CMD_OP_CREATE_VPORT_LAG, 0));
	check(!create_demux_table());
	command(MLX5_CMD_OP_DESTROY_FLOW_TABLE);
	SET(destroy_flow_table_in, client.in, table_id, client.card.port.bond.demux_table);
	check(!execute());
	check(!execute_on(MLX5_CMD_OP_DESTROY_VPORT_LAG, 0));
	check(!execute_on(MLX5_CMD_OP_DESTROY_LAG, 0));
}

static void bond_over_a_qp(void)
{
	check(create_bond());
}

static void bond_from_port_2(void)
{
	client_stop();
	client.card.index = 1;
	check(create_bond());
}

static void demux_table_without_vport_bond(void)
{
	client_stop();
	check(!create_bond() && create_demux_table());
}

static void bond_ended_under_its_vport_bond(void)
{
	client_stop();
	check(!create_bond() && !execute_on(MLX5_CMD_OP_CREATE_VPORT_LAG, 0));
	check(execute_on(MLX5_CMD_OP_DESTROY_LAG, 0));
}

static void affinity_for_a_third_port(void)
{
	check(!execute_on(MLX5_CMD_OP_2RST_QP, client.qp));
	SET(qpc, transition_command(MLX5_CMD_OP_RST2INIT_QP), lag_tx_port_affinity, 3);
	check(execute());
}

static void affinity_changed_in_rts(void)
{
	transition_command(MLX5_CMD_OP_RTS2RTS_QP);
	SET(rts2rts_qp_in, client.in, opt_param_mask, BIT(15));
	check(execute());
}

const struct selftest bond_cases[] = {
	CASE(nested_bond, NO_RULE, DUAL_PORT),
	CASE(bond_over_a_qp, RULE_BOND_ORDER, DUAL_PORT),
	CASE(bond_from_port_2, RULE_BOND_ORDER, DUAL_PORT),
	CASE(demux_table_without_vport_bond, RULE_BOND_ORDER, DUAL_PORT),
	CASE(bond_ended_under_its_vport_bond, RULE_BOND_ORDER, DUAL_PORT),
	CASE(affinity_for_a_third_port, RULE_CAPABILITY, DUAL_PORT),
	CASE(affinity_changed_in_rts, RULE_QP_OPTIONAL_MASK, DUAL_PORT),
	{}
};
