/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The card's death. mlx5_core then pretends that destroy commands succeed, while DMA may go on.
 * So the driver turns bus mastering off before it reports any work as ended or frees any memory.
 */
#ifndef MLXR_FW_FATAL_H
#define MLXR_FW_FATAL_H

#include "fw/device.h"

void mlxr_fatal_start(struct mlxr_dev *dev);
void mlxr_fatal_stop(struct mlxr_dev *dev);
/* Any context may ask for a look at the card. */
void mlxr_fatal_suspect(struct mlxr_dev *dev);
/* Keeps looking, since mlx5_core stops its own checks before it removes a function. */
void mlxr_fatal_watch(struct mlxr_dev *dev);

static inline bool mlxr_core_has_given_up(const struct mlxr_dev *dev)
{
	return READ_ONCE(dev->mdev->state) == MLX5_DEVICE_STATE_INTERNAL_ERROR ||
	       pci_channel_offline(dev->mdev->pdev);
}

static inline bool mlxr_card_is_dead(const struct mlxr_dev *dev)
{
	/* Pairs with stop_dma(). */
	return smp_load_acquire(&dev->fatal.is_stopped);
}

/* Stops the card if mlx5_core has given it up. It may sleep. */
void mlxr_card_check(struct mlxr_dev *dev);
/* The last resort, when a live card will not let go of memory that is about to be reused. */
void mlxr_card_reset(struct mlxr_dev *dev, struct mlxr_id culprit);

#endif
