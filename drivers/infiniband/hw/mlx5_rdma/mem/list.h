/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The lists of pages or of key ranges with which work requests register the kernel's MRs. */
#ifndef MLXR_MEM_LIST_H
#define MLXR_MEM_LIST_H

#include "mem/mr.h"

static inline u32 mlxr_list_bytes(const struct mlxr_mr *mr, u32 entries)
{
	return entries * (mr->region.access_mode == MLX5_MKC_ACCESS_MODE_KLMS ?
			  sizeof(struct mlx5_klm) : sizeof(struct mlx5_mtt));
}

static inline bool mlxr_is_page_size(u32 bytes)
{
	return bytes >= MLX5_ADAPTER_PAGE_SIZE && is_power_of_2(bytes);
}

/* A list is filled between these two. The card reads it only if it is longer than a unit. */
static inline void mlxr_list_open(struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;

	if (unlikely(mr->needs_sync) && region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_cpu(region->ibmr.device, region->list_dma,
					   region->list_bytes, DMA_TO_DEVICE);
	mr->entries = 0;
	region->ibmr.length = 0;
}

static __always_inline void mlxr_list_close(struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;
	u32 used = mlxr_list_bytes(mr, mr->entries);
	u64 *word = region->list + used, *end = region->list + ALIGN(used, MLXR_LIST_UNIT);

	/* The card copies whole units, and no entry of an earlier list may go along. */
	region->list_bytes = ALIGN(used, MLXR_LIST_UNIT);
	for (; word < end; word++)
		WRITE_ONCE(*word, 0);
	if (unlikely(mr->needs_sync) && region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_device(region->ibmr.device, region->list_dma,
					      region->list_bytes, DMA_TO_DEVICE);
}

/*
 * Appends the pages of one or more elements, and returns their length. If the elements do not meet
 * at page edges or do not all fit, it returns -EINVAL and has added none.
 */
s64 mlxr_list_add_pages(struct mlxr_mr *mr, struct scatterlist *sg, int count, u32 page_size);
/* Appends elements as ranges of the PD's DMA key, adds to the length, and returns their count. */
int mlxr_list_add_ranges(struct mlxr_mr *mr, struct scatterlist *sg, int count,
			 unsigned int *offset);

#endif
