// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <wq/receive.c>

#include "fixture.h"

#define SEGMENT "00000008 a1a2a3a4 b1b2b3b4b5b6b7b8"
#define TERMINATOR "00000000 00000100 0000000000000000"

static struct ib_sge sges[] = {
	{ 0xb1b2b3b4b5b6b7b8, 8, 0xa1a2a3a4 }, { 0xb1b2b3b4b5b6b7b8, 8, 0xa1a2a3a4 }, { 1, 0, 1 },
	{ 1, 0x80000000, 1 },
};

/* Four entries of two segments. */
static struct pages make_queue(struct kunit *test, struct mlxr_rq *rq, u32 max_sge)
{
	struct mlxr_wq_size size = { .max_wr = 4, .max_sge = max_sge };
	struct pages pages = pages_new(test, 128);

	*rq = (struct mlxr_rq){};
	rq->wr_ids = kunit_kcalloc(test, 4, sizeof(*rq->wr_ids), GFP_KERNEL);
	mlxr_ring_init(&rq->ring, pages.frags, 0, 4, 5);
	mlxr_rq_init(rq, &test_caps.wq, &size);
	mlxr_rq_set_state(rq, IB_QPS_INIT);
	return pages;
}

static int post(struct mlxr_rq *rq, u64 wr_id, int first_sge, int count)
{
	struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = sges + first_sge, .num_sge = count };

	return mlxr_rq_build_short(rq, &wr) ? 0 : mlxr_rq_build(rq, &wr);
}

static void lists_are_terminated(struct kunit *test)
{
	struct mlxr_rq rq;
	struct pages pages = make_queue(test, &rq, 2);

	KUNIT_EXPECT_EQ(test, post(&rq, 10, 0, 2), 0);
	KUNIT_EXPECT_EQ(test, post(&rq, 11, 1, 2), 0);
	KUNIT_EXPECT_EQ(test, post(&rq, 12, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, post(&rq, 13, 0, 1), 0);
	KUNIT_EXPECT_EQ(test, post(&rq, 14, 0, 1), -ENOMEM);
	expect_hex(test, pages_at(&pages, 0), SEGMENT SEGMENT SEGMENT TERMINATOR TERMINATOR "5c");

	KUNIT_EXPECT_EQ(test, mlxr_rq_retire(&rq), 10);
	KUNIT_EXPECT_EQ(test, post(&rq, 14, 0, 1), 0);
	expect_hex(test, pages_at(&pages, 0), SEGMENT TERMINATOR);
	KUNIT_EXPECT_EQ(test, mlxr_rq_retire(&rq), 11);
}

static void bad_lists_are_refused(struct kunit *test)
{
	struct mlxr_rq rq;
	struct pages pages = make_queue(test, &rq, 2);

	KUNIT_EXPECT_EQ(test, post(&rq, 0, 0, 3), -EINVAL);
	KUNIT_EXPECT_EQ(test, rq.refusal.limit, 2);
	KUNIT_EXPECT_EQ(test, post(&rq, 0, 2, 2), -EINVAL);
	KUNIT_EXPECT_EQ(test, rq.refusal.value, 0x80000000);
	KUNIT_EXPECT_EQ(test, rq.posted, 0);
	KUNIT_EXPECT_TRUE(test, pages_untouched(&pages));
}

static int post_shared(struct mlxr_rq *rq, u64 wr_id)
{
	struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = sges, .num_sge = 1 };

	return wr_id % 2 && mlxr_srq_build_short(rq, &wr) ? 0 : mlxr_srq_build(rq, &wr);
}

static void shared_entries_are_linked(struct kunit *test)
{
	struct mlxr_rq rq;
	struct pages pages = make_queue(test, &rq, 1);
	int i;

	mlxr_srq_link(&rq);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, post_shared(&rq, 10 + i), 0);
	KUNIT_EXPECT_EQ(test, post_shared(&rq, 13), -ENOMEM);
	expect_hex(test, pages_at(&pages, 64), "5c5c0003 5c5c5c5c 5c5c5c5c 5c5c5c5c" SEGMENT);

	/* The spare entry is filled next, and leads to the entries in the order of their return. */
	KUNIT_EXPECT_EQ(test, mlxr_srq_retire(&rq, 2), 12);
	KUNIT_EXPECT_EQ(test, mlxr_srq_retire(&rq, 0), 10);
	KUNIT_EXPECT_EQ(test, post_shared(&rq, 13), 0);
	KUNIT_EXPECT_EQ(test, post_shared(&rq, 14), 0);
	expect_hex(test, pages_at(&pages, 96), "5c5c0002");
	expect_hex(test, pages_at(&pages, 64), "5c5c0000");
	KUNIT_EXPECT_EQ(test, mlxr_srq_retire(&rq, 2), 14);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(lists_are_terminated),
	KUNIT_CASE(bad_lists_are_refused),
	KUNIT_CASE(shared_entries_are_linked),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_receive", .test_cases = cases };
kunit_test_suite(suite);
