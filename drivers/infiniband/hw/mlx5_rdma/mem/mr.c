// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-mapping.h>

#include "fw/command.h"
#include "mem/mr.h"
#include "wq/segments.h"

struct mlxr_mr {
	struct mlxr_region region;
	u32 key;
	u32 entries;
	u32 max_entries;
	/* The size of the list's buffer. */
	u32 capacity;
};

static struct mlxr_mr *to_mlxr_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mlxr_mr, region.ibmr);
}

static int create_key(struct ib_pd *pd, struct mlxr_mr *mr, int access)
{
	u32 command[MLX5_ST_SZ_DW(create_mkey_in)] __aligned(8) = {};
	void *key = MLX5_ADDR_OF(create_mkey_in, command, memory_key_mkey_entry);
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	u8 mode = mr->region.access_mode;
	int err;

	((struct mlx5_mkey_seg *)key)->flags = mlxr_mkey_rights(access) | mode;
	MLX5_SET(mkc, key, pd, mlxr_pd_number(pd));
	MLX5_SET(mkc, key, qpn, MLXR_MKEY_ANY_QP);
	/* Firmware reuses an index at once, and a new tag keeps the old key from working. */
	MLX5_SET(mkc, key, mkey_7_0, atomic_inc_return(&dev->last_key_tag));
	/* Kernel consumers wait for a completion before they read, so order within is free. */
	MLX5_SET(mkc, key, relaxed_ordering_read, dev->caps.relaxed_reads);
	MLX5_SET(mkc, key, relaxed_ordering_write, dev->caps.relaxed_writes);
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

	err = mlx5_core_create_mkey(dev->mdev, &mr->key, command, sizeof(command));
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

static void free_mr(struct ib_device *ibdev, struct mlxr_mr *mr)
{
	if (list_is_mapped(mr))
		ib_dma_unmap_single(ibdev, mr->region.list_dma, mr->capacity, DMA_TO_DEVICE);
	kfree(mr->region.list);
	kfree(mr);
}

static u32 list_bytes(const struct mlxr_mr *mr, u32 entries)
{
	return entries * (mr->region.access_mode == MLX5_MKC_ACCESS_MODE_KLMS ?
			  sizeof(struct mlx5_klm) : sizeof(struct mlx5_mtt));
}

static struct ib_mr *create_mr(struct ib_pd *pd, u8 mode, u32 max_entries, int access)
{
	struct mlxr_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->region.access_mode = mode;
	mr->region.page_shift = mode == MLX5_MKC_ACCESS_MODE_MTT ? PAGE_SHIFT : 0;
	mr->max_entries = max_entries;
	mr->capacity = ALIGN(list_bytes(mr, max_entries), MLXR_LIST_UNIT);

	err = max_entries ? alloc_list(pd->device, mr) : 0;
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	err = create_key(pd, mr, access);
	if (err) {
		free_mr(pd->device, mr);
		return ERR_PTR(err);
	}
	return &mr->region.ibmr;
}

struct ib_mr *mlxr_get_dma_mr(struct ib_pd *pd, int access)
{
	return create_mr(pd, MLX5_MKC_ACCESS_MODE_PA, 0, access);
}

struct ib_mr *mlxr_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_entries)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	bool gaps = type == IB_MR_TYPE_SG_GAPS;
	struct mlxr_refusal why;
	int err;

	if (type != IB_MR_TYPE_MEM_REG && !(gaps && dev->caps.key_lists))
		err = mlxr_refuse_value(&why, -EOPNOTSUPP, "the device lacks MR type", type);
	else
		err = mlxr_check_limit(&why, "max_num_sg", max_entries, dev->caps.max_list_entries);
	if (err)
		return ERR_PTR(mlxr_log_refusal(dev, "alloc_mr", 0, &why, err));

	return create_mr(pd, gaps ? MLX5_MKC_ACCESS_MODE_KLMS : MLX5_MKC_ACCESS_MODE_MTT,
			 max(max_entries, 1U), 0);
}

/* The RDMA core serves kernel consumers only on a device that has this operation. */
struct ib_mr *mlxr_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       MLXR_REG_MR_UDATA *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

int mlxr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibmr->device);
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);

	if (mlxr_destroyed(dev, "key", mr->key, mlx5_core_destroy_mkey(dev->mdev, mr->key)))
		free_mr(&dev->ibdev, mr);
	return 0;
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlx5_mtt *pages = mr->region.list;

	if (unlikely(mr->entries == mr->max_entries))
		return -ENOMEM;
	pages[mr->entries++].ptag = cpu_to_be64(address | MLX5_EN_RD | MLX5_EN_WR);
	return 0;
}

static int list_pages(struct mlxr_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct ib_mr *ibmr = &mr->region.ibmr;
	struct mlxr_refusal why;

	if (unlikely(!is_power_of_2(ibmr->page_size) || ibmr->page_size < MLX5_ADAPTER_PAGE_SIZE)) {
		mlxr_refuse(&why, -EINVAL, "page size", ibmr->page_size,
			    "is not a power of two of at least", MLX5_ADAPTER_PAGE_SIZE);
		return mlxr_log_refusal(to_mlxr_dev(ibmr->device), "map_mr_sg", 0, &why, -EINVAL);
	}
	mr->region.page_shift = ilog2(ibmr->page_size);
	return ib_sg_to_pages(ibmr, sgl, count, offset, add_page);
}

/* Each element becomes a range of the PD's DMA key, so elements need not meet at page edges. */
static int list_ranges(struct mlxr_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct ib_mr *ibmr = &mr->region.ibmr;
	struct mlx5_klm *ranges = mr->region.list;
	u32 skip = offset ? *offset : 0;
	struct scatterlist *sg;
	int mapped;

	if (unlikely(count <= 0 || skip > sg_dma_len(sgl)))
		return -EINVAL;
	ibmr->iova = sg_dma_address(sgl) + skip;
	ibmr->length = 0;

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

int mlxr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlxr_region *region = &mr->region;
	int mapped;
	u32 used;

	if (unlikely(!region->list))
		return -EINVAL;
	/* The card has held the list only if the last mapping went by pointer. */
	if (region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_cpu(ibmr->device, region->list_dma, region->list_bytes,
					   DMA_TO_DEVICE);

	mr->entries = 0;
	mapped = region->access_mode == MLX5_MKC_ACCESS_MODE_KLMS ?
		 list_ranges(mr, sgl, count, offset) : list_pages(mr, sgl, count, offset);

	/* A consumer may lengthen the MR, and must not reach the pages of an earlier mapping. */
	used = list_bytes(mr, mr->entries);
	region->list_bytes = ALIGN(used, MLXR_LIST_UNIT);
	memset(region->list + used, 0, region->list_bytes - used);

	if (region->list_bytes > MLXR_LIST_UNIT)
		ib_dma_sync_single_for_device(ibmr->device, region->list_dma, region->list_bytes,
					      DMA_TO_DEVICE);
	return mapped;
}
