// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every WQE size at every block of a ring that has fragment edges, against a flat encoding. */
#include <linux/random.h>

#include "fixture.h"

#define BLOCKS (2 * PAGE_SIZE / 64)
/* The ring's last lap before the 16-bit counter wraps. */
#define LAP (0x10000 - BLOCKS)

struct trial {
	struct kunit *test;
	struct test_sq *queue;
	u32 block;
	u32 words;
	__be32 flat[256];
	struct ib_sge sges[30];
	u8 payload[1024];
};

static void emit(struct trial *t, u32 word)
{
	t->flat[t->words++] = cpu_to_be32(word);
}

static void begin(struct trial *t, const struct ib_rdma_wr *wr)
{
	bool write = wr->wr.opcode == IB_WR_RDMA_WRITE;

	t->words = 0;
	emit(t, (LAP + t->block) << 8 | (write ? 0x08 : 0x0a));
	emit(t, 0);
	emit(t, 0);
	emit(t, 0);
	if (!write)
		return;
	emit(t, upper_32_bits(wr->remote_addr));
	emit(t, wr->remote_addr);
	emit(t, wr->rkey);
	emit(t, 0);
}

/* Compares, and then wipes what it has compared, so that any stray write is left to be seen. */
static void post_and_compare(struct trial *t, const struct ib_send_wr *wr)
{
	struct mlxr_sq *sq = &t->queue->sq;
	u32 units = t->words / 4, unit;

	t->flat[1] = cpu_to_be32(TEST_QPN << 8 | units);
	sq_seek(t->queue, LAP + t->block);
	KUNIT_ASSERT_EQ(t->test, sq_post(t->queue, wr), 0);
	KUNIT_ASSERT_EQ(t->test, sq->head, (u16)(LAP + t->block + DIV_ROUND_UP(units, 4)));

	for (unit = 0; unit < units; unit++) {
		u64 *actual = (u64 *)sq_byte(t->queue, t->block, unit * 16);
		const u64 *expected = (u64 *)(t->flat + unit * 4);

		KUNIT_ASSERT_TRUE_MSG(t->test, actual[0] == expected[0] && actual[1] == expected[1],
				      "unit %u of %u at block %u", unit, units, t->block);
		memset(actual, FILL, 16);
	}
}

static void try_sges(struct trial *t, enum ib_wr_opcode opcode, int count)
{
	struct ib_rdma_wr wr = {
		{ .opcode = opcode, .sg_list = t->sges, .num_sge = count }, ~1ULL, 2,
	};
	int i;

	begin(t, &wr);
	for (i = 0; i < count; i++) {
		emit(t, t->sges[i].length);
		emit(t, t->sges[i].lkey);
		emit(t, upper_32_bits(t->sges[i].addr));
		emit(t, t->sges[i].addr);
	}
	post_and_compare(t, &wr.wr);
}

static void try_inline(struct trial *t, u32 length)
{
	struct ib_sge halves[] = {
		{ (uintptr_t)t->payload, length / 3 },
		{ (uintptr_t)t->payload + length / 3, length - length / 3 },
	};
	struct ib_rdma_wr wr = {
		{ .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_INLINE, .sg_list = halves,
		  .num_sge = 2 }, 3, 4,
	};
	u32 padded = round_up(4 + length, 16) - 4;

	begin(t, &wr);
	emit(t, 0x80000000 | length);
	memcpy_and_pad(t->flat + t->words, padded, t->payload, length, 0);
	t->words += padded / 4;
	post_and_compare(t, &wr.wr);
}

static void sweep(struct kunit *test, u32 offset)
{
	struct ib_qp_cap wish = { .max_send_wr = BLOCKS / 16, .max_inline_data = 972 };
	struct trial *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	int n;

	KUNIT_ASSERT_NOT_NULL(test, t);
	t->test = test;
	t->queue = sq_new(test, &test_caps.wq, IB_QPT_RC, wish, offset);
	KUNIT_ASSERT_EQ(test, t->queue->blocks, BLOCKS);
	for (n = 0; n < sizeof(t->payload); n++)
		t->payload[n] = n * 7 + n / 256;
	for (n = 0; n < ARRAY_SIZE(t->sges); n++)
		t->sges[n] = (struct ib_sge){ 0x0101010101010101 * n, n + 1, ~n };

	for (t->block = 0; t->block < BLOCKS; t->block++) {
		for (n = 0; n <= ARRAY_SIZE(t->sges); n++) {
			try_sges(t, IB_WR_SEND, n);
			try_sges(t, IB_WR_RDMA_WRITE, n);
		}
		/* Sizes of 3 to 63 units, with each length of padding in turn. */
		for (n = 0; n <= 60; n++)
			try_inline(t, max_t(int, 1, 12 + 16 * n - (n + t->block) % 16));
		KUNIT_ASSERT_TRUE_MSG(test, pages_untouched(&t->queue->pages), "at block %u",
				      t->block);
	}
}

static void queue_on_a_page_edge(struct kunit *test)
{
	sweep(test, 0);
}

static void queue_one_block_into_a_page(struct kunit *test)
{
	sweep(test, 64);
}

static void queue_one_block_before_an_edge(struct kunit *test)
{
	sweep(test, 2 * PAGE_SIZE - 64);
}

/* A UMR that is cut by an edge equals the same UMR in one piece. */
static void registrations_across_edges(struct kunit *test)
{
	struct mlxr_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = &region->ibmr };
	struct test_sq *queue = sq_new(test, &test_caps.wq, IB_QPT_RC,
				       (struct ib_qp_cap){ BLOCKS / 4 }, 128);
	u8 list[64], whole[192];
	u32 block, at;

	get_random_bytes(list, sizeof(list));
	region->list = list;
	for (region->list_bytes = 64; region->list_bytes <= 128; region->list_bytes += 64) {
		for (block = 0; block < BLOCKS; block++) {
			sq_seek(queue, block);
			KUNIT_ASSERT_EQ(test, sq_post(queue, &wr.wr), 0);
			if (!block)
				memcpy(whole, sq_byte(queue, 0, 0), sizeof(whole));
			whole[1] = block >> 8;
			whole[2] = block;
			for (at = 0; at < whole[7] * 16; at += 16) {
				KUNIT_ASSERT_MEMEQ(test, sq_byte(queue, block, at), whole + at, 16);
				memset(sq_byte(queue, block, at), FILL, 16);
			}
		}
	}
	KUNIT_EXPECT_TRUE(test, pages_untouched(&queue->pages));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(queue_on_a_page_edge),
	KUNIT_CASE_SLOW(queue_one_block_into_a_page),
	KUNIT_CASE_SLOW(queue_one_block_before_an_edge),
	KUNIT_CASE(registrations_across_edges),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_edges", .test_cases = cases };
kunit_test_suite(suite);
