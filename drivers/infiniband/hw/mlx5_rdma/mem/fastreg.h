/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's MRs. */
#ifndef MLXR_MEM_FASTREG_H
#define MLXR_MEM_FASTREG_H

#include "mem/mr.h"

extern struct kmem_cache *mlxr_mr_slab;

struct mlxr_mr *mlxr_kernel_mr_create(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 max_entries,
				      int access);
void mlxr_kernel_mr_destroy(struct mlxr_mr *mr);
/* Its share of the host's memory. */
size_t mlxr_kernel_mr_bytes(const struct mlxr_mr *mr);
/*
 * Makes an MR as good as new: free, with no right and no range, and under another tag. After an
 * error it can only be destroyed.
 */
int mlxr_kernel_mr_scrub(struct mlxr_mr *mr);

/* The same four for an integrity MR, with its parts. */
struct mlxr_mr *mlxr_integrity_create(struct ib_pd *pd, u32 max_entries);
void mlxr_integrity_destroy(struct mlxr_mr *mr);
size_t mlxr_integrity_bytes(const struct mlxr_mr *mr);
int mlxr_integrity_scrub(struct mlxr_mr *mr);

#endif
