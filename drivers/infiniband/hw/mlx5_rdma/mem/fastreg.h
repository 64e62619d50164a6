/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's MRs, and the lists with which work requests register them. */
#ifndef MLXR_MEM_FASTREG_H
#define MLXR_MEM_FASTREG_H

#include "mem/mr.h"

extern struct kmem_cache *mlxr_mr_slab;

struct mlxr_mr *mlxr_kernel_mr_create(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 max_entries,
				      int access);
void mlxr_kernel_mr_destroy(struct mlxr_mr *mr);

static inline u32 mlxr_list_bytes(const struct mlxr_mr *mr, u32 entries)
{
	return entries * (mr->region.access_mode == MLX5_MKC_ACCESS_MODE_KLMS ?
			  sizeof(struct mlx5_klm) : sizeof(struct mlx5_mtt));
}

/* A list is filled between these two. */
static inline void mlxr_list_open(struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;

	/* The card has held the list only if the last one went by pointer. */
	if (region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_cpu(region->ibmr.device, region->list_dma,
					   region->list_bytes, DMA_TO_DEVICE);
	mr->entries = 0;
	region->ibmr.length = 0;
}

static inline void mlxr_list_close(struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;
	u32 used = mlxr_list_bytes(mr, mr->entries);
	u64 *word = region->list + used, *end = region->list + ALIGN(used, MLXR_LIST_UNIT);

	/* The card copies whole units, and no entry of an earlier list may go along. */
	region->list_bytes = ALIGN(used, MLXR_LIST_UNIT);
	for (; word < end; word++)
		WRITE_ONCE(*word, 0);
	if (region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_device(region->ibmr.device, region->list_dma,
					      region->list_bytes, DMA_TO_DEVICE);
}

/* Appends elements as ranges of the PD's DMA key, adds to the length, and returns their count. */
int mlxr_list_add_ranges(struct mlxr_mr *mr, struct scatterlist *sgl, int count,
			 unsigned int *offset);

#endif
