// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Random chained lists give the pages and the ranges that a plain walk finds. */
#include <linux/prandom.h>
#include <mem/list.c>

#include "fixture.h"

#define ELEMENTS 24
#define ROOM 40
#define ROUNDS 4000

struct trial {
	struct rnd_state random;
	struct mlxr_mr mr;
	struct ib_pd pd;
	/* An array may be followed by a link to the next, which starts one place further on. */
	struct scatterlist storage[3 * ELEMENTS], *elements[ELEMENTS];
	int count;
	u64 list[2 * ROOM + 2];
};

static u32 below(struct trial *trial, u32 limit)
{
	return prandom_u32_state(&trial->random) % limit;
}

static void fill_element(struct trial *trial, struct scatterlist *sg, u32 oddity)
{
	sg_dma_address(sg) = (u64)(1 + below(trial, SZ_1G)) * SZ_4K;
	sg_dma_len(sg) = below(trial, 6) ? SZ_4K : below(trial, 4) * SZ_4K;
	if (!below(trial, oddity))
		sg_dma_address(sg) += below(trial, SZ_4K);
	if (!below(trial, oddity))
		sg_dma_len(sg) = 1 + below(trial, SZ_8K);
	if (!below(trial, 16 * oddity))
		sg_dma_len(sg) = SZ_2G;
}

/* DMA mapping can leave a list longer than its count. */
static void draw(struct trial *trial)
{
	int total = 1 + below(trial, ELEMENTS), i;
	struct scatterlist *sg = trial->storage;

	memset(trial->storage, 0, sizeof(trial->storage));
	trial->count = below(trial, 2) ? total : 1 + below(trial, total);
	for (i = 0; i < total; i++, sg++) {
		if (i && !below(trial, 8)) {
			sg_chain(sg, 1, sg + 2);
			sg += 2;
		}
		trial->elements[i] = sg;
		fill_element(trial, sg, i && i < trial->count - 1 ? 60 : 3);
	}
	sg_mark_end(trial->elements[total - 1]);
	memset(trial->list, FILL, sizeof(trial->list));
	trial->mr = (struct mlxr_mr){ .region = { { .pd = &trial->pd }, trial->list } };
	trial->mr.max_entries = 1 + below(trial, ROOM);
	trial->mr.entries = below(trial, 2) * below(trial, trial->mr.max_entries);
}

static struct trial *trial_new(struct kunit *test)
{
	struct trial *trial = kunit_kzalloc(test, sizeof(*trial), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, trial);
	prandom_seed_state(&trial->random, 20);
	trial->pd.local_dma_lkey = TEST_DMA_LKEY;
	return trial;
}

/* Returns the length, or -EINVAL. */
static s64 plain_pages(const struct trial *trial, __be64 *pages, u32 *count)
{
	s64 length = 0;
	int i;

	for (i = 0; i < trial->count; i++) {
		u64 start = sg_dma_address(trial->elements[i]), page = start & -(u64)SZ_4K;
		u64 end = start + sg_dma_len(trial->elements[i]);

		if ((i && start % SZ_4K) || (i < trial->count - 1 && (end % SZ_4K || end == page)))
			return -EINVAL;
		for (; page < end || page <= start; page += SZ_4K) {
			if (*count == trial->mr.max_entries)
				return -EINVAL;
			pages[(*count)++] = cpu_to_be64(page | 3);
		}
		length += end - start;
	}
	return length;
}

static void pages_are_listed(struct kunit *test)
{
	struct trial *trial = trial_new(test);
	int round, accepted = 0;
	__be64 pages[ROOM];

	for (round = 0; round < ROUNDS; round++) {
		u32 before, count;
		s64 length;

		draw(trial);
		before = trial->mr.entries;
		count = before;
		length = plain_pages(trial, pages, &count);
		KUNIT_ASSERT_EQ(test, mlxr_list_add_pages(&trial->mr, trial->storage, trial->count,
							  SZ_4K), length);
		KUNIT_ASSERT_EQ(test, trial->mr.entries, length < 0 ? before : count);
		KUNIT_ASSERT_EQ(test, (u8)trial->list[trial->mr.max_entries], FILL);
		if (length < 0)
			continue;
		KUNIT_ASSERT_MEMEQ(test, trial->list + before, pages + before,
				   8 * (count - before));
		accepted++;
	}
	KUNIT_EXPECT_GT(test, accepted, ROUNDS / 10);
}

static void ranges_are_listed(struct kunit *test)
{
	struct trial *trial = trial_new(test);
	const struct mlx5_klm *ranges = (void *)trial->list;
	int round, mapped, i;

	for (round = 0; round < ROUNDS; round++) {
		u32 entry, skip, offset;
		u64 total = 0;

		draw(trial);
		entry = trial->mr.entries;
		skip = below(trial, 2) * below(trial, sg_dma_len(trial->storage) + 1);
		offset = skip;
		mapped = mlxr_list_add_ranges(&trial->mr, trial->storage, trial->count, &offset);
		for (i = 0; i < trial->count; i++, skip = 0) {
			u32 length = sg_dma_len(trial->elements[i]) - skip;

			if (entry == trial->mr.max_entries || length >= SZ_2G)
				break;
			total += length;
			if (!length)
				continue;
			KUNIT_ASSERT_EQ(test, be64_to_cpu(ranges[entry].va),
					sg_dma_address(trial->elements[i]) + skip);
			KUNIT_ASSERT_EQ(test, be32_to_cpu(ranges[entry].key), TEST_DMA_LKEY);
			KUNIT_ASSERT_EQ(test, be32_to_cpu(ranges[entry++].bcount), length);
		}
		KUNIT_ASSERT_EQ(test, mapped, i);
		KUNIT_ASSERT_EQ(test, offset, skip);
		KUNIT_ASSERT_EQ(test, trial->mr.entries, entry);
		KUNIT_ASSERT_EQ(test, trial->mr.region.ibmr.length, total);
		KUNIT_ASSERT_EQ(test, (u8)trial->list[2 * entry], FILL);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pages_are_listed),
	KUNIT_CASE(ranges_are_listed),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_list", .test_cases = cases };
kunit_test_suite(suite);
