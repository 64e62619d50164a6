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

/* Stops the card if mlx5_core has given it up, and returns whether it is stopped. */
bool mlxr_card_is_dead(struct mlxr_dev *dev);
/* The last resort, when a live card will not let go of memory that is about to be reused. */
void mlxr_card_stop(struct mlxr_dev *dev, const char *kind, u32 number);

#endif
