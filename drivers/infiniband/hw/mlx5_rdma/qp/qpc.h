/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Between the verbs' QP attributes and the card's QP context. Nothing here touches the card. */
#ifndef MLXR_QP_QPC_H
#define MLXR_QP_QPC_H

#include "qp/plan.h"

u8 mlxr_qpc_service_type(enum ib_qp_type type);
int mlxr_qpc_check(const struct mlxr_caps *caps, enum ib_qp_type type,
		   const struct ib_qp_attr *attr, int mask, struct mlxr_refusal *why);
/* @qp is the state that the transition leads to. */
void mlxr_qpc_encode(const struct mlxr_caps *caps, const struct mlxr_qp_state *qp, u32 qpn,
		     const struct ib_qp_attr *attr, int mask, void *qpc);
void mlxr_qpc_decode(const struct mlxr_caps *caps, enum ib_qp_type type, const void *qpc,
		     struct ib_qp_attr *attr);

#endif
