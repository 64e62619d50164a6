// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A memory window is a free key with a short list of ranges, which the library binds by UMR. */
#include "mem/mr.h"
#include "user/abi.h"

static void release_window(struct kref *users)
{
	complete(&container_of(users, struct mlxr_mw, owner.users)->unused);
}

/* A fault holds a window only while firmware says where it leads. */
static void destroy_window(struct mlxr_dev *dev, struct mlxr_mw *mw)
{
	mlxr_owner_put(&mw->owner);
	wait_for_completion(&mw->unused);
	mlxr_odp_key_destroy(dev, &mw->key);
}

int mlxr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mlxr_mw *mw = container_of(ibmw, struct mlxr_mw, ibmw);
	struct mlxr_dev *dev = to_mlxr_dev(ibmw->device);
	struct mlxr_mkey_shape shape = {
		.access_mode = MLX5_MKC_ACCESS_MODE_KLMS,
		.is_free = true,
		.allows_remote_invalidation = ibmw->type == IB_MW_TYPE_2,
	};
	struct mlx5_ib_alloc_mw request;
	struct mlxr_refusal why = {};
	int err;

	err = mlxr_user_read(udata, &request, sizeof(request), 0, &why);
	if (!err && (!dev->caps.key_lists || request.comp_mask))
		return -EOPNOTSUPP;
	if (!err)
		err = mlxr_user_check_reserved(&why, request.reserved1 | request.reserved2);
	if (err)
		return mlxr_log_refusal(dev, "alloc_mw", 0, &why, err);

	init_completion(&mw->unused);
	mlxr_owner_init(&mw->owner, ibmw->pd, max_t(u32, request.num_klms, 1), release_window);
	mw->key.owner = &mw->owner;
	shape.octowords = ALIGN(mw->owner.klms, MLXR_LIST_UNIT / MLXR_OCTOWORD);
	err = mlxr_mkey_create(dev, "alloc_mw", &mw->key.mkey, ibmw->pd, &shape);
	if (err)
		return err;
	ibmw->rkey = mw->key.mkey.key;
	err = mlxr_odp_key_publish(dev, &mw->key);
	if (err)
		destroy_window(dev, mw);
	return err;
}

int mlxr_dealloc_mw(struct ib_mw *ibmw)
{
	destroy_window(to_mlxr_dev(ibmw->device), container_of(ibmw, struct mlxr_mw, ibmw));
	return 0;
}
