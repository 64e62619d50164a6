/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From a modify request to a firmware command or a refusal. Nothing here touches the card. */
#ifndef MLXR_QP_PLAN_H
#define MLXR_QP_PLAN_H

#include <linux/mlx5/driver.h>

#include "fw/caps.h"

/* What later transitions depend on. */
struct mlxr_qp_state {
	enum ib_qp_type type;
	enum ib_qp_state state;
	int access;
	u8 reads_in;
	/* Whether it has a send queue. */
	bool sends;
	/* The port of a bond that it takes at INIT, or zero. */
	u8 tx_port;
	bool has_alternate;
	u32 remote_qpn;
	/* A rate of zero is no limit. Any other applied rate holds an entry in the rate table. */
	struct mlx5_rate_limit desired, applied;
};

struct mlxr_modify {
	const struct ib_qp_attr *attr;
	int mask;
	/* These go with a rate, and only a process can give them. */
	u32 burst_size;
	u16 packet_size;
	/* Connection options, which only firmware reads. */
	u32 ece;
	/* The port that the bond's own hash gives the path, or zero. */
	u8 path_port;
};

/* Which command gives the card the desired rate. */
enum mlxr_pacing {
	MLXR_PACE_AS_BEFORE,
	MLXR_PACE_IN_MOVE,
	/* The move has no field for it, so one from RTS to RTS follows. */
	MLXR_PACE_AFTER_MOVE,
};

struct mlxr_plan {
	/* Zero when the card has nothing to do. */
	u16 opcode;
	/* MLX5_QP_OPTPAR_*: the optional fields that the command sets, apart from the rate. */
	u32 options;
	/* The port of a bond that the command sets, or zero. */
	u8 tx_port;
	enum mlxr_pacing pacing;
	/* The QP, once every command has succeeded. */
	struct mlxr_qp_state next;
};

int mlxr_plan_modify(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
		     const struct mlxr_modify *request, struct mlxr_plan *plan,
		     struct mlxr_refusal *why);
/* Sets the state, and forgets what does not last into it. */
void mlxr_plan_enter(struct mlxr_qp_state *qp, enum ib_qp_state state);

#endif
