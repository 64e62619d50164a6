/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steering rules, which send frames to a TIR ahead of the netdev or after it. */
#ifndef MLXR_ETHERNET_FLOW_H
#define MLXR_ETHERNET_FLOW_H

#include "ethernet/match.h"
#include "fw/device.h"

/* One for each priority ahead of the netdev, one after it, and two for sniffing. */
#define MLXR_FLOW_TABLES (MLX5_BY_PASS_NUM_PRIOS + 3)

struct mlxr_flow_table {
	struct mlx5_flow_table *core;
	unsigned int rules;
};

struct mlxr_ethernet {
	struct mutex mutex; /* everything here, transport domains, and the states of RWQs */
	unsigned int loopback_parties;
	struct mlxr_flow_table tables[MLXR_FLOW_TABLES];
};

/* What a rule of mlx5dv does with a frame that it does not drop. */
struct mlxr_flow_action {
	/* A TIR, or a process's own table. */
	struct mlx5_flow_destination destination;
	/* It leaves the frame to the netdev instead. */
	bool passes;
	/* A counter at `offset` in a bulk of `count`, which is zero for none. */
	struct {
		u32 first, offset, count;
	} counter;
};

struct ib_flow *mlxr_flow_create(struct mlxr_dev *dev, u32 tir, const struct ib_flow_attr *attr,
				 struct mlxr_refusal *why);
struct ib_flow *mlxr_flow_of_match(struct mlxr_dev *dev, const struct mlxr_flow_action *action,
				   const struct mlxr_match *match, u32 priority,
				   struct mlxr_refusal *why);
int mlxr_destroy_flow(struct ib_flow *ibflow);

#endif
