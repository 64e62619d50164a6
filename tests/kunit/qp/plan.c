// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The state machine, against the InfiniBand specification's table and the card's opcodes. */
#include <qp/plan.c>

#include "fixture.h"

#define REFUSED (-EINVAL)

static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_GSI };

/* Rows are the old state. Columns are RESET, INIT, RTR, RTS, SQD, SQE and ERR. */
static const int opcodes[][IB_QPS_ERR + 1] = {
	[IB_QPS_RESET] = { 0, 0x502, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED },
	[IB_QPS_INIT] = { 0x50a, 0x50e, 0x503, REFUSED, REFUSED, REFUSED, 0x507 },
	[IB_QPS_RTR] = { 0x50a, REFUSED, REFUSED, 0x504, REFUSED, REFUSED, 0x507 },
	[IB_QPS_RTS] = { 0x50a, REFUSED, REFUSED, 0x505, REFUSED, REFUSED, 0x507 },
	[IB_QPS_SQD] = { 0x50a, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED, 0x507 },
	[IB_QPS_SQE] = { 0x50a, REFUSED, REFUSED, 0x506, REFUSED, REFUSED, 0x507 },
	[IB_QPS_ERR] = { 0x50a, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED, 0x507 },
};

static int required(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to)
{
	bool connected = type == IB_QPT_RC || type == IB_QPT_UC;
	int reliable = type == IB_QPT_RC ? ~0 : 0;

	if (from == IB_QPS_RESET && to == IB_QPS_INIT)
		return IB_QP_PKEY_INDEX | (type == IB_QPT_GSI ? 0 : IB_QP_PORT) |
		       (connected ? IB_QP_ACCESS_FLAGS : IB_QP_QKEY);
	if (from == IB_QPS_INIT && to == IB_QPS_RTR && connected)
		return IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
		       (reliable & (IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER));
	if (from == IB_QPS_RTR && to == IB_QPS_RTS)
		return IB_QP_SQ_PSN | (reliable & (IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
						   IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC));
	return 0;
}

static int try_move(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to, int mask,
		    struct mlxr_plan *plan)
{
	struct mlxr_qp_state qp = { type, from, IB_ACCESS_REMOTE_WRITE, 2 };
	struct ib_qp_attr attr = {
		.qp_state = to,
		.cur_qp_state = IB_QPS_SQE,
		.port_num = 1,
		.path_mtu = IB_MTU_1024,
		.ah_attr = test_address,
		.qp_access_flags = IB_ACCESS_REMOTE_READ,
		.max_dest_rd_atomic = 4,
	};
	struct mlxr_refusal why;

	return mlxr_plan_modify(&test_caps, &qp, &attr, IB_QP_STATE | mask, plan, &why) ?:
	       plan->opcode;
}

static void check_pair(struct kunit *test, enum ib_qp_type type, int from, int to)
{
	int mask = required(type, from, to), bit;
	struct mlxr_plan plan;

	KUNIT_EXPECT_EQ_MSG(test, try_move(type, from, to, mask, &plan), opcodes[from][to],
			    "type %d, from %d to %d", type, from, to);
	if (opcodes[from][to] != REFUSED)
		KUNIT_EXPECT_EQ(test, plan.next.state, to);
	for (bit = 0; bit < 21; bit++)
		if (mask & BIT(bit))
			KUNIT_EXPECT_EQ(test, try_move(type, from, to, mask & ~BIT(bit), &plan),
					REFUSED);
	KUNIT_EXPECT_LT(test, try_move(type, from, to, mask | IB_QP_CAP, &plan), 0);
}

static void every_pair_of_states(struct kunit *test)
{
	struct mlxr_plan plan;
	int type, from, to;

	for (type = 0; type < ARRAY_SIZE(types); type++)
		for (from = IB_QPS_RESET; from <= IB_QPS_ERR; from++)
			for (to = IB_QPS_RESET; to <= IB_QPS_ERR; to++)
				check_pair(test, types[type], from, to);
	KUNIT_EXPECT_EQ(test, try_move(IB_QPT_RC, IB_QPS_RTS, 200, 0, &plan), REFUSED);
}

static void optional_fields(struct kunit *test)
{
	static const struct {
		enum ib_qp_type type;
		enum ib_qp_state from, to;
		int extra;
		u32 options;
	} rows[] = {
		{ IB_QPT_RC, IB_QPS_RESET, IB_QPS_INIT, 0, 0 },
		{ IB_QPT_RC, IB_QPS_INIT, IB_QPS_INIT, IB_QP_PORT | IB_QP_PKEY_INDEX, 0x10010 },
		{ IB_QPT_RC, IB_QPS_INIT, IB_QPS_RTR, 0, 0x0e },
		{ IB_QPT_UC, IB_QPS_INIT, IB_QPS_RTR, IB_QP_ACCESS_FLAGS, 0x08 },
		{ IB_QPT_RC, IB_QPS_RTR, IB_QPS_RTS, IB_QP_MIN_RNR_TIMER, 0x40 },
		{ IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_ACCESS_FLAGS, 0x0e },
		{ IB_QPT_UD, IB_QPS_SQE, IB_QPS_RTS, IB_QP_QKEY, 0x20 },
		{ IB_QPT_GSI, IB_QPS_INIT, IB_QPS_RTR, IB_QP_PKEY_INDEX, 0 },
	};
	struct mlxr_plan plan;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		int mask = required(rows[i].type, rows[i].from, rows[i].to) | rows[i].extra;

		KUNIT_ASSERT_GT(test, try_move(rows[i].type, rows[i].from, rows[i].to, mask, &plan),
				0);
		KUNIT_EXPECT_EQ_MSG(test, plan.options, rows[i].options, "row %d", i);
	}
}

static void rights_last_until_reset(struct kunit *test)
{
	struct mlxr_plan plan;

	try_move(IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_ACCESS_FLAGS, &plan);
	KUNIT_EXPECT_EQ(test, plan.next.access, IB_ACCESS_REMOTE_READ);
	KUNIT_EXPECT_EQ(test, plan.next.reads_in, 2);
	try_move(IB_QPT_RC, IB_QPS_INIT, IB_QPS_RTR, required(IB_QPT_RC, IB_QPS_INIT, IB_QPS_RTR),
		 &plan);
	KUNIT_EXPECT_EQ(test, plan.next.access, IB_ACCESS_REMOTE_WRITE);
	KUNIT_EXPECT_EQ(test, plan.next.reads_in, 4);
	try_move(IB_QPT_RC, IB_QPS_RTS, IB_QPS_RESET, 0, &plan);
	KUNIT_EXPECT_EQ(test, plan.next.access | plan.next.reads_in, 0);
}

/* The MAD layer restarts QP1 after a send error in this way. */
static void consumer_may_know_of_sqe(struct kunit *test)
{
	struct mlxr_plan plan;

	KUNIT_EXPECT_EQ(test, try_move(IB_QPT_GSI, IB_QPS_RTS, IB_QPS_RTS, IB_QP_CUR_STATE, &plan),
			0x506);
	KUNIT_EXPECT_EQ(test, try_move(IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_CUR_STATE, &plan),
			REFUSED);
	KUNIT_EXPECT_EQ(test, try_move(IB_QPT_UD, IB_QPS_INIT, IB_QPS_RTS, IB_QP_CUR_STATE, &plan),
			REFUSED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_pair_of_states),
	KUNIT_CASE(optional_fields),
	KUNIT_CASE(rights_last_until_reset),
	KUNIT_CASE(consumer_may_know_of_sqe),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_plan", .test_cases = cases };
kunit_test_suite(suite);
