// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The state machine, against the InfiniBand specification's table and the card's opcodes. */
#include <qp/plan.c>

#include "fixture.h"

#define REFUSED (-EINVAL)
#define LAST_ATTRIBUTE 30

static const enum ib_qp_type types[] = {
	IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_GSI, IB_QPT_XRC_INI, IB_QPT_XRC_TGT,
	IB_QPT_RAW_PACKET,
};

/* Rows are the old state. Columns are RESET, INIT, RTR, RTS, SQD, SQE and ERR. */
static const int opcodes[][IB_QPS_ERR + 1] = {
	[IB_QPS_RESET] = { 0, 0x502, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED },
	[IB_QPS_INIT] = { 0x50a, 0x50e, 0x503, REFUSED, REFUSED, REFUSED, 0x507 },
	[IB_QPS_RTR] = { 0x50a, REFUSED, REFUSED, 0x504, REFUSED, REFUSED, 0x507 },
	[IB_QPS_RTS] = { 0x50a, REFUSED, REFUSED, 0x505, REFUSED, REFUSED, 0x507 },
	[IB_QPS_SQD] = { 0x50a, REFUSED, REFUSED, 0x50c, REFUSED, REFUSED, 0x507 },
	[IB_QPS_SQE] = { 0x50a, REFUSED, REFUSED, 0x506, REFUSED, REFUSED, 0x507 },
	[IB_QPS_ERR] = { 0x50a, REFUSED, REFUSED, REFUSED, REFUSED, REFUSED, 0x507 },
};

static bool is_datagram(enum ib_qp_type type)
{
	return type == IB_QPT_UD || type == IB_QPT_GSI;
}

static int if_requester(enum ib_qp_type type, int mask)
{
	return type == IB_QPT_RC || type == IB_QPT_XRC_INI ? mask : 0;
}

static int if_responder(enum ib_qp_type type, int mask)
{
	return type == IB_QPT_RC || type == IB_QPT_XRC_TGT ? mask : 0;
}

static int required(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to)
{
	if (type == IB_QPT_RAW_PACKET)
		return from == IB_QPS_RESET && to == IB_QPS_INIT ? IB_QP_PORT : 0;
	if (from == IB_QPS_RESET && to == IB_QPS_INIT)
		return IB_QP_PKEY_INDEX | (type == IB_QPT_GSI ? 0 : IB_QP_PORT) |
		       (is_datagram(type) ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (from == IB_QPS_INIT && to == IB_QPS_RTR && !is_datagram(type))
		return IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
		       if_responder(type, IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	if (from == IB_QPS_RTR && to == IB_QPS_RTS)
		return IB_QP_SQ_PSN | if_responder(type, IB_QP_TIMEOUT) |
		       if_requester(type, IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					  IB_QP_MAX_QP_RD_ATOMIC);
	return 0;
}

/* The card cannot change the Q_Key of QP1. */
static int optional(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to)
{
	int rights = type == IB_QPT_UD ? IB_QP_QKEY : type == IB_QPT_GSI ? 0 : IB_QP_ACCESS_FLAGS;
	int connected = is_datagram(type) ? 0 : ~0;

	if (type == IB_QPT_RAW_PACKET || from == IB_QPS_RESET)
		return 0;
	if (to == IB_QPS_INIT)
		return rights | IB_QP_PKEY_INDEX | (type == IB_QPT_GSI ? 0 : IB_QP_PORT);
	if (to == IB_QPS_RTR)
		return rights | IB_QP_PKEY_INDEX | (connected & IB_QP_ALT_PATH);
	if (to == IB_QPS_RTS && from == IB_QPS_SQE)
		return is_datagram(type) || type == IB_QPT_UC ? rights | IB_QP_CUR_STATE : 0;
	if (to == IB_QPS_RTS)
		return rights | IB_QP_CUR_STATE | if_responder(type, IB_QP_MIN_RNR_TIMER) |
		       (connected & (IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE));
	return 0;
}

static struct ib_qp_attr good_attr(enum ib_qp_state from, enum ib_qp_state to)
{
	return (struct ib_qp_attr){
		.qp_state = to,
		.cur_qp_state = from,
		.port_num = 1,
		.alt_port_num = 1,
		.path_mtu = IB_MTU_1024,
		.ah_attr = test_address,
		.alt_ah_attr = test_address,
		.qp_access_flags = IB_ACCESS_REMOTE_READ,
		.max_dest_rd_atomic = 4,
		.rate_limit = 100,
	};
}

static int try_move(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to, int mask,
		    struct mlxr_plan *plan)
{
	struct mlxr_qp_state qp = { type, from, IB_ACCESS_REMOTE_WRITE, 2 };
	struct ib_qp_attr attr = good_attr(from, to);
	struct mlxr_modify request = { &attr, IB_QP_STATE | mask };
	struct mlxr_refusal why;

	return mlxr_plan_modify(&test_caps, &qp, &request, plan, &why) ?: plan->opcode;
}

static void check_pair(struct kunit *test, enum ib_qp_type type, int from, int to)
{
	bool paced = type == IB_QPT_UD || type == IB_QPT_UC || type == IB_QPT_RAW_PACKET;
	int may = IB_QP_STATE | optional(type, from, to) | (paced ? IB_QP_RATE_LIMIT : 0);
	int must = required(type, from, to), opcode = opcodes[from][to], bit;
	struct mlxr_plan plan;

	KUNIT_EXPECT_EQ_MSG(test, try_move(type, from, to, must | may, &plan), opcode,
			    "type %d, from %d to %d", type, from, to);
	if (opcode != REFUSED)
		KUNIT_EXPECT_EQ(test, plan.next.state, to);
	/* Each attribute is added if it is missing, and taken away if it is there. */
	for (bit = 0; bit <= LAST_ATTRIBUTE; bit++)
		KUNIT_EXPECT_EQ_MSG(test, max(try_move(type, from, to, must ^ BIT(bit), &plan), -1),
				    may & BIT(bit) ? max(opcode, -1) : -1,
				    "type %d, from %d to %d, bit %d", type, from, to, bit);
}

static void every_state_and_attribute(struct kunit *test)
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
		{ IB_QPT_UC, IB_QPS_INIT, IB_QPS_RTR, IB_QP_ALT_PATH, 0x01 },
		{ IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE, 0x401 },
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

static int try_request(const struct mlxr_caps *caps, struct mlxr_qp_state qp,
		       struct mlxr_modify request, struct mlxr_refusal *why)
{
	struct mlxr_plan plan;

	return mlxr_plan_modify(caps, &qp, &request, &plan, why) ?: plan.opcode;
}

static int try_from_sqe(enum ib_qp_type type, enum ib_qp_state known)
{
	struct ib_qp_attr attr = good_attr(IB_QPS_SQE, IB_QPS_RTS);
	struct mlxr_refusal why;

	return try_request(&test_caps, (struct mlxr_qp_state){ type, known },
			   (struct mlxr_modify){ &attr, IB_QP_STATE | IB_QP_CUR_STATE }, &why);
}

/* The MAD layer restarts QP1 after a send error in this way. */
static void consumer_may_know_of_sqe(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, try_from_sqe(IB_QPT_GSI, IB_QPS_RTS), 0x506);
	KUNIT_EXPECT_EQ(test, try_from_sqe(IB_QPT_RC, IB_QPS_RTS), REFUSED);
	KUNIT_EXPECT_EQ(test, try_from_sqe(IB_QPT_UD, IB_QPS_INIT), REFUSED);
}

static void rearming_needs_an_alternate_path(struct kunit *test)
{
	struct mlxr_qp_state qp = { IB_QPT_RC, IB_QPS_RTS };
	struct ib_qp_attr attr = good_attr(IB_QPS_RTS, IB_QPS_RTS);
	struct mlxr_modify rearm = { &attr, IB_QP_PATH_MIG_STATE };
	struct mlxr_modify both = { &attr, IB_QP_PATH_MIG_STATE | IB_QP_ALT_PATH };
	struct mlxr_refusal why;

	attr.path_mig_state = IB_MIG_REARM;
	KUNIT_EXPECT_EQ(test, try_request(&test_caps, qp, rearm, &why), REFUSED);
	KUNIT_EXPECT_EQ(test, try_request(&test_caps, qp, both, &why), 0x505);
	KUNIT_EXPECT_EQ(test, try_request(&(struct mlxr_caps){}, qp, both, &why), -EOPNOTSUPP);
	qp.has_alternate = true;
	KUNIT_EXPECT_EQ(test, try_request(&test_caps, qp, rearm, &why), 0x505);
	attr.path_mig_state = IB_MIG_ARMED;
	KUNIT_EXPECT_EQ(test, try_request(&test_caps, qp, rearm, &why), REFUSED);
}

static void rates_are_checked_at_once(struct kunit *test)
{
	static const struct {
		u32 rate, burst_size, packet_size;
		const char *refused;
		u32 least, limit;
	} rows[] = {
		{ 0 },
		{ 10, 4096 },
		{ 1000 },
		{ 9, 0, 0, "rate_limit", 10, 1000 },
		{ 1001, 0, 0, "rate_limit", 10, 1000 },
		{ 0, 4096, 0, "max_burst_sz" },
		{ 10, 0, 512, "typical_pkt_sz" },
	}, *row;
	struct mlxr_qp_state qp = { IB_QPT_UD, IB_QPS_INIT };

	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct ib_qp_attr attr = { .rate_limit = row->rate };
		struct mlxr_modify request = { &attr, IB_QP_RATE_LIMIT, row->burst_size,
					       row->packet_size };
		struct mlxr_refusal why = { "" };

		KUNIT_EXPECT_EQ(test, try_request(&test_caps, qp, request, &why),
				row->refused ? REFUSED : 0);
		KUNIT_EXPECT_STREQ(test, why.what, row->refused ?: "");
		KUNIT_EXPECT_EQ(test, why.least, row->least);
		KUNIT_EXPECT_EQ(test, why.limit, row->limit);
	}
}

static void bond_port_is_set_twice_at_most(struct kunit *test)
{
	static const struct {
		enum ib_qp_type type;
		u8 path_port;
		bool late_tx_port;
		u8 at_rtr;
	} rows[] = {
		{ IB_QPT_RC, 1, true, 1 }, { IB_QPT_UC, 1, true, 1 },
		{ IB_QPT_XRC_TGT, 1, true, 1 }, { IB_QPT_RC, 0, true },
		{ IB_QPT_RC, 1, false }, { IB_QPT_UD, 1, true },
	}, *row;
	/* The second round shows that RESET keeps the QP's own port. */
	static const enum ib_qp_state way[] = {
		IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_RESET, IB_QPS_INIT
	};
	struct mlxr_caps caps = test_caps;

	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct mlxr_qp_state qp = { .type = row->type, .tx_port = 2 };
		const u8 ports[] = { 2, row->at_rtr, 0, 0, 2 };
		int i;

		caps.bond.late_tx_port = row->late_tx_port;
		for (i = 0; i < ARRAY_SIZE(way); i++) {
			struct ib_qp_attr attr = good_attr(qp.state, way[i]);
			struct mlxr_modify request = {
				&attr, IB_QP_STATE | required(qp.type, qp.state, way[i]),
				.path_port = row->path_port,
			};
			struct mlxr_refusal why;
			struct mlxr_plan plan;

			KUNIT_ASSERT_EQ(test, 0,
					mlxr_plan_modify(&caps, &qp, &request, &plan, &why));
			KUNIT_EXPECT_EQ(test, plan.tx_port, ports[i]);
			KUNIT_EXPECT_EQ(test, !!(plan.options & BIT(15)), i == 1 && row->at_rtr);
			qp = plan.next;
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_state_and_attribute),
	KUNIT_CASE(optional_fields),
	KUNIT_CASE(rights_last_until_reset),
	KUNIT_CASE(consumer_may_know_of_sqe),
	KUNIT_CASE(rearming_needs_an_alternate_path),
	KUNIT_CASE(rates_are_checked_at_once),
	KUNIT_CASE(bond_port_is_set_twice_at_most),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_plan", .test_cases = cases };
kunit_test_suite(suite);
