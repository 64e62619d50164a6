/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A memory region, as the work requests that register it see it. */
#ifndef MLXR_WQ_REGION_H
#define MLXR_WQ_REGION_H

#include <rdma/ib_verbs.h>

struct mlxr_region {
	struct ib_mr ibmr;
	/* Pages or key ranges, with zeros up to a whole unit. NULL when a REG_MR cannot load it. */
	void *list;
	dma_addr_t list_dma;
	u32 list_bytes;
	u8 access_mode;
	u8 page_shift;
	/* NULL unless the region is for IB_WR_REG_MR_INTEGRITY. */
	struct mlxr_protection *protection;
};

struct mlxr_protection {
	/* Each is one range of the PD's DMA key, or of `inner`. `meta` may be empty. */
	struct ib_sge data, meta;
	/* Joins scattered data and metadata, and is registered first when it is needed. */
	struct mlxr_region *inner;
	bool needs_inner;
	/* The objects that hold each domain's seeds. */
	u32 memory_psv, wire_psv;

	/* The card reports an error only while it has counted one fewer than this, modulo 2. */
	u8 expected_errors;
	bool failed;
	struct ib_sig_err error;
};

static inline struct mlxr_region *to_mlxr_region(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mlxr_region, ibmr);
}

#endif
