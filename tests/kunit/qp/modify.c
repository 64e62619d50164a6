// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Rates and states, on a fake card that can fail any command, against a simple reference. Every
 * action is tried, with every failure, from every situation that any sequence can reach.
 */
#define mlx5_cmd_exec fake_command
#define mlxr_cmd_quiesce fake_quiesce
#define mlxr_card_check fake_card_check
#define mlx5_rl_add_rate fake_add_rate
#define mlx5_rl_remove_rate fake_remove_rate
#include <qp/modify.c>
#include <user/abi.c>

#include "fixture.h"

#define RATES 3
#define NO_RATE (-1)
#define MOST_COMMANDS 3
#define MOST_SITUATIONS 256

/* Rates are numbered, and rate n is 100 * n kbit/s in entry n of the table. */
struct outcome {
	enum ib_qp_state state;
	int desired, applied;
};

struct situation {
	struct mlxr_qp_state driver;
	struct outcome expected;
	enum ib_qp_state card_state;
	int card_rate;
	int references[RATES];
};

static struct {
	struct kunit *test;
	struct situation now;
	/* The command that brings this to zero fails. */
	int countdown;
	int log_lines;
} rig;

static bool next_fails(void)
{
	return !--rig.countdown;
}

int fake_add_rate(struct mlx5_core_dev *dev, u16 *index, struct mlx5_rate_limit *rate)
{
	if (next_fails())
		return -ENOSPC;
	*index = rate->rate / 100;
	rig.now.references[*index]++;
	return 0;
}

void fake_remove_rate(struct mlx5_core_dev *dev, struct mlx5_rate_limit *rate)
{
	if (!rate->rate)
		return;
	KUNIT_EXPECT_NE(rig.test, rig.now.card_rate, rate->rate / 100);
	rig.now.references[rate->rate / 100]--;
}

static int card_move(enum ib_qp_state to, const u16 *rate_index)
{
	if (next_fails())
		return -EIO;
	rig.now.card_state = to;
	if (to == IB_QPS_RESET || to == IB_QPS_ERR)
		rig.now.card_rate = 0;
	if (rate_index) {
		KUNIT_EXPECT_TRUE(rig.test, !*rate_index || rig.now.references[*rate_index]);
		rig.now.card_rate = *rate_index;
	}
	return 0;
}

int fake_command(struct mlx5_core_dev *dev, void *in, int in_size, void *out, int out_size)
{
	u16 opcode = MLX5_GET(rts2rts_qp_in, in, opcode), index = be16_to_cpup(in + 0x18 + 0x76);
	bool paces = MLX5_GET(rts2rts_qp_in, in, opt_param_mask) & 0x400000;

	if (paces)
		KUNIT_EXPECT_TRUE(rig.test, opcode == 0x504 || opcode == 0x505);
	return card_move(opcode == 0x502 ? IB_QPS_INIT : opcode == 0x503 ? IB_QPS_RTR : IB_QPS_RTS,
			 paces ? &index : NULL);
}

int fake_quiesce(struct mlxr_dev *dev, u16 opcode, const struct mlxr_object *qp)
{
	return card_move(opcode == 0x507 ? IB_QPS_ERR : IB_QPS_RESET, NULL);
}

int mlxr_raw_qp_move(struct mlxr_qp *qp, enum ib_qp_state to, const u16 *rate_index)
{
	return card_move(to, rate_index);
}

int mlxr_log_refusal(struct mlxr_dev *dev, const char *verb, u32 qpn,
		     const struct mlxr_refusal *why, int err)
{
	rig.log_lines++;
	return err;
}

int mlxr_dct_move(struct mlxr_qp *qp, const struct mlxr_modify *request, struct mlxr_refusal *why)
{
	KUNIT_FAIL(rig.test, "a QP was taken for a DCT");
	return -EINVAL;
}

u8 mlxr_bond_port_of(const struct mlxr_dev *dev, const struct net_device *slave)
{
	return 0;
}

void fake_card_check(struct mlxr_dev *dev) {}
void mlxr_resource_die(struct mlxr_dev *dev, struct mlxr_resource *qp) {}
void mlxr_peer_give_up(struct mlxr_queue_pair *qp) {}
void mlxr_peer_note(struct mlxr_queue_pair *qp, const struct ib_qp_attr *attr, int mask) {}
void mlxr_qp_purge_cqs(struct mlxr_qp *qp) {}
void mlxr_queues_set_state(struct mlxr_queue_pair *qp, enum ib_qp_state state) {}

enum kind { STAY, FORWARD, TO_ERR, TO_RESET, SEND_FAILS, CARD_FAILS, ACTIONS };

static enum ib_qp_state target_of(enum kind action, enum ib_qp_state from)
{
	if (action == STAY)
		return from;
	if (action == FORWARD)
		return from == IB_QPS_ERR ? IB_QPS_RESET : min(from + 1, (u32)IB_QPS_RTS);
	return action == TO_RESET ? IB_QPS_RESET : IB_QPS_ERR;
}

/* Returns whether the call succeeds. Command number `failing` fails, if there are that many. */
static bool reference(struct outcome *qp, enum kind action, int rate, int failing)
{
	enum ib_qp_state to = target_of(action, qp->state);
	int desired = rate == NO_RATE ? qp->desired : rate;
	bool changes = to == IB_QPS_RTS && desired != qp->applied;
	bool moves = action == STAY ? to == IB_QPS_RTS : qp->state != IB_QPS_RESET || to;
	int needed = moves + (changes && desired);

	if (failing <= needed)
		return false;
	if (changes && !(qp->state == IB_QPS_SQE && failing == needed + 1))
		qp->applied = desired;
	qp->desired = desired;
	qp->state = to;
	if (action != STAY && (to == IB_QPS_ERR || to == IB_QPS_RESET))
		*qp = (struct outcome){ to };
	return true;
}

static bool is_raw(const struct mlxr_qp *qp)
{
	return qp->kind == MLXR_QP_RAW;
}

static void modify(struct mlxr_qp *qp, enum kind action, int rate, int failing)
{
	struct outcome *expected = &rig.now.expected;
	struct ib_qp_attr attr = {
		.qp_state = target_of(action, expected->state),
		.port_num = 1,
		.rate_limit = 100 * rate,
	};
	int mask = (action == STAY ? 0 : IB_QP_STATE) | (rate == NO_RATE ? 0 : IB_QP_RATE_LIMIT);

	if (action == FORWARD && attr.qp_state == IB_QPS_INIT)
		mask |= IB_QP_PORT | (is_raw(qp) ? 0 : IB_QP_PKEY_INDEX | IB_QP_QKEY);
	if (expected->state == IB_QPS_RTR && attr.qp_state == IB_QPS_RTS && !is_raw(qp))
		mask |= IB_QP_SQ_PSN;
	rig.countdown = failing;
	rig.log_lines = 0;
	KUNIT_EXPECT_EQ(rig.test, !mlxr_modify_qp(&qp->queues.ibqp, &attr, mask, NULL),
			reference(expected, action, rate, failing));
	KUNIT_EXPECT_EQ(rig.test, rig.log_lines, rig.countdown <= 0);
}

static void fail_by_itself(struct mlxr_qp *qp, enum ib_qp_state state)
{
	rig.countdown = -1;
	card_move(state, NULL);
	mlxr_qp_note_failure(qp, state);
	rig.now.expected.state = state;
	if (state == IB_QPS_ERR)
		rig.now.expected = (struct outcome){ state };
}

static void check_situation(struct kunit *test, const struct situation *now)
{
	int rate;

	KUNIT_EXPECT_EQ(test, now->driver.state, now->expected.state);
	KUNIT_EXPECT_EQ(test, now->card_state, now->expected.state);
	KUNIT_EXPECT_EQ(test, now->driver.desired.rate, 100 * now->expected.desired);
	KUNIT_EXPECT_EQ(test, now->driver.applied.rate, 100 * now->expected.applied);
	KUNIT_EXPECT_EQ(test, now->card_rate, now->expected.applied);
	for (rate = 1; rate < RATES; rate++)
		KUNIT_ASSERT_EQ(test, now->references[rate], rate == now->expected.applied);
}

static void try_from(struct mlxr_qp *qp, const struct situation *start, enum kind action,
		     int rate, int failing)
{
	enum ib_qp_state state = start->expected.state;

	rig.now = *start;
	qp->state = start->driver;
	if (action == SEND_FAILS && state == IB_QPS_RTS && !is_raw(qp))
		fail_by_itself(qp, IB_QPS_SQE);
	else if (action == CARD_FAILS && state == IB_QPS_RTS)
		fail_by_itself(qp, IB_QPS_ERR);
	else if (action < SEND_FAILS && !(action == STAY && rate == NO_RATE) &&
		 !(action == TO_ERR && state == IB_QPS_RESET))
		modify(qp, action, rate, failing);
	rig.now.driver = qp->state;
	check_situation(rig.test, &rig.now);
}

/* check_situation() has shown that everything else follows from the expected outcome. */
static int add_if_new(struct situation *known, int count)
{
	int i;

	for (i = 0; i < count; i++)
		if (!memcmp(&known[i].expected, &rig.now.expected, sizeof(struct outcome)))
			return count;
	known[count] = rig.now;
	return count + 1;
}

static int explore(struct kunit *test, enum ib_qp_type type)
{
	struct situation *known = kunit_kcalloc(test, MOST_SITUATIONS, sizeof(*known), GFP_KERNEL);
	struct mlxr_dev *dev = kunit_kzalloc(test, sizeof(*dev), GFP_KERNEL);
	struct mlxr_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	int count = 1, i, action, rate, failing;

	KUNIT_ASSERT_TRUE(test, known && dev && qp);
	rig.test = test;
	dev->caps = test_caps;
	mutex_init(&qp->mutex);
	qp->queues.ibqp.device = &dev->ibdev;
	qp->kind = type == IB_QPT_RAW_PACKET ? MLXR_QP_RAW : MLXR_QP_USER;
	qp->object.memory = &qp->memory;
	known[0].driver = (struct mlxr_qp_state){ .type = type, .sends = true };

	for (i = 0; i < count; i++)
		for (action = 0; action < ACTIONS; action++)
			for (rate = NO_RATE; rate < RATES; rate++)
				for (failing = 1; failing <= MOST_COMMANDS + 1; failing++) {
					try_from(qp, &known[i], action, rate, failing);
					count = add_if_new(known, count);
				}
	return count;
}

/* Any rate is desired in RESET, INIT, RTR and ERR, and any pair occurs in RTS and SQE. */
static void every_sequence_on_ud(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, explore(test, IB_QPT_UD), 4 * RATES + 2 * RATES * RATES);
}

/* Without SQE, no rate stays pending. */
static void every_sequence_on_raw_packet(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, explore(test, IB_QPT_RAW_PACKET), 5 * RATES);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_sequence_on_ud),
	KUNIT_CASE(every_sequence_on_raw_packet),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_modify", .test_cases = cases };
kunit_test_suite(suite);
