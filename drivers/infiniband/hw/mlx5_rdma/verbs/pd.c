// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "verbs/verbs.h"

int mlxr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlxr_pd *pd = container_of(ibpd, struct mlxr_pd, ibpd);

	return mlx5_core_alloc_pd(to_mlxr_dev(ibpd->device)->mdev, &pd->number);
}

int mlxr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibpd->device);
	u32 pdn = mlxr_pd_number(ibpd);

	mlxr_destroyed(dev, "PD", pdn, mlx5_core_dealloc_pd(dev->mdev, pdn));
	return 0;
}
