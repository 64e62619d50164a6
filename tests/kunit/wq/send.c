// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The builder's lanes, fences, refusals and bookkeeping. */
#include <linux/prandom.h>
#include <wq/send.c>

#include "fixture.h"

static struct ib_sge plain[] = { { 1, 8, 3 }, { 4, 5, 6 }, { 7, 8, 9 } };

static void lanes_agree(struct kunit *test)
{
	struct ib_sge text = { (uintptr_t)"the bytes of inline data", 8, 3 };
	struct test_sq *fast = sq_default(test, IB_QPT_RC), *general = sq_default(test, IB_QPT_RC);
	struct ib_rdma_wr wr = { { .wr_id = 77, .sg_list = plain, .ex.invalidate_rkey = 5 }, 6, 7 };
	struct ib_wc fast_wc = {}, general_wc = {};
	int compared = 0, i;

	for (i = 0; i < 16 * 32 * 4; i++) {
		u16 counter = fast->sq.head;

		wr.wr.opcode = i % 16;
		wr.wr.send_flags = i / 16 % 32;
		wr.wr.num_sge = i / 16 / 32;
		wr.wr.sg_list = wr.wr.send_flags & IB_SEND_INLINE ? &text : plain;
		text.length = 1 + i % 23;
		sq_seek(fast, counter);
		fast->sq.next_flags = compared % 5 ? fast->sq.plain_flags : fast->sq.fenced_flags;
		general->sq.next_flags = fast->sq.next_flags;
		if (!mlxr_sq_build_short(&fast->sq, &wr.wr))
			continue;
		compared++;
		KUNIT_ASSERT_EQ(test, 0,
				build_transfer(&general->sq, &mlxr_operations[i % 16], &wr.wr));
		KUNIT_ASSERT_MEMEQ(test, fast->sq.last, general->sq.last, 64);

		mlxr_sq_retire(&fast->sq, counter, &fast_wc);
		mlxr_sq_retire(&general->sq, counter, &general_wc);
		KUNIT_ASSERT_MEMEQ(test, &fast_wc, &general_wc, sizeof(fast_wc));
	}
	/* With each set of flags: four opcodes of one or two SGEs, and two of one inline SGE. */
	KUNIT_EXPECT_EQ(test, compared, 16 * (4 * 2 + 2));
}

/*
 * Posts a script and returns each WQE's fence mode as a digit. R is a registration, I an
 * invalidation, s a send and x a refused request. F gives the next one the fence flag, and a
 * space ends a chain.
 */
static const char *fences(struct kunit *test, u8 umr_fence, const char *script)
{
	struct mlxr_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct ib_reg_wr *wrs = kunit_kcalloc(test, strlen(script), sizeof(*wrs), GFP_KERNEL);
	char *modes = kunit_kzalloc(test, strlen(script) + 1, GFP_KERNEL), *mode = modes;
	struct ib_reg_wr *first = wrs, *wr = wrs;
	struct mlxr_wq_caps caps = test_caps.wq;
	struct test_sq *queue;
	u32 block;

	caps.umr_fence = umr_fence;
	queue = sq_new(test, &caps, IB_QPT_RC, (struct ib_qp_cap){ 16 }, 0);
	region->list = region;
	for (; *script; script++) {
		if (*script == 'F') {
			wr->wr.send_flags = IB_SEND_FENCE;
			continue;
		}
		wr->mr = &region->ibmr;
		wr->wr.sg_list = plain;
		wr->wr.num_sge = *script == 'x' ? 99 : 1;
		wr->wr.opcode = *script == 'R' ? IB_WR_REG_MR :
				*script == 'I' ? IB_WR_LOCAL_INV : IB_WR_SEND;
		if (script[1] && script[1] != ' ') {
			wr->wr.next = &wr[1].wr;
			wr++;
			continue;
		}
		sq_post(queue, &first->wr);
		first = ++wr;
		script += !!script[1];
	}
	for (block = 0; block < queue->sq.head; block += DIV_ROUND_UP(*sq_byte(queue, block, 7), 4))
		*mode++ = '0' + (*sq_byte(queue, block, 11) >> 5);
	return modes;
}

static void fence_modes(struct kunit *test)
{
	u8 none = 0 << 5, small = 1 << 5, strong = 3 << 5;

	KUNIT_EXPECT_STREQ(test, fences(test, small, "sFs s"), "020");
	KUNIT_EXPECT_STREQ(test, fences(test, small, "sRss ss s"), "0111100");
	KUNIT_EXPECT_STREQ(test, fences(test, small, "R Fs s"), "140");
	KUNIT_EXPECT_STREQ(test, fences(test, small, "FRFs"), "44");
	KUNIT_EXPECT_STREQ(test, fences(test, small, "Iss I s"), "01001");
	KUNIT_EXPECT_STREQ(test, fences(test, strong, "RFRs"), "331");
	KUNIT_EXPECT_STREQ(test, fences(test, none, "Rs s s FR"), "01102");
	/* A refused request neither pays the fence nor cancels it. */
	KUNIT_EXPECT_STREQ(test, fences(test, small, "Rx x ss"), "110");
}

static void expect_refusal(struct kunit *test, struct test_sq *queue, const struct ib_send_wr *wr,
			   int err, s64 value, u64 limit)
{
	struct mlxr_sq before = queue->sq;

	KUNIT_EXPECT_EQ(test, sq_post(queue, wr), err);
	KUNIT_EXPECT_NOT_NULL(test, queue->sq.refusal.what);
	KUNIT_EXPECT_EQ(test, queue->sq.refusal.value, value);
	KUNIT_EXPECT_EQ(test, queue->sq.refusal.limit, limit);
	KUNIT_EXPECT_MEMEQ(test, &queue->sq, &before, offsetof(struct mlxr_sq, refusal));
	KUNIT_EXPECT_TRUE(test, pages_untouched(&queue->pages));
}

static void bad_data_is_refused(struct kunit *test)
{
	struct test_sq *queue = sq_default(test, IB_QPT_RC);
	struct ib_sge sges[] = { { 0, 8 }, { 0, 0x80000000 } };
	struct ib_atomic_wr wr = { .wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 11 } };

	expect_refusal(test, queue, &wr.wr, -EINVAL, 11, 10);
	wr.wr.num_sge = -1;
	expect_refusal(test, queue, &wr.wr, -EINVAL, -1, 10);
	wr.wr.num_sge = 2;
	expect_refusal(test, queue, &wr.wr, -EINVAL, 0x80000000, 0x7fffffff);

	wr.wr.send_flags = IB_SEND_INLINE;
	sges[1].length = 149;
	expect_refusal(test, queue, &wr.wr, -ENOMEM, 157, 156);
	/* The sum of the lengths does not wrap. */
	sges[1].length = U32_MAX;
	expect_refusal(test, queue, &wr.wr, -ENOMEM, 0x100000007, 156);
	wr.wr.opcode = IB_WR_RDMA_READ;
	expect_refusal(test, queue, &wr.wr, -EINVAL, IB_WR_RDMA_READ, 0);

	wr.wr.send_flags = 0;
	wr.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	sges[1].length = 8;
	expect_refusal(test, queue, &wr.wr, -EINVAL, 16, 8);
}

static void foreign_opcodes_are_refused(struct kunit *test)
{
	static const int nowhere[] = {
		IB_WR_BIND_MW, IB_WR_LSO, IB_WR_RDMA_READ_WITH_INV, 31, 64, IB_WR_RESERVED1, -1,
	};
	struct test_sq *rc = sq_default(test, IB_QPT_RC), *uc = sq_default(test, IB_QPT_UC);
	struct test_sq *ud = sq_default(test, IB_QPT_UD);
	struct ib_ud_wr wr = { .wr = { .sg_list = plain, .num_sge = 1 }, .remote_qpn = 9 };
	struct mlxr_wq_caps no_atomics = test_caps.wq;
	int i;

	for (i = 0; i < ARRAY_SIZE(nowhere); i++) {
		wr.wr.opcode = nowhere[i];
		expect_refusal(test, rc, &wr.wr, -EINVAL, wr.wr.opcode, IB_QPT_RC);
	}
	wr.wr.opcode = IB_WR_RDMA_READ;
	expect_refusal(test, uc, &wr.wr, -EINVAL, IB_WR_RDMA_READ, IB_QPT_UC);
	wr.wr.opcode = IB_WR_SEND_WITH_INV;
	expect_refusal(test, ud, &wr.wr, -EINVAL, IB_WR_SEND_WITH_INV, IB_QPT_UD);
	wr.wr.opcode = IB_WR_SEND;
	expect_refusal(test, ud, &wr.wr, -EINVAL, 9, 0);

	no_atomics.atomics = false;
	wr.wr.opcode = IB_WR_ATOMIC_CMP_AND_SWP;
	expect_refusal(test, sq_new(test, &no_atomics, IB_QPT_RC, (struct ib_qp_cap){ 1 }, 0),
		       &wr.wr, -EOPNOTSUPP, IB_WR_ATOMIC_CMP_AND_SWP, 0);
}

static void early_states_are_refused(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = plain, .num_sge = 1 };
	struct test_sq *queue = sq_default(test, IB_QPT_RC);
	enum ib_qp_state state;

	for (state = IB_QPS_RESET; state <= IB_QPS_ERR; state++) {
		mlxr_sq_set_state(&queue->sq, state);
		if (state < IB_QPS_RTS)
			expect_refusal(test, queue, &wr, -EINVAL, state, IB_QPS_RTS);
		else
			KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), 0);
	}
}

static void a_completion_retires_those_before_it(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = plain, .num_sge = 1 };
	struct test_sq *queue = sq_default(test, IB_QPT_RC);
	struct ib_wc wc;
	int i;

	/* Both counters wrap on the way. */
	queue->sq.posted = U32_MAX - 1;
	sq_seek(queue, 0xfffe);
	for (wr.wr_id = 0; wr.wr_id < queue->sq.max_wr; wr.wr_id++)
		KUNIT_ASSERT_EQ(test, sq_post(queue, &wr), 0);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), -ENOMEM);
	KUNIT_EXPECT_NULL(test, queue->sq.refusal.what);

	mlxr_sq_retire(&queue->sq, 2, &wc);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 4);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_SEND);
	for (i = 0; i < 5; i++)
		KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), 0);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), -ENOMEM);
}

struct ledger {
	/* Each request's first block, by its number. */
	u16 blocks[64];
	u64 posted, completed;
};

static void post_at_random(struct kunit *test, struct test_sq *queue, struct ledger *ledger,
			   struct ib_mr *mr, u32 dice)
{
	static const u8 opcodes[] = { IB_WR_SEND, IB_WR_RDMA_READ, IB_WR_LOCAL_INV, IB_WR_REG_MR };
	struct ib_reg_wr wr = { { .wr_id = ledger->posted, .sg_list = plain, .num_sge = dice % 4,
				  .opcode = opcodes[dice / 4 % 4] }, mr };
	bool is_full = ledger->posted - ledger->completed == queue->sq.max_wr;
	u16 head = queue->sq.head;

	KUNIT_ASSERT_EQ(test, sq_post(queue, &wr.wr), is_full ? -ENOMEM : 0);
	if (!is_full)
		ledger->blocks[ledger->posted++ % 64] = head;
	KUNIT_ASSERT_LE(test, (u16)(queue->sq.head - queue->sq.tail), queue->blocks);
}

/* Posts and completions cross both counters' wraps, and then software flushes what is left. */
static void flush_follows_any_history(struct kunit *test)
{
	struct mlxr_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct test_sq *queue = sq_default(test, IB_QPT_RC);
	struct rnd_state random;
	struct ib_wc wc;
	int run, step;

	region->list = kunit_kzalloc(test, MLXR_LIST_UNIT, GFP_KERNEL);
	region->list_bytes = MLXR_LIST_UNIT;
	prandom_seed_state(&random, 1);
	for (run = 0; run < 1000; run++) {
		struct ledger ledger = {};

		queue->sq.posted = -(prandom_u32_state(&random) % 64);
		sq_seek(queue, -(prandom_u32_state(&random) % 128));
		for (step = 0; step < 100; step++) {
			u32 dice = prandom_u32_state(&random);
			u32 open = ledger.posted - ledger.completed;

			if (dice % 8 || !open) {
				post_at_random(test, queue, &ledger, &region->ibmr, dice / 8);
				continue;
			}
			ledger.completed += dice / 8 % open;
			mlxr_sq_retire(&queue->sq, ledger.blocks[ledger.completed % 64], &wc);
			KUNIT_ASSERT_EQ(test, wc.wr_id, ledger.completed++);
		}
		while (mlxr_sq_flush_one(&queue->sq, &wc))
			KUNIT_ASSERT_EQ(test, wc.wr_id, ledger.completed++);
		KUNIT_ASSERT_EQ(test, ledger.completed, ledger.posted);
	}
}

static void dead_queue_takes_only_markers(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = plain, .num_sge = 1 };
	struct ib_rdma_wr marker = { { .wr_id = 9, .opcode = IB_WR_RDMA_WRITE } };
	struct test_sq *queue = sq_default(test, IB_QPT_RC);
	struct ib_wc wc;

	mlxr_sq_die(&queue->sq);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), -EIO);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &marker.wr), -EIO);
	mlxr_sq_set_state(&queue->sq, IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &wr), -EIO);
	KUNIT_EXPECT_EQ(test, sq_post(queue, &marker.wr), MLXR_MARKER_TAKEN);
	KUNIT_ASSERT_TRUE(test, mlxr_sq_flush_one(&queue->sq, &wc));
	KUNIT_EXPECT_EQ(test, wc.wr_id, 9);
	KUNIT_EXPECT_FALSE(test, mlxr_sq_flush_one(&queue->sq, &wc));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(lanes_agree),
	KUNIT_CASE(fence_modes),
	KUNIT_CASE(bad_data_is_refused),
	KUNIT_CASE(foreign_opcodes_are_refused),
	KUNIT_CASE(early_states_are_refused),
	KUNIT_CASE(a_completion_retires_those_before_it),
	KUNIT_CASE_SLOW(flush_follows_any_history),
	KUNIT_CASE(dead_queue_takes_only_markers),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_send", .test_cases = cases };
kunit_test_suite(suite);
