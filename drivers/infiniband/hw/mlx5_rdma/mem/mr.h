/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory regions: DMA keys, keys that a work request registers, pinned pages, and windows. */
#ifndef MLXR_MEM_MR_H
#define MLXR_MEM_MR_H

#include "compat/rdma.h"
#include "mem/mkey.h"
#include "wq/region.h"

enum mlxr_mr_kind {
	MLXR_MR_DMA,
	MLXR_MR_DEVICE,
	/* A work request registers these: a list of pages, one of ranges, and a signature. */
	MLXR_MR_PAGES,
	MLXR_MR_GAPS,
	MLXR_MR_INTEGRITY,
	/* These are the base of a larger structure. */
	MLXR_MR_PINNED,
	MLXR_MR_ODP,
	MLXR_MR_KINDS
};

/**
 * struct mlxr_mr - a memory region of any kind
 * @region: what posting reads
 * @mkey: its key. An ODP MR keeps its keys elsewhere.
 * @kind: which of the verbs made it
 * @entries: the MTTs or KLMs in a kernel MR's list, while that is being filled
 * @max_entries: the most that the consumer may map
 * @capacity: the size of the list's buffer, in bytes
 * @needs_sync: the card and the CPU have different views of that buffer
 */
struct mlxr_mr {
	struct mlxr_region region;
	struct mlxr_mkey mkey;
	enum mlxr_mr_kind kind;
	u32 entries;
	u32 max_entries;
	u32 capacity;
	bool needs_sync;
};

static inline struct mlxr_mr *to_mlxr_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mlxr_mr, region.ibmr);
}

/* Programs ask for the atomic right along with the others, whatever the card can do. */
static inline int mlxr_usable_access(const struct mlxr_caps *caps, int access)
{
	return caps->atomic_mode ? access : access & ~IB_ACCESS_REMOTE_ATOMIC;
}

struct ib_mr *mlxr_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *mlxr_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_entries);
int mlxr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sgl, int count, unsigned int *offset);
int mlxr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

struct ib_mr *mlxr_alloc_mr_integrity(struct ib_pd *pd, u32 data_entries, u32 meta_entries);
int mlxr_map_mr_sg_pi(struct ib_mr *ibmr, struct scatterlist *data, int data_count,
		      unsigned int *data_offset, struct scatterlist *meta, int meta_count,
		      unsigned int *meta_offset);
int mlxr_check_mr_status(struct ib_mr *ibmr, u32 mask, struct ib_mr_status *status);

struct ib_mr *mlxr_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       MLXR_REG_MR_UDATA *udata);
struct ib_mr *mlxr_reg_pinned_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata);
struct ib_mr *mlxr_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				 int access, MLXR_REG_DMABUF_DATA *user);
struct ib_mr *mlxr_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata);
int mlxr_pinned_mr_destroy(struct ib_mr *ibmr, struct ib_udata *udata);

/* Device memory, and the MRs over it. */
extern const struct ib_device_ops mlxr_memic_operations;
extern const struct uapi_definition mlxr_memic_ioctls[];
int mlxr_memic_mr_destroy(struct ib_mr *ibmr, struct ib_udata *udata);

struct mlxr_mw {
	struct ib_mw ibmw;
	struct mlxr_indirect_key window;
};

int mlxr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int mlxr_dealloc_mw(struct ib_mw *ibmw);

#endif
