// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <mlxr/wqe.h>

#include "fw/command.h"
#include "fw/dct.h"
#include "fw/fatal.h"

#define DRAIN_SECONDS 10

static int await_drain(struct mlxr_dev *dev, struct completion *drained)
{
	int seconds;

	for (seconds = 0; seconds < DRAIN_SECONDS; seconds++) {
		if (mlxr_card_is_dead(dev) || wait_for_completion_timeout(drained, HZ))
			return 0;
		mlxr_card_check(dev);
	}
	return -ETIMEDOUT;
}

int mlxr_dct_drain(struct mlxr_dev *dev, struct mlxr_object *dct)
{
	DECLARE_COMPLETION_ONSTACK(drained);
	int err;

	if (dct->is_drained)
		return 0;
	err = xa_insert_irq(&dev->drains, dct->id.number, &drained, GFP_KERNEL);
	if (err)
		return err;
	err = mlxr_cmd_quiesce(dev, MLX5_CMD_OP_DRAIN_DCT, dct);
	if (!err)
		err = await_drain(dev, &drained);
	xa_erase_irq(&dev->drains, dct->id.number);
	dct->is_drained = !err;
	return err;
}

void mlxr_dct_take_event(struct mlxr_dev *dev, const struct mlx5_eqe *event)
{
	struct completion *drained;
	unsigned long flags;

	xa_lock_irqsave(&dev->drains, flags);
	drained = xa_load(&dev->drains, be32_to_cpu(event->data.dct.dctn) & MLXR_QPN_MASK);
	if (drained)
		complete(drained);
	xa_unlock_irqrestore(&dev->drains, flags);
}
