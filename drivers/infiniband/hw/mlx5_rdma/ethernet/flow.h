/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steering rules, which send frames to a TIR ahead of the netdev or after it. */
#ifndef MLXR_ETHERNET_FLOW_H
#define MLXR_ETHERNET_FLOW_H

#include "ethernet/match.h"
#include "fw/device.h"

struct ib_flow *mlxr_flow_create(struct mlxr_dev *dev, u32 tir, const struct ib_flow_attr *attr,
				 struct mlxr_refusal *why);
struct ib_flow *mlxr_flow_of_match(struct mlxr_dev *dev, u32 tir, const struct mlxr_match *match,
				   u32 priority, struct mlxr_refusal *why);
int mlxr_destroy_flow(struct ib_flow *ibflow);

#endif
