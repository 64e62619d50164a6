// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <wq/size.c>

#include "fixture.h"

static u32 blocks_of(struct test_sq *queue, const struct ib_send_wr *wr)
{
	mlxr_sq_set_state(&queue->sq, IB_QPS_RESET);
	mlxr_sq_set_state(&queue->sq, IB_QPS_RTS);
	return sq_post(queue, wr) ? U16_MAX : queue->sq.head;
}

/* The largest WQE of each kind that a queue accepts, in blocks. */
static u32 largest_wqe(struct test_sq *queue, struct mlxr_region *region, struct mlx5_ib_ah *ah,
		       struct ib_sge *sges)
{
	bool connected = queue->sq.type == IB_QPT_RC;
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = &region->ibmr };
	struct ib_sge text = { (uintptr_t)page_address(ZERO_PAGE(0)), queue->sq.max_inline };
	struct ib_ud_wr wr = { .ah = &ah->ibah };
	u32 blocks = connected ? blocks_of(queue, &reg.wr) : 0;

	wr.wr.opcode = connected ? IB_WR_RDMA_WRITE : IB_WR_SEND;
	wr.wr.sg_list = sges;
	wr.wr.num_sge = queue->sq.max_sge;
	blocks = max(blocks, blocks_of(queue, &wr.wr));

	/* It starts in the last block, so that it passes through the bounce buffer. */
	wr.wr.send_flags = IB_SEND_INLINE;
	wr.wr.sg_list = &text;
	wr.wr.num_sge = 1;
	blocks = max(blocks, blocks_of(queue, &wr.wr));
	sq_seek(queue, queue->blocks - 1);
	return sq_post(queue, &wr.wr) ? U16_MAX : blocks;
}

static void granted_requests_fit(struct kunit *test)
{
	struct mlxr_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct ib_sge *sges = kunit_kmalloc_array(test, 30, sizeof(*sges), GFP_KERNEL);
	struct mlx5_ib_ah *ah = kunit_kzalloc(test, sizeof(*ah), GFP_KERNEL);
	int i;

	memset(sges, 1, 30 * sizeof(*sges));
	region->list = sges;
	region->list_bytes = 64;
	for (i = 0; i < 2 * 31 * 4; i++) {
		enum ib_qp_type type = i % 2 ? IB_QPT_RC : IB_QPT_UD;
		struct ib_qp_cap wish = {
			.max_send_wr = 1 + i % 11,
			.max_send_sge = i / 2 % 31,
			.max_inline_data = i < 62 ? 0 : min(i * 5 - 300, 940),
		};
		struct test_sq *queue = sq_new(test, &test_caps.wq, type, wish, 0);

		KUNIT_ASSERT_GE(test, queue->sq.max_wr, wish.max_send_wr);
		KUNIT_ASSERT_GE(test, queue->sq.max_sge, wish.max_send_sge);
		KUNIT_ASSERT_GE(test, queue->sq.max_inline, wish.max_inline_data);
		KUNIT_ASSERT_LE(test, queue->sq.max_wr * largest_wqe(queue, region, ah, sges),
				queue->blocks);
	}
}

static void refusals_name_what_fits(struct kunit *test)
{
	const struct mlxr_wq_caps *caps = &test_caps.wq;
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC, .cap = { .max_send_wr = 4097, .max_send_sge = 30 },
	};
	struct mlxr_wq_size size;
	struct mlxr_refusal why;

	KUNIT_EXPECT_EQ(test, mlxr_size_sq(caps, &init, &size, &why), -ENOMEM);
	KUNIT_EXPECT_EQ(test, why.limit, 4096);
	init.cap.max_send_wr = U32_MAX;
	KUNIT_EXPECT_EQ(test, mlxr_size_sq(caps, &init, &size, &why), -ENOMEM);

	/* One byte more would need a 64th unit, which the size field cannot count. */
	init.qp_type = IB_QPT_UD;
	init.cap = (struct ib_qp_cap){ .max_send_wr = 1, .max_inline_data = 941 };
	KUNIT_EXPECT_EQ(test, mlxr_size_sq(caps, &init, &size, &why), -EINVAL);
	KUNIT_EXPECT_EQ(test, why.limit, 940);

	init.cap = (struct ib_qp_cap){ .max_recv_wr = 1, .max_recv_sge = 33 };
	KUNIT_EXPECT_EQ(test, mlxr_size_rq(caps, &init.cap, &size, &why), -EINVAL);
	KUNIT_EXPECT_EQ(test, why.limit, 32);
	KUNIT_EXPECT_EQ(test, mlxr_size_srq(caps, &(struct ib_srq_attr){ 32768 }, &size, &why),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, why.limit, 32767);
}

static void receive_rings_fill_whole_blocks(struct kunit *test)
{
	struct ib_qp_cap wish = { .max_recv_wr = 1 };
	struct mlxr_wq_size size;
	struct mlxr_refusal why;

	for (; wish.max_recv_sge <= 32; wish.max_recv_sge++) {
		KUNIT_ASSERT_EQ(test, mlxr_size_rq(&test_caps.wq, &wish, &size, &why), 0);
		KUNIT_EXPECT_EQ(test, mlxr_wq_bytes(&size) % 64, 0);
		KUNIT_EXPECT_EQ(test, size.max_sge * 16, 1 << size.log_stride);
		KUNIT_EXPECT_GE(test, size.max_sge, wish.max_recv_sge);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(granted_requests_fit),
	KUNIT_CASE(refusals_name_what_fits),
	KUNIT_CASE(receive_rings_fill_whole_blocks),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_size", .test_cases = cases };
kunit_test_suite(suite);
