// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "fw/placeholders.h"
#include "fw/srq.h"

static int create_srq(struct mlxr_dev *dev, struct mlxr_placeholder_srq *srq, bool is_xrc)
{
	const struct mlxr_placeholders *own = dev->placeholders;
	struct mlxr_srq_shape shape = {
		.pdn = own->pdn,
		.is_xrc = is_xrc,
		.xrcdn = own->xrcdn,
		.cqn = own->cq.core.cqn,
	};
	const struct ib_srq_attr smallest = {};
	struct mlxr_refusal why;

	return mlxr_size_srq(&dev->caps.wq, &smallest, &shape.size, &why) ?:
	       mlxr_memory_alloc(dev->mdev, &srq->memory, mlxr_wq_bytes(&shape.size)) ?:
	       mlxr_cmd_create_srq(dev, &srq->memory, &shape, &srq->number);
}

static void free_domains(struct mlxr_dev *dev, bool has_xrcd)
{
	if (has_xrcd)
		mlxr_cmd_destroy(dev, MLX5_CMD_OP_DEALLOC_XRCD, "XRC domain",
				 dev->placeholders->xrcdn);
	mlxr_cmd_destroy(dev, MLX5_CMD_OP_DEALLOC_PD, "PD", dev->placeholders->pdn);
}

static int create_all(struct mlxr_dev *dev, struct mlxr_placeholders *own)
{
	bool has_xrcd;
	int err;

	err = mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_PD, &own->pdn);
	if (err)
		return err;
	if (dev->caps.xrc)
		err = mlxr_cmd_alloc(dev, MLX5_CMD_OP_ALLOC_XRCD, &own->xrcdn);
	has_xrcd = dev->caps.xrc && !err;
	err = err ?: create_srq(dev, &own->srq, false);
	if (err)
		free_domains(dev, has_xrcd);
	return err;
}

int mlxr_placeholders_start(struct mlxr_dev *dev)
{
	int err;

	dev->placeholders = kzalloc(sizeof(*dev->placeholders), GFP_KERNEL);
	if (!dev->placeholders)
		return -ENOMEM;
	mutex_init(&dev->placeholders->mutex);
	err = create_all(dev, dev->placeholders);
	if (err)
		kfree(dev->placeholders);
	return err;
}

static int create_for_xrc(struct mlxr_dev *dev, struct mlxr_placeholders *own)
{
	int err = mlxr_private_cq_create(dev, &own->cq);

	if (err)
		return err;
	err = create_srq(dev, &own->xrc_srq, true);
	if (err)
		mlxr_cmd_destroy_cq(dev, &own->cq.core, &own->cq.memory, false);
	return err;
}

int mlxr_placeholders_need_xrc(struct mlxr_dev *dev)
{
	struct mlxr_placeholders *own = dev->placeholders;
	int err;

	mutex_lock(&own->mutex);
	err = own->has_xrc ? 0 : create_for_xrc(dev, own);
	own->has_xrc = !err;
	mutex_unlock(&own->mutex);
	return err;
}

void mlxr_placeholders_stop(struct mlxr_dev *dev)
{
	struct mlxr_placeholders *own = dev->placeholders;

	if (own->has_xrc) {
		mlxr_cmd_destroy_srq(dev, &own->xrc_srq.memory, true, own->xrc_srq.number, false);
		mlxr_cmd_destroy_cq(dev, &own->cq.core, &own->cq.memory, false);
	}
	mlxr_cmd_destroy_srq(dev, &own->srq.memory, false, own->srq.number, false);
	free_domains(dev, dev->caps.xrc);
	kfree(own);
}
