// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#include "fixture.h"

const struct mlxr_caps test_caps = {
	.wq = {
		.max_entries = 32768,
		.max_srq_entries = 32768,
		.max_send_wqe_bytes = 1024,
		.max_receive_wqe_bytes = 512,
		.terminator_key = 0x100,
		.umr_fence = MLX5_FENCE_MODE_INITIATOR_SMALL,
		.atomics = true,
		.masked_atomics = true,
		.signatures = true,
		.umr_atomics = true,
	},
	.pacing = {
		.types = BIT(IB_QPT_UD) | BIT(IB_QPT_UC) | BIT(IB_QPT_RAW_PACKET),
		.min_rate = 10,
		.max_rate = 1000,
		.burst_sizes = true,
	},
	.path_migration = true,
	.log_max_message = 30,
	.max_reads_out = 16,
	.max_reads_in = 8,
	.atomic_mode = 1,
	.static_rates = 1,
	.min_udp_port = 0xc000,
};

/* The suites' own kernel has no mlx5_core. */
bool mlx5_rl_are_equal(struct mlx5_rate_limit *one, struct mlx5_rate_limit *other)
{
	return one->rate == other->rate && one->max_burst_sz == other->max_burst_sz &&
	       one->typical_pkt_sz == other->typical_pkt_sz;
}

static size_t block_bytes(const struct pages *pages)
{
	return (2 * pages->count + 1) * PAGE_SIZE;
}

u8 *pages_at(const struct pages *pages, u32 offset)
{
	u32 page = 2 * (pages->count - offset / PAGE_SIZE) - 1;

	return pages->block + page * PAGE_SIZE + offset % PAGE_SIZE;
}

struct pages pages_new(struct kunit *test, u32 bytes)
{
	struct pages pages = { .count = DIV_ROUND_UP(bytes, PAGE_SIZE) };
	u32 i;

	pages.block = kunit_kmalloc(test, block_bytes(&pages), GFP_KERNEL);
	pages.frags = kunit_kcalloc(test, pages.count, sizeof(*pages.frags), GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, pages.block && pages.frags);
	memset(pages.block, FILL, block_bytes(&pages));
	for (i = 0; i < pages.count; i++)
		pages.frags[i].buf = pages_at(&pages, i * PAGE_SIZE);
	return pages;
}

bool pages_untouched(const struct pages *pages)
{
	return !memchr_inv(pages->block, FILL, block_bytes(pages));
}

struct test_sq *sq_with_flags(struct kunit *test, const struct mlxr_wq_caps *caps,
			      enum ib_qp_type type, u32 flags, struct ib_qp_cap wish, u32 offset)
{
	struct ib_qp_init_attr init = {
		.cap = wish,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = type,
		.create_flags = flags,
	};
	struct test_sq *queue = kunit_kzalloc(test, sizeof(*queue), GFP_KERNEL);
	struct mlxr_wq_size size;
	struct mlxr_refusal why;
	struct mlxr_sq *sq;

	KUNIT_ASSERT_NOT_NULL(test, queue);
	KUNIT_ASSERT_EQ(test, mlxr_size_sq(caps, &init, &size, &why), 0);
	queue->offset = offset;
	queue->blocks = size.entries;
	queue->pages = pages_new(test, offset + size.entries * 64);

	sq = &queue->sq;
	sq->slots = kunit_kcalloc(test, size.entries, sizeof(*sq->slots), GFP_KERNEL);
	sq->bounce = kunit_kmalloc(test, size.request_bytes, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, sq->slots && sq->bounce);
	mlxr_sq_set_number(sq, TEST_QPN);
	sq->umr.local_dma_lkey = TEST_DMA_LKEY;
	mlxr_ring_init(&sq->ring, queue->pages.frags, offset, size.entries, size.log_stride);
	mlxr_sq_init(sq, caps, &size, &init);
	mlxr_sq_set_state(sq, IB_QPS_RTS);
	return queue;
}

struct test_sq *sq_new(struct kunit *test, const struct mlxr_wq_caps *caps, enum ib_qp_type type,
		       struct ib_qp_cap wish, u32 offset)
{
	return sq_with_flags(test, caps, type, 0, wish, offset);
}

struct test_sq *sq_default(struct kunit *test, enum ib_qp_type type)
{
	struct ib_qp_cap wish = { .max_send_wr = 16, .max_send_sge = 4, .max_inline_data = 32 };

	return sq_new(test, &test_caps.wq, type, wish, 0);
}

int sq_post(struct test_sq *queue, const struct ib_send_wr *wr)
{
	struct mlxr_sq *sq = &queue->sq;
	u32 before = sq->posted;
	int err = 0;

	for (; wr && !err; wr = wr->next)
		err = mlxr_sq_build_short(sq, wr) ? 0 : mlxr_sq_build(sq, wr);
	if (sq->posted != before)
		mlxr_sq_end_chain(sq);
	return err;
}

void sq_seek(struct test_sq *queue, u16 block)
{
	queue->sq.head = block;
	queue->sq.tail = block;
	queue->sq.retired = queue->sq.posted;
	mlxr_sq_set_state(&queue->sq, queue->sq.state);
}

u8 *sq_byte(const struct test_sq *queue, u32 block, u32 byte)
{
	return pages_at(&queue->pages, queue->offset + (block * 64 + byte) % (queue->blocks * 64));
}

void expect_hex(struct kunit *test, const void *bytes, const char *hex)
{
	u8 *expected = kunit_kzalloc(test, strlen(hex), GFP_KERNEL);
	size_t length = 0;

	KUNIT_ASSERT_NOT_NULL(test, expected);
	for (hex = skip_spaces(hex); *hex; hex = skip_spaces(hex + 2))
		KUNIT_ASSERT_EQ(test, hex2bin(expected + length++, hex, 1), 0);
	KUNIT_EXPECT_MEMEQ(test, bytes, expected, length);
}

MODULE_DESCRIPTION("KUnit tests of mlx5_rdma");
MODULE_LICENSE("Dual BSD/GPL");
