// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A memory window is a free key with a short list of ranges, which the library binds by UMR. */
#include "mem/mr.h"
#include "user/abi.h"
#include "wq/segments.h"

static int create_key(struct mlxr_dev *dev, struct mlxr_mw *mw, u32 ranges)
{
	u32 command[MLX5_ST_SZ_DW(create_mkey_in)] __aligned(8) = {};
	struct mlx5_mkey_seg *key = (void *)MLX5_ADDR_OF(create_mkey_in, command,
							 memory_key_mkey_entry);
	u32 tag = atomic_inc_return(&dev->last_key_tag) & MLXR_MKEY_TAG;

	*key = (struct mlx5_mkey_seg){
		.status = MLX5_MKEY_STATUS_FREE,
		.flags = MLX5_PERM_UMR_EN | mlxr_mkey_rights(0) | MLX5_MKC_ACCESS_MODE_KLMS,
		.qpn_mkey7_0 = cpu_to_be32((u32)MLXR_MKEY_ANY_QP << 8 | tag),
		.flags_pd =
			cpu_to_be32(mlxr_pd_number(mw->ibmw.pd) |
				    (mw->ibmw.type == IB_MW_TYPE_2 ? MLX5_MKEY_REMOTE_INVAL : 0)),
		.xlt_oct_size = cpu_to_be32(ALIGN(ranges, MLXR_LIST_UNIT / MLXR_OCTOWORD)),
	};
	return mlxr_firmware(dev, "alloc_mw", "window", 0,
			     mlx5_core_create_mkey(dev->mdev, &mw->key.key, command,
						   sizeof(command)));
}

int mlxr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mlxr_mw *mw = container_of(ibmw, struct mlxr_mw, ibmw);
	struct mlxr_dev *dev = to_mlxr_dev(ibmw->device);
	struct mlx5_ib_alloc_mw request;
	struct mlxr_refusal why;
	int err;

	err = mlxr_user_check_features(&why, true, dev->caps.key_lists) ?:
	      mlxr_user_read(udata, &request, sizeof(request), 0, &why) ?:
	      mlxr_user_check_features(&why, request.comp_mask, 0) ?:
	      mlxr_user_check_reserved(&why, request.reserved1 | request.reserved2);
	if (err)
		return mlxr_log_refusal(dev, "alloc_mw", 0, &why, err);
	mlxr_owner_init(&mw->owner, ibmw->pd, request.num_klms ?: 1);
	mw->key.owner = &mw->owner;
	err = create_key(dev, mw, mw->owner.ranges);
	if (err)
		return err;
	ibmw->rkey = mw->key.key;
	err = mlxr_paged_key_publish(dev, &mw->key);
	if (err)
		mlxr_paged_key_destroy(dev, &mw->key);
	return err;
}

int mlxr_dealloc_mw(struct ib_mw *ibmw)
{
	struct mlxr_mw *mw = container_of(ibmw, struct mlxr_mw, ibmw);

	mlxr_owner_retire(&mw->owner);
	mlxr_paged_key_destroy(to_mlxr_dev(ibmw->device), &mw->key);
	return 0;
}
