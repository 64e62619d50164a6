// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>

#include "fw/fatal.h"
#include "mem/fastreg.h"
#include "mem/list.h"
#include "mem/umr.h"
#include "wq/registration.h"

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

/* kmalloc() aligns a power of two to its size. */
static size_t list_allocation(const struct mlxr_mr *mr)
{
	if (!list_is_mapped(mr))
		return mr->capacity;
	return roundup_pow_of_two(max_t(size_t, mr->capacity, MLXR_LIST_ALIGN));
}

static int alloc_mr_list(struct ib_device *ibdev, struct mlxr_mr *mr)
{
	struct mlxr_region *region = &mr->region;

	region->list = kzalloc(list_allocation(mr), GFP_KERNEL | __GFP_NOWARN);
	if (!region->list)
		return -ENOMEM;
	if (!list_is_mapped(mr))
		return 0;

	region->list_dma = ib_dma_map_single(ibdev, region->list, mr->capacity, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ibdev, region->list_dma)) {
		kfree(region->list);
		return -ENOMEM;
	}
	mr->needs_sync = dma_need_sync(ibdev->dma_device, region->list_dma);
	return 0;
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
	} else if (kind != MLXR_MR_DMA) {
		err = alloc_mr_list(pd->device, mr);
		if (err)
			goto free_mr;
	}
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

size_t mlxr_kernel_mr_bytes(const struct mlxr_mr *mr)
{
	return sizeof(*mr) + list_allocation(mr);
}

int mlxr_kernel_mr_scrub(struct mlxr_mr *mr)
{
	struct ib_device *ibdev = mr->region.ibmr.device;
	struct mlxr_dev *dev = to_mlxr_dev(ibdev);
	/* Counting on from the consumer's last tag, a peer's old keys come round last. */
	u32 key = (mr->mkey.key & ~MLXR_MKEY_TAG) | (u8)(mr->region.ibmr.rkey + 1);
	struct mlxr_key_change change = { key, MLXR_REGISTER_MASK };

	if (dev->caps.wq.umr_atomics)
		change.mask |= MLX5_MKEY_MASK_A;
	mr->mkey.key = key;
	mr->region.ibmr = (struct ib_mr){ .device = ibdev, .lkey = key, .rkey = key };
	if (mr->region.list) {
		mlxr_list_open(mr);
		mlxr_list_close(mr);
	}
	mlxr_write_live_mkey(&change.fields, &mr->region, key, 0, 0);
	change.fields.status = MLX5_MKEY_STATUS_FREE;
	change.fields.flags_pd = 0;
	return mlxr_umr_apply(dev, &change);
}
