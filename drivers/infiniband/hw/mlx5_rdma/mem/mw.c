// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A memory window is a free key with a short list of ranges, which the library binds by UMR. */
#include "mem/mr.h"
#include "user/abi.h"

int mlxr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mlxr_indirect_key *window = &container_of(ibmw, struct mlxr_mw, ibmw)->window;
	struct mlxr_dev *dev = to_mlxr_dev(ibmw->device);
	struct mlxr_mkey_shape shape = {
		.access_mode = MLX5_MKC_ACCESS_MODE_KLMS,
		.is_free = true,
		.allows_remote_invalidation = ibmw->type == IB_MW_TYPE_2,
	};
	struct mlx5_ib_alloc_mw request;
	struct mlxr_refusal why = {};
	u32 klms;
	int err;

	err = mlxr_user_read(udata, &request, sizeof(request), 0, &why);
	if (!err && (!dev->caps.key_lists || request.comp_mask))
		return -EOPNOTSUPP;
	if (!err)
		err = mlxr_user_check_reserved(&why, request.reserved1 | request.reserved2);
	if (err)
		return mlxr_log_refusal(dev, "alloc_mw", 0, &why, err);

	klms = max_t(u32, request.num_klms, 1);
	shape.octowords = ALIGN(klms, MLXR_LIST_UNIT / MLXR_OCTOWORD);
	err = mlxr_mkey_create(dev, "alloc_mw", &window->key.mkey, ibmw->pd, &shape);
	if (err)
		return err;
	ibmw->rkey = window->key.mkey.key;
	err = mlxr_indirect_key_publish(dev, window, mlxr_pd_id(ibmw->pd).number, klms);
	if (err)
		mlxr_dealloc_mw(ibmw);
	return err;
}

int mlxr_dealloc_mw(struct ib_mw *ibmw)
{
	struct mlxr_indirect_key *window = &container_of(ibmw, struct mlxr_mw, ibmw)->window;
	struct mlxr_dev *dev = to_mlxr_dev(ibmw->device);

	mlxr_indirect_key_withdraw(dev, window);
	mlxr_odp_key_destroy(dev, &window->key);
	return 0;
}
