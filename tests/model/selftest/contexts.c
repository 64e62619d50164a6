// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* User contexts and DC targets. */
#include "firmware/firmware.h"
#include "selftest/cases.h"

static u16 create_context(void)
{
	command(MLX5_CMD_OP_CREATE_UCTX);
	return create();
}

static u8 *command_of(u16 uid, u16 opcode)
{
	SET(alloc_pd_in, command(opcode), uid, uid);
	return client.in;
}

static void dead_uid(void)
{
	command_of(create_context() + 1, MLX5_CMD_OP_ALLOC_PD);
	check(execute());
}

static void kernel_destroys_a_process_s_object(void)
{
	command_of(create_context(), MLX5_CMD_OP_ALLOC_PD);
	check(execute_on(MLX5_CMD_OP_DEALLOC_PD, create()));
}

static void process_destroys_the_kernel_s_object(void)
{
	SET(dealloc_xrcd_in, command_of(create_context(), MLX5_CMD_OP_DEALLOC_XRCD), xrcd,
	    client.xrcd);
	check(execute());
}

static u32 create_dct(void)
{
	u8 *dctc = AT(create_dct_in, command(MLX5_CMD_OP_CREATE_DCT), dct_context_entry);

	SET(dctc, dctc, pd, client.pd);
	SET(dctc, dctc, cqn, client.cq);
	SET(dctc, dctc, srqn_xrqn, client.rmp);
	SET(dctc, dctc, port, 1);
	SET(dctc, dctc, mtu, 1);
	return create();
}

static void dct_goes_undrained(void)
{
	check(execute_on(MLX5_CMD_OP_DESTROY_DCT, create_dct()));
}

static void dct_goes_before_its_event(void)
{
	u32 dct = create_dct();

	check(!execute_on(MLX5_CMD_OP_DRAIN_DCT, dct));
	check(execute_on(MLX5_CMD_OP_DESTROY_DCT, dct));
}

const struct selftest context_cases[] = {
	CASE(dead_uid, RULE_CONTEXT),
	CASE(kernel_destroys_a_process_s_object, RULE_CONTEXT),
	CASE(process_destroys_the_kernel_s_object, RULE_BY_PROCESS),
	CASE(dct_goes_undrained, RULE_DCT_DRAINED),
	CASE(dct_goes_before_its_event, RULE_DCT_DRAINED),
	{}
};
