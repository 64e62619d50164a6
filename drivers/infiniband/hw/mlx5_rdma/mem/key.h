/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A firmware key and its list, from which each kind of MR is made. */
#ifndef MLXR_MEM_KEY_H
#define MLXR_MEM_KEY_H

#include <mlxr/wqe.h>

#include "fw/caps.h"
#include "wq/region.h"

struct mlxr_mr {
	struct mlxr_region region;
	/* As firmware made it. Consumers change the tag of the copies in the ib_mr. */
	u32 key;
	u32 entries;
	u32 max_entries;
	/* The size of the list's buffer. */
	u32 capacity;
	/* Of an MR over pinned pages, which has no list here. */
	struct ib_umem *umem;
	int access;
	/* Whether it is part of a struct mlxr_odp_mr. */
	bool is_paged;
};

struct mlxr_dev;

extern struct kmem_cache *mlxr_mr_slab;

static inline struct mlxr_mr *to_mlxr_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mlxr_mr, region.ibmr);
}

static inline __be64 mlxr_page_entry(dma_addr_t address)
{
	return cpu_to_be64(address | MLX5_EN_RD | MLX5_EN_WR);
}

/* Programs ask for the atomic right along with the others, whatever the card can do. */
static inline int mlxr_usable_access(const struct mlxr_caps *caps, int access)
{
	return caps->atomic_mode ? access : access & ~IB_ACCESS_REMOTE_ATOMIC;
}

/* With @protection the key takes a signature, and its work request carries the whole list. */
struct mlxr_mr *mlxr_key_create(struct ib_pd *pd, u8 mode, u32 max_entries, int access,
				struct mlxr_protection *protection);
void mlxr_key_destroy(struct mlxr_mr *mr);
/* Makes a new key free, in the driver's PD, where no process can enable its unloaded list. */
void mlxr_key_park(const struct mlxr_dev *dev, void *context);
void mlxr_key_relax_ordering(const struct mlxr_caps *caps, void *context);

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
