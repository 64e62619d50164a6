// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MRs that check, insert or strip T10 protection information. */
#include "fw/command.h"
#include "mem/key.h"
#include "mem/mr.h"
#include "wq/segments.h"

static void free_protection(struct mlxr_dev *dev, struct mlxr_protection *protection)
{
	mlxr_key_destroy(to_mlxr_mr(&protection->inner->ibmr));
	mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_PSV, "PSV", protection->memory_psv);
	mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_PSV, "PSV", protection->wire_psv);
	kfree(protection);
}

static struct mlxr_protection *alloc_protection(struct mlxr_dev *dev, struct ib_pd *pd, u32 entries)
{
	struct mlxr_protection *protection = kzalloc(sizeof(*protection), GFP_KERNEL);
	struct mlxr_mr *inner;
	u32 psvs[2];
	int err;

	if (!protection)
		return ERR_PTR(-ENOMEM);
	inner = mlxr_key_create(pd, MLX5_MKC_ACCESS_MODE_KLMS, entries, 0, NULL);
	err = PTR_ERR_OR_ZERO(inner) ?:
	      mlxr_firmware(dev, "alloc_mr_integrity", "pair of seeds", 0,
			    mlx5_core_create_psv(dev->mdev, mlxr_pd_number(pd), ARRAY_SIZE(psvs),
						 psvs));
	if (err) {
		if (!IS_ERR(inner))
			mlxr_key_destroy(inner);
		kfree(protection);
		return ERR_PTR(err);
	}
	protection->inner = &inner->region;
	protection->memory_psv = psvs[0];
	protection->wire_psv = psvs[1];
	protection->expected_errors = 1;
	return protection;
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
	mr = mlxr_key_create(pd, MLX5_MKC_ACCESS_MODE_KLMS, 0, 0, protection);
	err = PTR_ERR_OR_ZERO(mr) ?:
	      xa_insert_irq(&dev->signatures, mlx5_mkey_to_idx(mr->key), protection, GFP_KERNEL);
	if (!err)
		return &mr->region.ibmr;

	if (!IS_ERR(mr))
		mlxr_key_destroy(mr);
	free_protection(dev, protection);
	return ERR_PTR(err);
}

void mlxr_integrity_destroy(struct ib_mr *ibmr)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibmr->device);
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlxr_protection *protection = mr->region.protection;

	/* Firmware reuses the index at once. */
	xa_erase_irq(&dev->signatures, mlx5_mkey_to_idx(mr->key));
	mlxr_key_destroy(mr);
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

	*range = (struct ib_sge){ start, ibmr->length - start, inner->key };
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
		err = inner_range(inner, data, data_count, data_offset, &protection->data) ?:
		      inner_range(inner, meta, meta_count, meta_offset, &protection->meta);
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
	struct xarray *signatures = &to_mlxr_dev(ibmr->device)->signatures;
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
