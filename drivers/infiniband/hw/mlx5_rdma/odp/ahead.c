// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/moduleparam.h>

#include "fw/trace.h"
#include "odp/ahead.h"

/* It holds a whole page, wherever it starts. */
#define GAP (2 * PAGE_SIZE)

static unsigned int fault_ahead_kib = 4096;
module_param(fault_ahead_kib, uint, 0644);
MODULE_PARM_DESC(fault_ahead_kib, "The most to map beyond a sequential page fault (0: nothing)");

/* A stream leaves mapped pages behind it, so their count sets the reach and no state is kept. */
static u64 map_around(const struct mlxr_demand *demand)
{
	u64 limit = round_down((u64)READ_ONCE(fault_ahead_kib) * SZ_1K, PAGE_SIZE);
	u64 start = demand->iova, end = start + demand->length, reach, near, before;
	struct mlxr_odp_mr *mr = demand->mr;
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	u64 room = ibmr->length - (end - ibmr->iova);

	reach = round_down(mlxr_odp_run_before(mr, start, 2 * limit) / 2, PAGE_SIZE);
	/* At full reach a gap halfway raises the next fault while the card still has pages. */
	near = reach == limit ? reach / 2 : reach;
	near = min(max(near, demand->after), room);
	reach = min(max(reach, near), room);
	before = min(demand->before, start - ibmr->iova);

	if (near)
		mlxr_odp_map_ahead(mr, end - 1, end, near);
	if (reach > near + GAP)
		mlxr_odp_map_ahead(mr, end - 1, end + near + GAP, reach - near - GAP);
	if (before)
		mlxr_odp_map_ahead(mr, start, start - before, before);
	return reach;
}

void mlxr_look_ahead(const struct mlxr_demand *demand)
{
	atomic_t *workers = &demand->mr->set.space->looking_ahead;
	u64 reach = 0;

	if (atomic_add_unless(workers, 1, MLXR_AHEAD_WORKERS)) {
		reach = map_around(demand);
		atomic_dec(workers);
	}
	trace_mlx5_rdma_page_fault(&demand->mr->base.region.ibmr, demand->iova, demand->length,
				   reach, 0);
}
