/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Mapping more than a fault asked for, once it has its answer. */
#ifndef MLXR_ODP_AHEAD_H
#define MLXR_ODP_AHEAD_H

#include "odp/odp_mr.h"

/* What a fault has mapped, and how many bytes the card would like on either side. */
struct mlxr_demand {
	struct mlxr_odp_mr *mr;
	u64 iova, length;
	u64 before, after;
};

/* Does nothing while too many of the address space's workers are at it. */
void mlxr_look_ahead(const struct mlxr_demand *demand);

#endif
