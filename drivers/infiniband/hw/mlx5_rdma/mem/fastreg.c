// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>

#include "fw/fatal.h"
#include "mem/fastreg.h"
#include "mem/umr.h"

/* kmalloc() would nearly double an MR's size on some kernels, and consumers keep thousands. */
struct kmem_cache *mlxr_mr_slab;

static int create_kernel_mkey(struct mlxr_dev *dev, struct mlxr_mr *mr, int access)
{
	struct mlxr_mkey_shape shape = {
		.access_mode = mr->region.access_mode,
		.page_shift = mr->region.page_shift,
		.access = access,
		.octowords = mr->capacity / MLXR_OCTOWORD,
		.covers_all = mr->kind == MLXR_MR_DMA,
		.is_free = mr->kind != MLXR_MR_DMA,
		/* Kernel consumers wait for a completion before they read. */
		.is_relaxed = true,
		.is_translated = dev->caps.address_translation &&
				 mr->region.access_mode != MLX5_MKC_ACCESS_MODE_KLMS,
		.has_signature = mr->kind == MLXR_MR_INTEGRITY,
	};
	int err = mlxr_mkey_create(dev, "alloc_mr", &mr->mkey, mr->region.ibmr.pd, &shape);

	mr->region.ibmr.lkey = mr->mkey.key;
	mr->region.ibmr.rkey = mr->mkey.key;
	return err;
}

/* A list of one unit always travels inside its WQE, so the card never reads this copy. */
static bool list_is_mapped(const struct mlxr_mr *mr)
{
	return mr->capacity > MLXR_LIST_UNIT;
}

static int alloc_mr_list(struct ib_device *ibdev, struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;
	size_t bytes = mr->capacity;

	/* kmalloc() aligns a power of two to its size. */
	if (list_is_mapped(mr))
		bytes = roundup_pow_of_two(max_t(size_t, bytes, MLXR_LIST_ALIGN));
	region->list = kzalloc(bytes, GFP_KERNEL | __GFP_NOWARN);
	if (!region->list)
		return -ENOMEM;
	if (!list_is_mapped(mr))
		return 0;

	region->list_dma = ib_dma_map_single(ibdev, region->list, mr->capacity, DMA_TO_DEVICE);
	if (!ib_dma_mapping_error(ibdev, region->list_dma))
		return 0;
	kfree(region->list);
	return -ENOMEM;
}

static void free_mr_list(struct mlxr_dev *dev, struct mlxr_mr *mr)
{
	if (list_is_mapped(mr))
		ib_dma_unmap_single(&dev->ibdev, mr->region.list_dma, mr->capacity, DMA_TO_DEVICE);
	kfree(mr->region.list);
}

struct mlxr_mr *mlxr_kernel_mr_create(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 max_entries,
				      int access)
{
	static const u8 access_modes[] = {
		[MLXR_MR_DMA] = MLX5_MKC_ACCESS_MODE_PA,
		[MLXR_MR_PAGES] = MLX5_MKC_ACCESS_MODE_MTT,
		[MLXR_MR_GAPS] = MLX5_MKC_ACCESS_MODE_KLMS,
		[MLXR_MR_INTEGRITY] = MLX5_MKC_ACCESS_MODE_KLMS,
	};
	struct mlxr_mr *mr = kmem_cache_zalloc(mlxr_mr_slab, GFP_KERNEL);
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->kind = kind;
	mr->region.ibmr.device = pd->device;
	mr->region.ibmr.pd = pd;
	mr->region.access_mode = access_modes[kind];
	mr->region.page_shift = kind == MLXR_MR_PAGES ? PAGE_SHIFT : 0;
	mr->max_entries = max_entries;
	mr->capacity = ALIGN(mlxr_list_bytes(mr, max_entries), MLXR_LIST_UNIT);
	/* Its work request carries the whole list. */
	if (kind == MLXR_MR_INTEGRITY) {
		mr->capacity = MLXR_LIST_UNIT;
		mr->region.list_bytes = MLXR_LIST_UNIT;
	}

	err = max_entries ? alloc_mr_list(pd->device, mr) : 0;
	if (err)
		goto free_mr;
	err = create_kernel_mkey(dev, mr, access);
	if (err)
		goto free_list;
	return mr;

free_list:
	free_mr_list(dev, mr);
free_mr:
	kmem_cache_free(mlxr_mr_slab, mr);
	return ERR_PTR(err);
}

void mlxr_kernel_mr_destroy(struct mlxr_mr *mr)
{
	struct mlxr_dev *dev = to_mlxr_dev(mr->region.ibmr.device);
	int err = mlxr_object_destroy(dev, &mr->mkey.object);

	/* A peer may know the key, and the consumer frees its pages next. */
	if (err && mr->kind != MLXR_MR_DMA && mlxr_umr_revoke(dev, mr->mkey.key))
		mlxr_card_reset(dev, mlxr_mkey_id(mr->mkey.key));
	free_mr_list(dev, mr);
	kmem_cache_free(mlxr_mr_slab, mr);
}

int mlxr_list_add_ranges(struct mlxr_mr *mr, struct scatterlist *sgl, int count,
			 unsigned int *offset)
{
	struct ib_mr *ibmr = &mr->region.ibmr;
	struct mlx5_klm *ranges = mr->region.list;
	u32 skip = offset ? *offset : 0;
	struct scatterlist *sg;
	int mapped;

	if (unlikely(count <= 0 || skip > sg_dma_len(sgl)))
		return -EINVAL;

	for_each_sg(sgl, sg, count, mapped) {
		u32 length = sg_dma_len(sg) - skip;

		if (unlikely(mr->entries == mr->max_entries || length > MLXR_SGE_MAX_BYTES))
			break;
		/* An empty range would mean 2 GiB. */
		if (likely(length))
			ranges[mr->entries++] = (struct mlx5_klm){
				.va = cpu_to_be64(sg_dma_address(sg) + skip),
				.bcount = cpu_to_be32(length),
				.key = cpu_to_be32(ibmr->pd->local_dma_lkey),
			};
		ibmr->length += length;
		skip = 0;
	}
	if (offset)
		*offset = skip;
	return mapped;
}
