// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MRs that check, insert or strip T10 protection information. */
#include "datapath/queues.h"
#include "mem/fastreg.h"

struct integrity_parts {
	struct mlxr_protection protection;
	/* Of the memory domain, and of the wire's. */
	struct mlxr_object psvs[2];
};

static void free_protection(struct mlxr_dev *dev, struct mlxr_protection *protection)
{
	struct integrity_parts *parts = container_of(protection, typeof(*parts), protection);

	mlxr_kernel_mr_destroy(to_mlxr_mr(&protection->inner->ibmr));
	mlxr_object_destroy(dev, &parts->psvs[0]);
	mlxr_object_destroy(dev, &parts->psvs[1]);
	kfree(parts);
}

static struct mlxr_protection *alloc_protection(struct mlxr_dev *dev, struct ib_pd *pd, u32 entries)
{
	struct integrity_parts *parts = kzalloc(sizeof(*parts), GFP_KERNEL);
	struct mlxr_mr *inner;
	int err;

	if (!parts)
		return ERR_PTR(-ENOMEM);
	inner = mlxr_kernel_mr_create(pd, MLXR_MR_GAPS, entries, 0);
	if (IS_ERR(inner)) {
		kfree(parts);
		return ERR_CAST(inner);
	}
	parts->protection.inner = &inner->region;
	parts->psvs[0].uses.pd = mlxr_pd_id(pd);
	err = mlxr_object_create(dev, parts->psvs, MLXR_PSV, NULL);
	if (err) {
		free_protection(dev, &parts->protection);
		return ERR_PTR(err);
	}
	parts->protection.memory_psv = parts->psvs[0].id.number;
	parts->protection.wire_psv = parts->psvs[1].id.number;
	parts->protection.expected_errors = 1;
	return &parts->protection;
}

struct ib_mr *mlxr_alloc_mr_integrity(struct ib_pd *pd, u32 data_entries, u32 meta_entries)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_protection *protection;
	struct mlxr_refusal why;
	struct mlxr_mr *mr;
	int err;

	if (!dev->caps.wq.signatures)
		return ERR_PTR(-EOPNOTSUPP);
	if (mlxr_check_limit(&why, "the sum of both max_num_sg", (u64)data_entries + meta_entries,
			     dev->caps.max_list_entries))
		return ERR_PTR(mlxr_log_refusal(dev, "alloc_mr_integrity", 0, &why, -EINVAL));

	protection = alloc_protection(dev, pd, data_entries + meta_entries);
	if (IS_ERR(protection))
		return ERR_CAST(protection);
	mr = mlxr_kernel_mr_create(pd, MLXR_MR_INTEGRITY, 0, 0);
	if (IS_ERR(mr)) {
		free_protection(dev, protection);
		return ERR_CAST(mr);
	}
	mr->region.protection = protection;
	err = xa_insert_irq(&dev->datapath->signatures, mr->mkey.object.id.number, protection,
			    GFP_KERNEL);
	if (err) {
		mlxr_integrity_destroy(&mr->region.ibmr);
		return ERR_PTR(err);
	}
	return &mr->region.ibmr;
}

void mlxr_integrity_destroy(struct ib_mr *ibmr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibmr->device);
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlxr_protection *protection = mr->region.protection;

	/* Firmware reuses the index at once. */
	xa_erase_irq(&dev->datapath->signatures, mr->mkey.object.id.number);
	mlxr_kernel_mr_destroy(mr);
	free_protection(dev, protection);
}

/* One element needs no key but the PD's. */
static struct ib_sge direct_range(struct ib_mr *ibmr, struct scatterlist *sg, int count,
				  unsigned int *offset)
{
	u32 skip = offset ? *offset : 0;

	if (!count)
		return (struct ib_sge){};
	return (struct ib_sge){ sg_dma_address(sg) + skip, sg_dma_len(sg) - skip,
				ibmr->pd->local_dma_lkey };
}

static int inner_range(struct mlxr_mr *inner, struct scatterlist *sg, int count,
		       unsigned int *offset, struct ib_sge *range)
{
	struct ib_mr *ibmr = &inner->region.ibmr;
	u64 start = ibmr->length;
	bool whole = !count || mlxr_list_add_ranges(inner, sg, count, offset) == count;

	*range = (struct ib_sge){ start, ibmr->length - start, inner->mkey.key };
	return whole && ibmr->length <= MLXR_SGE_MAX_BYTES ? 0 : -ENOMEM;
}

int mlxr_map_mr_sg_pi(struct ib_mr *ibmr, struct scatterlist *data, int data_count,
		      unsigned int *data_offset, struct scatterlist *meta, int meta_count,
		      unsigned int *meta_offset)
{
	struct mlxr_protection *protection = to_mlxr_region(ibmr)->protection;
	struct mlxr_mr *inner = to_mlxr_mr(&protection->inner->ibmr);
	int err = 0;

	if (data_count <= 0 || meta_count < 0)
		return -EINVAL;
	protection->needs_inner = data_count > 1 || meta_count > 1;
	if (protection->needs_inner) {
		mlxr_list_open(inner);
		err = inner_range(inner, data, data_count, data_offset, &protection->data);
		if (!err)
			err = inner_range(inner, meta, meta_count, meta_offset, &protection->meta);
		mlxr_list_close(inner);
	} else {
		protection->data = direct_range(ibmr, data, data_count, data_offset);
		protection->meta = direct_range(ibmr, meta, meta_count, meta_offset);
	}
	/* A mapping that failed cannot be registered. */
	if (err)
		protection->data.length = 0;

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
