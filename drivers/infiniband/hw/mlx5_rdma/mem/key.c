// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>

#include "fw/command.h"
#include "fw/fatal.h"
#include "fw/placeholders.h"
#include "mem/key.h"
#include "mem/umr.h"
#include "wq/segments.h"

/* kmalloc() would nearly double an MR's size on some kernels, and consumers keep thousands. */
struct kmem_cache *mlxr_mr_slab;

void mlxr_key_relax_ordering(const struct mlxr_caps *caps, void *context)
{
	MLX5_SET(mkc, context, relaxed_ordering_read, caps->relaxed_reads);
	MLX5_SET(mkc, context, relaxed_ordering_write, caps->relaxed_writes);
}

void mlxr_key_park(const struct mlxr_dev *dev, void *context)
{
	MLX5_SET(mkc, context, free, 1);
	MLX5_SET(mkc, context, pd, dev->placeholders->pdn);
}

static int create_in_firmware(struct mlxr_mr *mr, int access)
{
	u32 command[MLX5_ST_SZ_DW(create_mkey_in)] __aligned(8) = {};
	void *key = MLX5_ADDR_OF(create_mkey_in, command, memory_key_mkey_entry);
	struct mlxr_dev *dev = to_mlxr_dev(mr->region.ibmr.device);
	u8 mode = mr->region.access_mode;
	int err;

	((struct mlx5_mkey_seg *)key)->flags = mlxr_mkey_rights(access) | mode;
	MLX5_SET(mkc, key, pd, mlxr_pd_number(mr->region.ibmr.pd));
	MLX5_SET(mkc, key, qpn, MLXR_MKEY_ANY_QP);
	/* Firmware reuses an index at once, and a new tag keeps the old key from working. */
	MLX5_SET(mkc, key, mkey_7_0, atomic_inc_return(&dev->last_key_tag));
	/* Kernel consumers wait for a completion before they read, so order within is free. */
	mlxr_key_relax_ordering(&dev->caps, key);
	if (mode != MLX5_MKC_ACCESS_MODE_KLMS)
		MLX5_SET(mkc, key, ma_translation_mode, dev->caps.address_translation);

	if (mode == MLX5_MKC_ACCESS_MODE_PA) {
		MLX5_SET(mkc, key, length64, 1);
	} else {
		MLX5_SET(mkc, key, free, 1);
		MLX5_SET(mkc, key, umr_en, 1);
		MLX5_SET(mkc, key, translations_octword_size, mr->capacity / MLXR_OCTOWORD);
		MLX5_SET(mkc, key, log_page_size, mr->region.page_shift);
	}
	if (mr->region.protection) {
		MLX5_SET(mkc, key, bsf_en, 1);
		MLX5_SET(mkc, key, bsf_octword_size, MLX5_MKEY_BSF_OCTO_SIZE);
	}

	err = mlxr_firmware(dev, "alloc_mr", "key", 0,
			    mlx5_core_create_mkey(dev->mdev, &mr->key, command, sizeof(command)));
	mr->region.ibmr.lkey = mr->key;
	mr->region.ibmr.rkey = mr->key;
	return err;
}

/* A list of one unit always travels inside its WQE, so the card never reads this copy. */
static bool list_is_mapped(const struct mlxr_mr *mr)
{
	return mr->capacity > MLXR_LIST_UNIT;
}

static int alloc_list(struct ib_device *ibdev, struct mlxr_mr *mr)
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

static void free_list(struct mlxr_dev *dev, void *of_mr)
{
	struct mlxr_mr *mr = of_mr;

	if (list_is_mapped(mr))
		ib_dma_unmap_single(&dev->ibdev, mr->region.list_dma, mr->capacity, DMA_TO_DEVICE);
	kfree(mr->region.list);
}

struct mlxr_mr *mlxr_key_create(struct ib_pd *pd, u8 mode, u32 max_entries, int access,
				struct mlxr_protection *protection)
{
	struct mlxr_mr *mr = kmem_cache_zalloc(mlxr_mr_slab, GFP_KERNEL);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->region.ibmr.device = pd->device;
	mr->region.ibmr.pd = pd;
	mr->region.access_mode = mode;
	mr->region.page_shift = mode == MLX5_MKC_ACCESS_MODE_MTT ? PAGE_SHIFT : 0;
	mr->region.protection = protection;
	mr->region.list_bytes = protection ? MLXR_LIST_UNIT : 0;
	mr->max_entries = max_entries;
	mr->capacity = ALIGN(mlxr_list_bytes(mr, max_entries), MLXR_LIST_UNIT) ?:
		       mr->region.list_bytes;

	err = max_entries ? alloc_list(pd->device, mr) : 0;
	if (!err) {
		err = create_in_firmware(mr, access);
		if (!err)
			return mr;
		free_list(to_mlxr_dev(pd->device), mr);
	}
	kmem_cache_free(mlxr_mr_slab, mr);
	return ERR_PTR(err);
}

void mlxr_key_destroy(struct mlxr_mr *mr)
{
	struct mlxr_dev *dev = to_mlxr_dev(mr->region.ibmr.device);
	bool has_list = mr->region.access_mode != MLX5_MKC_ACCESS_MODE_PA;

	if (mlxr_cmd_destroy_key(dev, mr->key)) {
		free_list(dev, mr);
	} else if (has_list) {
		/* A peer may know the key, and the consumer frees its pages next. */
		if (mlxr_umr_revoke(dev, mr->key))
			mlxr_card_stop(dev, "key", mr->key);
		mlxr_keep(dev, free_list, mr, sizeof(*mr));
	}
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
