/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From a modify request to a firmware command or a refusal. Nothing here touches the card. */
#ifndef MLXR_QP_PLAN_H
#define MLXR_QP_PLAN_H

#include "fw/caps.h"

/* What later transitions depend on. */
struct mlxr_qp_state {
	enum ib_qp_type type;
	enum ib_qp_state state;
	int access;
	u8 reads_in;
};

struct mlxr_plan {
	/* Zero when the card has nothing to do. */
	u16 opcode;
	/* MLX5_QP_OPTPAR_*: the optional fields that the command sets. */
	u32 options;
	/* The QP, once the command has succeeded. */
	struct mlxr_qp_state next;
};

int mlxr_plan_modify(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp,
		     const struct ib_qp_attr *attr, int mask, struct mlxr_plan *plan,
		     struct mlxr_refusal *why);

#endif
