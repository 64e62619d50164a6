/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in pinning and mapping a process's memory. */
#ifndef MLXR_COMPAT_UMEM_H
#define MLXR_COMPAT_UMEM_H

#include <linux/mm.h>
#include <rdma/ib_umem.h>

#include "generated/has_block_iterator_header.h"
#include "generated/has_umem_get_va.h"
#include "generated/has_vm_flags_clear.h"

#if MLXR_PROBE_HAS_BLOCK_ITERATOR_HEADER
#include <rdma/iter.h>
#endif

#if !MLXR_PROBE_HAS_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#if !MLXR_PROBE_HAS_VM_FLAGS_CLEAR
static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#endif
