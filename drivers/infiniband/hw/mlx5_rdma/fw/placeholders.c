// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/placeholders.h"

static int create_placeholder_srq(struct mlxr_dev *dev, struct mlxr_placeholder_srq *srq,
				  enum mlxr_kind kind)
{
	const struct ib_srq_attr smallest = {};
	struct mlxr_wq_shape shape = {};
	struct mlxr_refusal why;
	int err;

	err = mlxr_size_srq(&dev->caps.wq, &smallest, &shape.size, &why);
	if (err)
		return err;
	srq->object.uses.pd = dev->placeholders->pd.id;
	srq->object.memory = &srq->memory;
	err = mlxr_memory_alloc(dev->mdev, &srq->memory, mlxr_wq_bytes(&shape.size));
	if (!err)
		err = mlxr_object_create(dev, &srq->object, kind, &shape);
	if (err)
		mlxr_object_destroy(dev, &srq->object);
	return err;
}

int mlxr_placeholders_start(struct mlxr_dev *dev)
{
	struct mlxr_placeholders *own = dev->placeholders;
	int err;

	mutex_init(&own->mutex);
	err = mlxr_object_create(dev, &own->pd, MLXR_PD, NULL);
	if (!err && dev->caps.xrc)
		err = mlxr_object_create(dev, &own->xrcd, MLXR_XRCD, NULL);
	if (!err)
		err = create_placeholder_srq(dev, &own->srq, MLXR_RMP);
	if (err)
		mlxr_placeholders_stop(dev);
	return err;
}

int mlxr_placeholders_need_xrc(struct mlxr_dev *dev)
{
	struct mlxr_placeholders *own = dev->placeholders;
	struct mlxr_ring unread;
	int err = 0;

	mutex_lock(&own->mutex);
	if (!mlxr_object_exists(&own->cq.object))
		err = mlxr_fw_cq_create_private(dev, &own->cq, &unread, 4);
	if (!err && !mlxr_object_exists(&own->xrc_srq.object)) {
		own->xrc_srq.object.uses.domain = own->xrcd.id;
		own->xrc_srq.object.uses.cq = own->cq.object.id;
		err = create_placeholder_srq(dev, &own->xrc_srq, MLXR_XRC_SRQ);
	}
	mutex_unlock(&own->mutex);
	return err;
}

void mlxr_placeholders_stop(struct mlxr_dev *dev)
{
	struct mlxr_placeholders *own = dev->placeholders;

	mlxr_object_destroy(dev, &own->xrc_srq.object);
	mlxr_object_destroy(dev, &own->cq.object);
	mlxr_object_destroy(dev, &own->srq.object);
	mlxr_object_destroy(dev, &own->xrcd);
	mlxr_object_destroy(dev, &own->pd);
}

union mlxr_uses mlxr_placeholders_for_qp(const struct mlxr_dev *dev)
{
	const struct mlxr_placeholders *own = dev->placeholders;

	return (union mlxr_uses){
		.pd = own->pd.id,
		.domain = own->xrcd.id,
		.queue = own->srq.object.id,
	};
}
