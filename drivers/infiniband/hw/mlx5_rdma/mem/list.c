// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each builder takes a run of plain elements, and then one element with all its checks. A run ends
 * before its array does, so it needs no sg_next(), and before the last element.
 */
#include "mem/list.h"

static __always_inline bool has_neighbour(struct scatterlist *sg)
{
	return !(sg->page_link & SG_PAGE_LINK_MASK);
}

/* A run may have stopped at the link to the next array. */
static __always_inline struct scatterlist *follow_link(struct scatterlist *sg)
{
	return unlikely(READ_ONCE(sg->page_link) & SG_CHAIN) ? sg_chain_ptr(sg) : sg;
}

s64 mlxr_list_add_pages(struct mlxr_mr *mr, struct scatterlist *sg, int count, u32 page_size)
{
	__be64 *list = mr->region.list, *entry = list + mr->entries, *stop;
	__be64 *const limit = list + mr->max_entries;
	const u64 in_page = page_size - 1;
	const u64 head = sg_dma_address(sg) & in_page;
	u64 page, end, starts = 0, pages;
	bool starts_at_edge = !head;

	for (;; sg = sg_next(sg), starts_at_edge = true) {
		if (starts_at_edge) {
			stop = min(entry + count - 1, limit);
			count -= stop - entry;
#pragma GCC unroll 4
			for (; entry != stop; sg++) {
				if (unlikely(!has_neighbour(sg) || sg_dma_len(sg) != page_size))
					break;
				starts |= sg_dma_address(sg);
				*entry++ = mlxr_mtt(sg_dma_address(sg));
			}
			count += stop - entry;
			sg = follow_link(sg);
			starts |= sg_dma_address(sg);
		}

		page = sg_dma_address(sg) & ~in_page;
		end = sg_dma_address(sg) + sg_dma_len(sg);
		do {
			if (unlikely(entry == limit))
				return -EINVAL;
			*entry++ = mlxr_mtt(page);
			page += page_size;
		} while (page < end);
		if (!--count)
			break;
		if (unlikely(page != end))
			return -EINVAL;
	}
	if (unlikely(starts & in_page))
		return -EINVAL;
	pages = entry - list - mr->entries;
	mr->entries = entry - list;
	return pages * page_size - head - (page - end);
}

static __always_inline void write_range(struct mlx5_klm *range, u64 address, u32 length, __be32 key)
{
	range->bcount = cpu_to_be32(length);
	range->key = key;
	range->va = cpu_to_be64(address);
}

int mlxr_list_add_ranges(struct mlxr_mr *mr, struct scatterlist *sg, int count,
			 unsigned int *offset)
{
	struct mlx5_klm *list = mr->region.list, *range = list + mr->entries, *stop;
	struct mlx5_klm *const limit = list + mr->max_entries;
	const __be32 key = cpu_to_be32(mr->region.ibmr.pd->local_dma_lkey);
	u32 skip = offset ? *offset : 0, length;
	int left = count;
	u64 total = 0;

	if (unlikely(count <= 0 || skip > sg_dma_len(sg)))
		return -EINVAL;
	for (;; sg = sg_next(sg)) {
		if (likely(!skip)) {
			stop = min(range + left - 1, limit);
			left -= stop - range;
#pragma GCC unroll 4
			for (; range != stop; sg++) {
				long whole = (s32)sg_dma_len(sg);

				if (unlikely(!has_neighbour(sg) || whole <= 0))
					break;
				total += whole;
				write_range(range++, sg_dma_address(sg), whole, key);
			}
			left += stop - range;
			sg = follow_link(sg);
		}

		length = sg_dma_len(sg) - skip;
		if (unlikely(range == limit || length > MLXR_SGE_MAX_BYTES))
			break;
		/* An empty range would mean 2 GiB. */
		if (likely(length))
			write_range(range++, sg_dma_address(sg) + skip, length, key);
		total += length;
		skip = 0;
		if (!--left)
			break;
	}
	mr->entries = range - list;
	mr->region.ibmr.length += total;
	if (offset)
		*offset = skip;
	return count - left;
}
