/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory regions: DMA keys, and keys that a work request registers. */
#ifndef MLXR_MEM_MR_H
#define MLXR_MEM_MR_H

#include "compat/rdma.h"

struct ib_mr *mlxr_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *mlxr_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_entries);
int mlxr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sgl, int count, unsigned int *offset);
struct ib_mr *mlxr_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       MLXR_REG_MR_UDATA *udata);
int mlxr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

#endif
