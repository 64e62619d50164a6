// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading WQEs back from both kinds of ring, and parsing good and bad ones. */
#include <linux/prandom.h>
#include <wq/reader.c>

#include "fixture.h"

#define RING_BYTES	(2 * PAGE_SIZE)
#define BUFFER_BYTES	(4 * PAGE_SIZE)
#define TERMINATOR	0x100
/* Where a process's buffer starts in its first page. */
#define USER_OFFSET	192

struct rig {
	struct pages pages;
	struct ib_umem umem;
	struct scatterlist list[BUFFER_BYTES / PAGE_SIZE];
	struct mlxr_wqe_copy wqe;
	struct mlxr_range ranges[MLXR_MAX_RANGES + 1], expected[MLXR_MAX_RANGES];
	struct rnd_state random;
};

static struct rig *rig_new(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	prandom_seed_state(&rig->random, 1);
	rig->pages = pages_new(test, BUFFER_BYTES);
	sg_init_table(rig->list, ARRAY_SIZE(rig->list));
	for (i = 0; i < ARRAY_SIZE(rig->list); i++) {
		u8 *bytes = pages_at(&rig->pages, i * PAGE_SIZE);
		struct page *page = is_vmalloc_addr(bytes) ? vmalloc_to_page(bytes) :
							     virt_to_page(bytes);

		prandom_bytes_state(&rig->random, bytes, PAGE_SIZE);
		sg_set_page(&rig->list[i], page, PAGE_SIZE, 0);
	}
	rig->umem.address = USER_OFFSET;
	rig->umem.length = BUFFER_BYTES - USER_OFFSET;
	rig->umem.sgt_append.sgt = (struct sg_table){ rig->list, i, i };
	return rig;
}

static u8 *ring_byte(struct rig *rig, const struct mlxr_queue_view *view, u32 byte)
{
	return pages_at(&rig->pages, (view->umem ? USER_OFFSET : 0) + view->ring.offset +
				     byte % RING_BYTES);
}

static void expect_copy(struct kunit *test, struct rig *rig, const struct mlxr_queue_view *view,
			u16 counter, u32 length)
{
	u32 start = counter << view->ring.log_stride, at;

	KUNIT_ASSERT_EQ(test, mlxr_wqe_read(view, counter, &rig->wqe), 0);
	KUNIT_ASSERT_EQ(test, rig->wqe.length, length);
	for (at = 0; at < length; at += MLX5_SEND_WQE_DS)
		if (memcmp(rig->wqe.bytes + at, ring_byte(rig, view, start + at), MLX5_SEND_WQE_DS))
			break;
	KUNIT_ASSERT_EQ_MSG(test, at, length, "counter %u, user %d", counter, !!view->umem);
}

/* The counters cover the ring, and end just past their own wrap. */
static void read_every_wqe(struct kunit *test, bool from_user)
{
	struct rig *rig = rig_new(test);
	struct mlxr_queue_view view = { .umem = from_user ? &rig->umem : NULL };
	u32 entries = RING_BYTES / MLX5_SEND_WQE_BB, stride, units, i;

	mlxr_ring_init(&view.ring, from_user ? NULL : rig->pages.frags, 512, entries, 6);
	for (i = 0; i < entries; i++) {
		for (units = 1; units <= MLX5_WQE_CTRL_DS_MASK; units++) {
			*ring_byte(rig, &view, (2 - i) * MLX5_SEND_WQE_BB + 7) = 0xc0 | units;
			expect_copy(test, rig, &view, 2 - i, units * MLX5_SEND_WQE_DS);
		}
	}
	*ring_byte(rig, &view, 7) = 0;
	KUNIT_EXPECT_EQ(test, mlxr_wqe_read(&view, 0, &rig->wqe), -EINVAL);
	*ring_byte(rig, &view, 7) = 9;
	view.ring.mask = 1;
	KUNIT_EXPECT_EQ(test, mlxr_wqe_read(&view, 0, &rig->wqe), -EINVAL);

	view.ring.offset = 0;
	for (view.kind = MLXR_RECEIVE_QUEUE; view.kind <= MLXR_SHARED_QUEUE; view.kind++) {
		for (stride = 16; stride <= 512; stride *= 2) {
			view.ring.log_stride = ilog2(stride);
			view.ring.mask = RING_BYTES / stride - 1;
			for (i = 0; i <= view.ring.mask; i++)
				expect_copy(test, rig, &view, 2 - i, stride);
		}
	}
}

static void kernel_rings(struct kunit *test)
{
	read_every_wqe(test, false);
}

static void user_rings(struct kunit *test)
{
	read_every_wqe(test, true);
}

static u32 below(struct rig *rig, u32 limit)
{
	return prandom_u32_state(&rig->random) % limit;
}

static const struct shape {
	enum mlxr_queue_kind kind;
	enum ib_qp_type type;
	u8 opcode;
	u8 data_at;
} shapes[] = {
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x0a, 16 },
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x01, 16 },
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x10, 32 },
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x11, 48 },
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x14, 64 },
	{ MLXR_SEND_QUEUE, IB_QPT_RC, 0x15, 48 },
	{ MLXR_SEND_QUEUE, IB_QPT_UC, 0x09, 32 },
	{ MLXR_SEND_QUEUE, IB_QPT_UD, 0x0b, 64 },
	{ MLXR_SEND_QUEUE, IB_QPT_UD, 0x0a, 32 },
	{ MLXR_SEND_QUEUE, IB_QPT_XRC_INI, 0x08, 48 },
	{ MLXR_SEND_QUEUE, IB_QPT_XRC_INI, 0x12, 64 },
	{ MLXR_RECEIVE_QUEUE, IB_QPT_UD, 0, 0 },
	{ MLXR_SHARED_QUEUE, 0, 0, 16 },
};

/* Returns the count of ranges that follow the first `done` bytes. */
static int build(struct rig *rig, const struct shape *shape, u32 done)
{
	u32 at = shape->data_at, segments = below(rig, 12), passed = 0;
	bool sends = shape->kind == MLXR_SEND_QUEUE;
	u8 *bytes = rig->wqe.bytes;
	int count = 0;

	prandom_bytes_state(&rig->random, bytes, sizeof(rig->wqe.bytes));
	bytes[3] = shape->opcode;
	bytes[24] = shape->data_at == 64 ? 0x80 : 0;
	while (segments--) {
		u32 length = 1 + below(rig, 60), key = 0x1000 + below(rig, 99);
		u32 skip = min(length, done - min(done, passed));
		u64 address = (u64)below(rig, U32_MAX) << 16;
		bool is_inline = sends && !below(rig, 4);

		mlxr_write_data((void *)bytes + at, address, length | is_inline << 31, key);
		at += is_inline ? (length + 19) / 16 * 16 : 16;
		passed += length;
		if (!is_inline && skip < length)
			rig->expected[count++] =
				(struct mlxr_range){ address + skip, length - skip, key };
	}
	if (!sends)
		mlxr_write_data((void *)bytes + at, 0, 0, TERMINATOR);
	rig->wqe.length = sends ? at : 256;
	return count;
}

static void random_wqes(struct kunit *test)
{
	struct rig *rig = rig_new(test);
	int round;

	for (round = 0; round < 4000; round++) {
		const struct shape *shape = &shapes[round % ARRAY_SIZE(shapes)];
		struct mlxr_queue_view view = { .kind = shape->kind, .type = shape->type };
		u32 done = below(rig, 200);
		int count = build(rig, shape, done);

		KUNIT_ASSERT_EQ_MSG(test, mlxr_wqe_ranges(&view, &rig->wqe, done, TERMINATOR,
							  rig->ranges), count, "round %d", round);
		KUNIT_ASSERT_EQ(test, memcmp(rig->ranges, rig->expected,
					     count * sizeof(*rig->ranges)), 0);
	}
}

/* Whatever the bytes say, the result depends on none beyond the length, and stays in bounds. */
static void malformed_wqes(struct kunit *test)
{
	struct rig *rig = rig_new(test);
	int round, refused = 0;

	for (round = 0; round < 4000; round++) {
		const struct shape *shape = &shapes[round % ARRAY_SIZE(shapes)];
		struct mlxr_queue_view view = { .kind = shape->kind, .type = shape->type };
		struct mlxr_wqe_copy *wqe = &rig->wqe;
		int count;

		build(rig, shape, 0);
		wqe->bytes[below(rig, 128)] = below(rig, 256);
		wqe->length = MLX5_SEND_WQE_DS * (1 + below(rig, round % 2 ? 63 : 8));
		count = mlxr_wqe_ranges(&view, wqe, 0, TERMINATOR, rig->expected);
		KUNIT_ASSERT_LE(test, count, (int)wqe->length / MLX5_SEND_WQE_DS);
		refused += count == -EINVAL;

		memset(wqe->bytes + wqe->length, 0xee, sizeof(wqe->bytes) - wqe->length);
		KUNIT_ASSERT_EQ(test, mlxr_wqe_ranges(&view, wqe, 0, TERMINATOR, rig->ranges),
				count);
		KUNIT_ASSERT_EQ(test, memcmp(rig->ranges, rig->expected,
					     max(count, 0) * sizeof(*rig->ranges)), 0);
	}
	KUNIT_EXPECT_GT(test, refused, 500);
}

static void empty_segment_means_2_gib(struct kunit *test)
{
	struct mlxr_queue_view view = { .kind = MLXR_RECEIVE_QUEUE };
	struct rig *rig = rig_new(test);

	mlxr_write_data((void *)rig->wqe.bytes, 0x5000, 0, 7);
	rig->wqe.length = MLX5_SEND_WQE_DS;
	KUNIT_ASSERT_EQ(test, mlxr_wqe_ranges(&view, &rig->wqe, 1, TERMINATOR, rig->ranges), 1);
	KUNIT_EXPECT_EQ(test, rig->ranges[0].length, 0x7fffffff);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(kernel_rings),
	KUNIT_CASE(user_rings),
	KUNIT_CASE(random_wqes),
	KUNIT_CASE(malformed_wqes),
	KUNIT_CASE(empty_segment_means_2_gib),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_reader", .test_cases = cases };
kunit_test_suite(suite);
