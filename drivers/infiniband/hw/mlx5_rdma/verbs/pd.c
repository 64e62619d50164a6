// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains and XRC domains, which are only numbers. */
#include "fw/command.h"
#include "user/abi.h"
#include "verbs/verbs.h"

int mlxr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlxr_pd *pd = container_of(ibpd, struct mlxr_pd, ibpd);
	struct mlxr_dev *dev = to_mlxr_dev(ibpd->device);
	struct mlxr_refusal why;
	int err;

	err = mlxr_user_read_nothing(udata, &why) ?:
	      mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_PD, &pd->number);
	if (err)
		return err;
	err = mlxr_user_write_number(udata, pd->number, &why);
	if (!err)
		return 0;
	mlxr_dealloc_pd(ibpd, udata);
	return mlxr_log_refusal(dev, "alloc_pd", 0, &why, err);
}

int mlxr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	mlxr_cmd_destroy(to_mlxr_dev(ibpd->device), MLX5_CMD_OP_DEALLOC_PD, "PD",
			 mlxr_pd_number(ibpd));
	return 0;
}

int mlxr_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibxrcd->device);

	if (!dev->caps.xrc)
		return -EOPNOTSUPP;
	return mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_XRCD, &to_mlxr_xrcd(ibxrcd)->number);
}

int mlxr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	mlxr_cmd_destroy(to_mlxr_dev(ibxrcd->device), MLX5_CMD_OP_DEALLOC_XRCD, "XRC domain",
			 to_mlxr_xrcd(ibxrcd)->number);
	return 0;
}
