/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Draining a DCT, which must come before its destroy. */
#ifndef MLXR_FW_DCT_H
#define MLXR_FW_DCT_H

#include "fw/device.h"

/* Ends at the card's event or its death, or else with -ETIMEDOUT. */
int mlxr_dct_drain(struct mlxr_dev *dev, struct mlxr_object *dct);
void mlxr_dct_take_event(struct mlxr_dev *dev, const struct mlx5_eqe *event);

#endif
