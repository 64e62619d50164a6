/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a process's page tables, and faulting its pages in. */
#ifndef MLXR_ODP_PAGES_H
#define MLXR_ODP_PAGES_H

#include <linux/hmm.h>

enum mlxr_map_mode {
	MLXR_MAP_PRESENT,
	MLXR_MAP_FOR_READING,
	MLXR_MAP_FOR_WRITING,
	/* For writing where the MR and the mapping allow it, which spares a second fault. */
	MLXR_MAP_AS_ALLOWED,
	/* The same in anonymous memory. Of a file, only what is present. */
	MLXR_MAP_AHEAD,
};

/*
 * Fills in the range, which it may end early, at the end of a mapping. The caller holds the mm.
 * -EBUSY means that an invalidation came between.
 */
int mlxr_pages_find(struct hmm_range *range, enum mlxr_map_mode mode, bool mr_is_writable);
/* Cuts a range to the first mapping that meets @from to @to. Returns -EFAULT if none does. */
int mlxr_pages_clip(struct mm_struct *mm, unsigned long from, unsigned long to, u64 *start,
		    u64 *end);

#endif
