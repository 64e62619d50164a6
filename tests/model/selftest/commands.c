// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Firmware commands and registers. */
#include "firmware/firmware.h"
#include "pci/bar.h"
#include "selftest/cases.h"

static void clean_life(void)
{
	client_stop();
	check(!execute_on(MLX5_CMD_OP_DEALLOC_PD, client.pd));
	check(!execute_on(MLX5_CMD_OP_TEARDOWN_HCA, 0));
}

static void leaked_pd(void)
{
	client_stop();
	execute_on(MLX5_CMD_OP_TEARDOWN_HCA, 0);
}

static void unknown_command(void)
{
	check(execute_on(MLX5_CMD_OP_CREATE_XRQ, 0) == STATUS_BAD_OPCODE);
}

static void short_command(void)
{
	firmware_execute(&client.card, command(MLX5_CMD_OP_CREATE_QP), 16, client.out, 16);
	check(client.out[0] == STATUS_BAD_INPUT_LENGTH);
}

static void command_after_teardown(void)
{
	clean_life();
	check(execute_on(MLX5_CMD_OP_ALLOC_PD, 0) == STATUS_BAD_SYSTEM_STATE);
}

static void reserved_bit_in_context(void)
{
	SET(qpc, transition_command(MLX5_CMD_OP_RTS2RTS_QP), reserved_at_420, 1);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void table_misses_to_its_own_level(void)
{
	u32 first;
	u8 *in;

	command(MLX5_CMD_OP_CREATE_FLOW_TABLE);
	first = create();
	in = command(MLX5_CMD_OP_CREATE_FLOW_TABLE);
	SET(create_flow_table_in, in, flow_table_context.table_miss_action, 1);
	SET(create_flow_table_in, in, flow_table_context.table_miss_id, first);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void free_key_in_reach_of_a_process(void)
{
	((struct object *)object_find(&client.card, KIND_PD, client.pd))->serves_a_process = true;
	create_key(MLX5_MKC_ACCESS_MODE_MTT);
}

static void uar_freed_under_its_queues(void)
{
	check(!execute_on(MLX5_CMD_OP_DEALLOC_UAR, client.uar));
}

static void unaligned_ring(void)
{
	cq_command(new_page() + 64, new_page());
	check(execute() == STATUS_BAD_PARAMETER);
}

static void oversized_cq(void)
{
	SET(cqc, cq_command(new_page(), new_page()), log_cq_size, 23);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void cq_on_missing_eq(void)
{
	SET(cqc, cq_command(new_page(), new_page()), c_eqn_or_apu_element, 0);
	check(execute() == STATUS_BAD_RESOURCE);
}

static void cq_full_of_zeros(void)
{
	cq_command(new_page(), new_page());
	check(execute() == STATUS_BAD_PARAMETER);
	check(client.card.objects[KIND_CQ].live == 1);
}

static void cq_on_a_live_ring(void)
{
	cq_command(client.cq_ring, new_page());
	check(execute() == STATUS_BAD_PARAMETER);
}

static void cq_destroyed_under_qp(void)
{
	check(execute_on(MLX5_CMD_OP_DESTROY_CQ, client.cq) == STATUS_BAD_RESOURCE_STATE);
}

static void ring_freed_first(void)
{
	memset(at(client.qp_ring), 0xaa, PAGE_BYTES);
	client_stop();
}

static void transition_from_wrong_state(void)
{
	transition_command(MLX5_CMD_OP_INIT2RTR_QP);
	check(execute() == STATUS_BAD_QP_STATE);
}

static void qkey_option_on_rc(void)
{
	transition_command(MLX5_CMD_OP_RTS2RTS_QP);
	SET(rts2rts_qp_in, client.in, opt_param_mask, 1 << 5);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void field_without_its_option(void)
{
	SET(qpc, transition_command(MLX5_CMD_OP_RTS2RTS_QP), rwe, 0);
	check(!execute());
	check(!execute_on(MLX5_CMD_OP_QUERY_QP, client.qp));
	check(GET(query_qp_out, client.out, qpc.rwe));
}

static void low_udp_port(void)
{
	check(!execute_on(MLX5_CMD_OP_2RST_QP, client.qp));
	transition_command(MLX5_CMD_OP_RST2INIT_QP);
	check(!execute());
	SET(qpc, transition_command(MLX5_CMD_OP_INIT2RTR_QP), primary_address_path.udp_sport, 80);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void record_kept_over_reset(void)
{
	ring(wqe_write());
	check(!execute_on(MLX5_CMD_OP_2RST_QP, client.qp));
	transition_command(MLX5_CMD_OP_RST2INIT_QP);
	check(execute() == STATUS_BAD_PARAMETER);
}

static void half_a_doorbell(void)
{
	bar_write(&client.card, client.uar * PAGE_BYTES + 0x800, wqe_write(), 4);
}

static enum status set_rate_entry(u32 index, u32 rate)
{
	u8 *in = command(MLX5_CMD_OP_SET_PP_RATE_LIMIT);

	SET(set_pp_rate_limit_in, in, rate_limit_index, index);
	SET(set_pp_rate_limit_in, in, ctx.rate_limit, rate);
	return execute();
}

static enum status use_rate_entry(enum service service, u32 index)
{
	struct qp *qp = object_find(&client.card, KIND_QP, client.qp);

	qp->service = service;
	SET(qpc, transition_command(MLX5_CMD_OP_RTS2RTS_QP), packet_pacing_rate_limit_index, index);
	SET(rts2rts_qp_in, client.in, opt_param_mask, BIT(22));
	return execute();
}

static void rate_on_rc(void)
{
	check(use_rate_entry(SERVICE_RC, 0));
}

static void rate_without_pacing(void)
{
	check(use_rate_entry(SERVICE_UC, 0));
}

static void rate_entry_never_set(void)
{
	check(use_rate_entry(SERVICE_UC, 5));
}

static void rate_entry_cleared_in_use(void)
{
	check(!set_rate_entry(5, 1000) && !use_rate_entry(SERVICE_UC, 5));
	check(set_rate_entry(5, 0));
}

static void rate_entry_past_the_table(void)
{
	check(set_rate_entry(RATE_ENTRIES, 1000));
}

const struct selftest command_cases[] = {
	CASE(clean_life, NO_RULE),
	CASE(field_without_its_option, NO_RULE),
	CASE(leaked_pd, RULE_OBJECT_LEAK),
	CASE(unknown_command, RULE_COMMAND_KNOWN),
	CASE(short_command, RULE_COMMAND_FORMAT),
	CASE(command_after_teardown, RULE_COMMAND_ORDER),
	CASE(reserved_bit_in_context, RULE_RESERVED_BITS),
	CASE(table_misses_to_its_own_level, RULE_STEERING),
	CASE(free_key_in_reach_of_a_process, RULE_KEY_EXPOSED),
	CASE(uar_freed_under_its_queues, RULE_UAR_IN_USE),
	CASE(unaligned_ring, RULE_FIELD_VALUE),
	CASE(oversized_cq, RULE_CAPABILITY),
	CASE(cq_on_missing_eq, RULE_OBJECT_EXISTS),
	CASE(cq_full_of_zeros, RULE_RING_INITIALISED),
	CASE(cq_on_a_live_ring, RULE_MEMORY_OVERLAP),
	CASE(cq_destroyed_under_qp, RULE_OBJECT_IN_USE),
	CASE(ring_freed_first, RULE_MEMORY_FREED),
	CASE(transition_from_wrong_state, RULE_QP_TRANSITION),
	CASE(qkey_option_on_rc, RULE_QP_OPTIONAL_MASK),
	CASE(rate_on_rc, RULE_QP_OPTIONAL_MASK),
	CASE(rate_without_pacing, RULE_CAPABILITY, "roce-minimal"),
	CASE(rate_entry_never_set, RULE_RATE_ENTRY),
	CASE(rate_entry_cleared_in_use, RULE_RATE_ENTRY),
	CASE(rate_entry_past_the_table, RULE_CAPABILITY),
	CASE(low_udp_port, RULE_ROCE_PATH),
	CASE(record_kept_over_reset, RULE_RECORD_STALE),
	CASE(half_a_doorbell, RULE_REGISTER),
	{}
};
