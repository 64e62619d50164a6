// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mem/fastreg.h"

static struct ib_mr *create_mr(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 entries, int access)
{
	struct mlxr_mr *mr = mlxr_kernel_mr_create(pd, kind, entries, access);

	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->region.ibmr;
}

struct ib_mr *mlxr_get_dma_mr(struct ib_pd *pd, int access)
{
	return create_mr(pd, MLXR_MR_DMA, 0, access);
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

	return create_mr(pd, gaps ? MLXR_MR_GAPS : MLXR_MR_PAGES, max(max_entries, 1U), 0);
}

int mlxr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);

	if (mr->kind == MLXR_MR_PINNED)
		return mlxr_pinned_mr_destroy(ibmr, udata);
	if (mr->kind == MLXR_MR_DEVICE)
		return mlxr_memic_mr_destroy(ibmr, udata);
	if (mr->kind == MLXR_MR_INTEGRITY)
		mlxr_integrity_destroy(ibmr);
	else
		mlxr_kernel_mr_destroy(mr);
	return 0;
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlx5_mtt *pages = mr->region.list;

	if (unlikely(mr->entries == mr->max_entries))
		return -ENOMEM;
	pages[mr->entries++].ptag = mlxr_mtt(address);
	return 0;
}

/*
 * The common list, whose elements meet at page edges and all fit, needs no call for each page.
 * Returns false for any other.
 */
static bool list_whole(struct mlxr_mr *mr, struct scatterlist *sg, int count, u32 page_size)
{
	__be64 *first = mr->region.list, *entry = first, *limit = first + mr->max_entries;
	u64 iova = sg_dma_address(sg), page = iova & ~(page_size - 1ULL), end = iova, length = 0;

	for (;;) {
		end += sg_dma_len(sg);
		length += sg_dma_len(sg);
		do {
			if (unlikely(entry == limit))
				return false;
			*entry++ = mlxr_mtt(page);
			page += page_size;
		} while (page < end);
		if (!--count)
			break;
		sg = sg_next(sg);
		if (unlikely(page != end || !IS_ALIGNED(sg_dma_address(sg), page_size)))
			return false;
		page = sg_dma_address(sg);
		end = page;
	}
	mr->entries = entry - first;
	mr->region.ibmr.iova = iova;
	mr->region.ibmr.length = length;
	return true;
}

static noinline __cold int refuse_page_size(struct ib_mr *ibmr)
{
	struct mlxr_refusal why;

	mlxr_refuse(&why, -EINVAL, "page size", ibmr->page_size,
		    "is not a power of two of at least", MLX5_ADAPTER_PAGE_SIZE);
	return mlxr_log_refusal(to_mlxr_dev(ibmr->device), "map_mr_sg", 0, &why, -EINVAL);
}

static int list_pages(struct mlxr_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct ib_mr *ibmr = &mr->region.ibmr;

	if (unlikely(!is_power_of_2(ibmr->page_size) || ibmr->page_size < MLX5_ADAPTER_PAGE_SIZE))
		return refuse_page_size(ibmr);
	mr->region.page_shift = ilog2(ibmr->page_size);
	if (likely(count > 0 && !(offset && *offset) &&
		   list_whole(mr, sgl, count, ibmr->page_size)))
		return count;
	return ib_sg_to_pages(ibmr, sgl, count, offset, add_page);
}

/* Each element is a range of its own, so elements need not meet at page edges. */
static int list_ranges(struct mlxr_mr *mr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	if (likely(count > 0))
		mr->region.ibmr.iova = sg_dma_address(sgl) + (offset ? *offset : 0);
	return mlxr_list_add_ranges(mr, sgl, count, offset);
}

int mlxr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	int mapped;

	if (unlikely(!mr->region.list))
		return -EINVAL;
	mlxr_list_open(mr);
	mapped = mr->region.access_mode == MLX5_MKC_ACCESS_MODE_KLMS ?
		 list_ranges(mr, sgl, count, offset) : list_pages(mr, sgl, count, offset);
	mlxr_list_close(mr);
	return mapped;
}
