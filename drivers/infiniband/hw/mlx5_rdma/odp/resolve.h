/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From a page fault event to the pages that it needs. */
#ifndef MLXR_ODP_RESOLVE_H
#define MLXR_ODP_RESOLVE_H

#include "odp/ahead.h"

/**
 * struct mlxr_fault - one page fault event
 * @dev: its device
 * @event: as the card wrote it
 * @arrival: when the driver took it
 * @pdn: it can reach only the keys of this PD, so that it runs on their workers
 * @table: of a WQE fault, where its queue is
 * @number: that queue's number
 * @generation: and its generation, or zero if it was gone at once
 * @mode: whether the access is known to write
 * @demands: the first ranges that it has mapped, each with a reference to its MR
 * @demand_count: how many
 */
struct mlxr_fault {
	struct mlxr_dev *dev;
	struct mlx5_eqe event;
	unsigned long arrival;
	u32 pdn;
	struct xarray *table;
	u32 number;
	u64 generation;
	enum mlxr_map_mode mode;
	struct mlxr_demand demands[4];
	u32 demand_count;
};

/* Each returns zero or -EAGAIN when the card should try again, and logs any other result. */
int mlxr_resolve_wqe_fault(struct mlxr_fault *fault);
int mlxr_resolve_rdma_fault(struct mlxr_fault *fault);
int mlxr_resolve_memory_fault(struct mlxr_fault *fault);
/* For after the answer. It also lets go of the MRs. */
void mlxr_fault_look_ahead(struct mlxr_fault *fault);

#endif
