// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The verbs on the kernel's MRs. */
#include "mem/fastreg.h"
#include "mem/list.h"
#include "mem/mr_cache.h"
#include "wq/segments.h"

static struct ib_mr *to_ibmr(struct mlxr_mr *mr)
{
	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->region.ibmr;
}

struct ib_mr *mlxr_get_dma_mr(struct ib_pd *pd, int access)
{
	return to_ibmr(mlxr_kernel_mr_create(pd, MLXR_MR_DMA, 0, access));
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

	return to_ibmr(mlxr_mr_get(pd, gaps ? MLXR_MR_GAPS : MLXR_MR_PAGES, max(max_entries, 1U)));
}

struct ib_mr *mlxr_alloc_mr_integrity(struct ib_pd *pd, u32 data_entries, u32 meta_entries)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why;

	if (!dev->caps.wq.signatures)
		return ERR_PTR(-EOPNOTSUPP);
	if (mlxr_check_limit(&why, "the sum of both max_num_sg", (u64)data_entries + meta_entries,
			     dev->caps.max_list_entries))
		return ERR_PTR(mlxr_log_refusal(dev, "alloc_mr_integrity", 0, &why, -EINVAL));
	return to_ibmr(mlxr_mr_get(pd, MLXR_MR_INTEGRITY, max(data_entries + meta_entries, 1U)));
}

int mlxr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);

	if (mr->kind == MLXR_MR_PINNED)
		return mlxr_pinned_mr_destroy(ibmr, udata);
	if (mr->kind == MLXR_MR_DEVICE)
		return mlxr_memic_mr_destroy(ibmr, udata);
	if (mr->kind == MLXR_MR_DMA)
		mlxr_kernel_mr_destroy(mr);
	else
		mlxr_mr_put(mr);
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
	s64 length = -EINVAL;

	if (unlikely(!mlxr_is_page_size(ibmr->page_size)))
		return refuse_page_size(ibmr);
	mr->region.page_shift = __ffs(ibmr->page_size);
	if (likely(count > 0 && !(offset && *offset)))
		length = mlxr_list_add_pages(mr, sgl, count, ibmr->page_size);
	if (unlikely(length < 0))
		return ib_sg_to_pages(ibmr, sgl, count, offset, add_page);
	ibmr->iova = sg_dma_address(sgl);
	ibmr->length = length;
	return count;
}

static noinline int map_pages(struct mlxr_mr *mr, struct scatterlist *sgl, int count,
			      unsigned int *offset)
{
	int mapped;

	mlxr_list_open(mr);
	mapped = list_pages(mr, sgl, count, offset);
	mlxr_list_close(mr);
	return mapped;
}

/* Each element is a range of its own, so elements need not meet at page edges. */
static noinline int map_ranges(struct mlxr_mr *mr, struct scatterlist *sgl, int count,
			       unsigned int *offset)
{
	int mapped;

	if (likely(count > 0))
		mr->region.ibmr.iova = sg_dma_address(sgl) + (offset ? *offset : 0);
	mlxr_list_open(mr);
	mapped = mlxr_list_add_ranges(mr, sgl, count, offset);
	mlxr_list_close(mr);
	return mapped;
}

/* Most I/Os are one element within one page, whose size has been checked before. */
static __always_inline bool map_one_page(struct mlxr_mr *mr, const struct scatterlist *sg)
{
	struct mlxr_region *region = &mr->region;
	u64 size = BIT_ULL(region->page_shift), page = sg_dma_address(sg) & -size;
	__be64 *list = region->list;

	if (unlikely(region->ibmr.page_size != size || mr->needs_sync ||
		     sg_dma_address(sg) + sg_dma_len(sg) > page + size))
		return false;
	region->ibmr.iova = sg_dma_address(sg);
	region->ibmr.length = sg_dma_len(sg);
	region->list_bytes = MLXR_LIST_UNIT;
	mlxr_clear_segment(list, MLXR_LIST_UNIT);
	*list = mlxr_mtt(page);
	return true;
}

int mlxr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sgl, int count, unsigned int *offset)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);

	if (mr->kind != MLXR_MR_PAGES)
		return mr->kind == MLXR_MR_GAPS ? map_ranges(mr, sgl, count, offset) : -EINVAL;
	if (count == 1 && !(offset && *offset) && map_one_page(mr, sgl))
		return 1;
	return map_pages(mr, sgl, count, offset);
}
