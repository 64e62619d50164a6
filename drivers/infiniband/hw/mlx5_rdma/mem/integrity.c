// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MRs that check, insert or strip T10 protection information. */
#include "datapath/queues.h"
#include "mem/fastreg.h"
#include "mem/list.h"

/* The card follows a list of pages faster than one of ranges, but only the second can have gaps. */
enum { INNER_PAGES, INNER_RANGES, INNER_KEYS };

struct integrity_parts {
	struct mlxr_protection protection;
	struct mlxr_mr *inner[INNER_KEYS];
	/* Of the memory domain, and of the wire's. */
	struct mlxr_object psvs[2];
};

static struct integrity_parts *parts_of(const struct mlxr_mr *mr)
{
	return container_of(mr->region.protection, struct integrity_parts, protection);
}

static void free_parts(struct mlxr_dev *dev, struct integrity_parts *parts)
{
	int i;

	for (i = 0; i < INNER_KEYS && !IS_ERR_OR_NULL(parts->inner[i]); i++)
		mlxr_kernel_mr_destroy(parts->inner[i]);
	mlxr_object_destroy(dev, &parts->psvs[0]);
	mlxr_object_destroy(dev, &parts->psvs[1]);
	kfree(parts);
}

static int make_parts(struct ib_pd *pd, struct integrity_parts *parts, u32 max_entries)
{
	static const u8 kinds[] = { [INNER_PAGES] = MLXR_MR_PAGES, [INNER_RANGES] = MLXR_MR_GAPS };
	int err, i;

	for (i = 0; i < INNER_KEYS; i++) {
		parts->inner[i] = mlxr_kernel_mr_create(pd, kinds[i], max_entries, 0);
		if (IS_ERR(parts->inner[i]))
			return PTR_ERR(parts->inner[i]);
	}
	parts->psvs[0].uses.pd = mlxr_pd_id(pd);
	err = mlxr_object_create(to_mlxr_dev(pd->device), parts->psvs, MLXR_PSV, NULL);
	parts->protection.memory_psv = parts->psvs[0].id.number;
	parts->protection.wire_psv = parts->psvs[1].id.number;
	parts->protection.expected_errors = 1;
	return err;
}

struct mlxr_mr *mlxr_integrity_create(struct ib_pd *pd, u32 max_entries)
{
	struct integrity_parts *parts = kzalloc(sizeof(*parts), GFP_KERNEL);
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_mr *mr;
	int err;

	if (!parts)
		return ERR_PTR(-ENOMEM);
	err = make_parts(pd, parts, max_entries);
	mr = err ? ERR_PTR(err) : mlxr_kernel_mr_create(pd, MLXR_MR_INTEGRITY, max_entries, 0);
	if (IS_ERR(mr)) {
		free_parts(dev, parts);
		return mr;
	}
	mr->region.protection = &parts->protection;
	err = xa_insert_irq(&dev->datapath->signatures, mr->mkey.object.id.number,
			    &parts->protection, GFP_KERNEL);
	if (err) {
		mlxr_integrity_destroy(mr);
		return ERR_PTR(err);
	}
	return mr;
}

void mlxr_integrity_destroy(struct mlxr_mr *mr)
{
	struct mlxr_dev *dev = to_mlxr_dev(mr->region.ibmr.device);
	struct integrity_parts *parts = parts_of(mr);

	/* Firmware reuses the index at once. */
	xa_erase_irq(&dev->datapath->signatures, mr->mkey.object.id.number);
	mlxr_kernel_mr_destroy(mr);
	free_parts(dev, parts);
}

size_t mlxr_integrity_bytes(const struct mlxr_mr *mr)
{
	const struct integrity_parts *parts = parts_of(mr);

	return sizeof(*parts) + mlxr_kernel_mr_bytes(mr) +
	       mlxr_kernel_mr_bytes(parts->inner[INNER_PAGES]) +
	       mlxr_kernel_mr_bytes(parts->inner[INNER_RANGES]);
}

/* The card's count of errors stays with the key, so ours does too. */
int mlxr_integrity_scrub(struct mlxr_mr *mr)
{
	struct integrity_parts *parts = parts_of(mr);
	int err = mlxr_kernel_mr_scrub(mr), i;

	for (i = 0; i < INNER_KEYS && !err; i++)
		err = mlxr_kernel_mr_scrub(parts->inner[i]);
	parts->protection.data = (struct ib_sge){};
	parts->protection.meta = (struct ib_sge){};
	return err;
}

/* The data or the metadata of a mapping. */
struct elements {
	struct scatterlist *sg;
	int count;
	unsigned int *offset;
};

static u32 skipped(struct elements from)
{
	return from.offset ? *from.offset : 0;
}

/* One element needs no key but the PD's. */
static struct ib_sge direct_range(struct ib_mr *ibmr, struct elements from)
{
	if (!from.count)
		return (struct ib_sge){};
	return (struct ib_sge){ sg_dma_address(from.sg) + skipped(from),
				sg_dma_len(from.sg) - skipped(from), ibmr->pd->local_dma_lkey };
}

/* Data and metadata each start on a page of their own in the key. */
static bool add_as_pages(struct mlxr_mr *inner, struct elements from, struct ib_sge *range)
{
	u32 page_size = BIT(inner->region.page_shift);
	u64 start = (u64)inner->entries * page_size;
	s64 length;

	*range = (struct ib_sge){};
	if (!from.count)
		return true;
	if (skipped(from))
		return false;
	length = mlxr_list_add_pages(inner, from.sg, from.count, page_size);
	if (length < 0 || length > MLXR_SGE_MAX_BYTES)
		return false;
	start += sg_dma_address(from.sg) & (page_size - 1);
	*range = (struct ib_sge){ start, length, inner->mkey.key };
	inner->region.ibmr.length = start + length;
	return true;
}

static bool add_as_ranges(struct mlxr_mr *inner, struct elements from, struct ib_sge *range)
{
	struct ib_mr *ibmr = &inner->region.ibmr;
	u64 start = ibmr->length;
	bool whole = !from.count ||
		     mlxr_list_add_ranges(inner, from.sg, from.count, from.offset) == from.count;

	*range = (struct ib_sge){ start, ibmr->length - start, inner->mkey.key };
	return whole && ibmr->length <= MLXR_SGE_MAX_BYTES;
}

static bool join_in(struct mlxr_mr *mr, int which, struct elements data, struct elements meta)
{
	struct mlxr_protection *protection = mr->region.protection;
	struct mlxr_mr *inner = parts_of(mr)->inner[which];
	bool fits;

	protection->inner = &inner->region;
	inner->region.ibmr.pd = mr->region.ibmr.pd;
	mlxr_list_open(inner);
	if (which == INNER_PAGES) {
		inner->region.page_shift = ilog2(mr->region.ibmr.page_size);
		fits = add_as_pages(inner, data, &protection->data) &&
		       add_as_pages(inner, meta, &protection->meta);
	} else {
		fits = add_as_ranges(inner, data, &protection->data) &&
		       add_as_ranges(inner, meta, &protection->meta);
	}
	mlxr_list_close(inner);
	return fits;
}

static noinline int join(struct mlxr_mr *mr, struct elements data, struct elements meta)
{
	if (mlxr_is_page_size(mr->region.ibmr.page_size) && join_in(mr, INNER_PAGES, data, meta))
		return 0;
	if (join_in(mr, INNER_RANGES, data, meta))
		return 0;
	/* A mapping that failed cannot be registered. */
	mr->region.protection->data.length = 0;
	return -ENOMEM;
}

int mlxr_map_mr_sg_pi(struct ib_mr *ibmr, struct scatterlist *data_sg, int data_count,
		      unsigned int *data_offset, struct scatterlist *meta_sg, int meta_count,
		      unsigned int *meta_offset)
{
	struct mlxr_protection *protection = to_mlxr_region(ibmr)->protection;
	const struct elements data = { data_sg, data_count, data_offset };
	const struct elements meta = { meta_sg, meta_count, meta_offset };
	int err = 0;

	if (data_count <= 0 || meta_count < 0)
		return -EINVAL;
	protection->needs_inner = data_count > 1 || meta_count > 1;
	if (protection->needs_inner) {
		err = join(to_mlxr_mr(ibmr), data, meta);
	} else {
		protection->data = direct_range(ibmr, data);
		protection->meta = direct_range(ibmr, meta);
	}
	ibmr->iova = 0;
	ibmr->length = (u64)protection->data.length + protection->meta.length;
	ibmr->sig_attrs->meta_length = protection->meta.length;
	return err;
}

/* An error stays until it is read here, also across registrations. */
int mlxr_check_mr_status(struct ib_mr *ibmr, u32 mask, struct ib_mr_status *status)
{
	struct mlxr_protection *protection = to_mlxr_region(ibmr)->protection;
	struct xarray *signatures = &to_mlxr_dev(ibmr->device)->datapath->signatures;
	unsigned long flags;

	status->fail_status = 0;
	if (mask & ~IB_MR_CHECK_SIG_STATUS || (mask && !protection))
		return -EINVAL;
	/* The error was polled ahead of the completion that brings the consumer here. */
	if (!mask || likely(!READ_ONCE(protection->failed)))
		return 0;

	xa_lock_irqsave(signatures, flags);
	status->fail_status = IB_MR_CHECK_SIG_STATUS;
	status->sig_err = protection->error;
	WRITE_ONCE(protection->failed, false);
	xa_unlock_irqrestore(signatures, flags);
	return 0;
}
