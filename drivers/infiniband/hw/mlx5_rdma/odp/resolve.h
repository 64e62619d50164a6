/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From a page fault event to the pages that it needs. */
#ifndef MLXR_ODP_RESOLVE_H
#define MLXR_ODP_RESOLVE_H

#include "fw/device.h"

/* Each returns zero or -EAGAIN when the card should try again, and logs any other result. */
int mlxr_resolve_wqe_fault(struct mlxr_dev *dev, const void *event);
int mlxr_resolve_rdma_fault(struct mlxr_dev *dev, const void *event);
int mlxr_resolve_memory_fault(struct mlxr_dev *dev, const void *event);

#endif
