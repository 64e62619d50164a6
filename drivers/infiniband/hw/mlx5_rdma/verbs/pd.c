// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains and XRC domains, which are only numbers. */
#include "mem/mr_cache.h"
#include "odp/odp.h"
#include "user/ucontext.h"
#include "verbs/verbs.h"

static int alloc_kernel_pd(struct mlxr_dev *dev, struct mlxr_pd *pd)
{
	int err = mlxr_shelf_open(dev, pd);

	if (err || mlxr_object_exists(&pd->object))
		return err;
	err = mlxr_object_create(dev, &pd->object, MLXR_PD, NULL);
	if (err)
		mlxr_shelf_leave(dev, pd);
	return err;
}

int mlxr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlxr_pd *pd = container_of(ibpd, struct mlxr_pd, ibpd);
	struct mlxr_dev *dev = to_mlxr_dev(ibpd->device);
	struct mlxr_refusal why = {};
	int err;

	if (!udata && ibpd->res.kern_name)
		return alloc_kernel_pd(dev, pd);
	if (mlxr_user_read_nothing(udata))
		return -EOPNOTSUPP;
	pd->object.uid = mlxr_uid(mlxr_ucontext_of(udata));
	err = mlxr_object_create(dev, &pd->object, MLXR_PD, NULL);
	if (!err)
		err = mlxr_user_write_number(udata, pd->object.id.number, &why);
	if (err)
		mlxr_object_destroy(dev, &pd->object);
	return mlxr_log_refusal(dev, "alloc_pd", 0, &why, err);
}

int mlxr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlxr_pd *pd = container_of(ibpd, struct mlxr_pd, ibpd);
	struct mlxr_dev *dev = to_mlxr_dev(ibpd->device);

	if (mlxr_has_odp(dev))
		mlxr_space_leave(dev, pd->object.id.number);
	if (pd->shelf) {
		mlxr_shelf_leave(dev, pd);
		return 0;
	}
	/* The core does not know of the DEVX objects in it. */
	return mlxr_object_try_destroy(dev, &pd->object, pd->object.uid && mlxr_user_awaits(udata));
}

int mlxr_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibxrcd->device);

	if (!dev->caps.xrc)
		return -EOPNOTSUPP;
	return mlxr_object_create(dev, &to_mlxr_xrcd(ibxrcd)->object, MLXR_XRCD, NULL);
}

int mlxr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	mlxr_object_destroy(to_mlxr_dev(ibxrcd->device), &to_mlxr_xrcd(ibxrcd)->object);
	return 0;
}
