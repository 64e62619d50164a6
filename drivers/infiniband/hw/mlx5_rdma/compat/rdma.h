/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in the RDMA core. */
#ifndef MLXR_COMPAT_RDMA_H
#define MLXR_COMPAT_RDMA_H

#include <rdma/ib_verbs.h>

#include "generated/create_cq_bundle.h"
#include "generated/has_core_port_events.h"
#include "generated/reg_mr_dma_handle.h"
#include "generated/user_only_cq_resize.h"

/* The type behind the last argument of create_cq. */
#if MLXR_PROBE_CREATE_CQ_BUNDLE
#define mlxr_cq_user_data uverbs_attr_bundle
#else
#define mlxr_cq_user_data ib_udata
#endif

/* The type of reg_user_mr's last argument, with whatever else follows the access flags. */
#if MLXR_PROBE_REG_MR_DMA_HANDLE
#define MLXR_REG_MR_UDATA struct ib_dmah *handle, struct ib_udata
#else
#define MLXR_REG_MR_UDATA struct ib_udata
#endif

/* Sets the operation that resizes a kernel CQ, where the core still has one. */
static inline void mlxr_set_resize_cq(struct ib_device *ibdev,
				      int (*resize)(struct ib_cq *, int, struct ib_udata *))
{
#if !MLXR_PROBE_USER_ONLY_CQ_RESIZE
	ibdev->ops.resize_cq = resize;
#endif
}

/* Whether the core turns a netdev's state into port events by itself. */
#define MLXR_CORE_REPORTS_PORT_STATE MLXR_PROBE_HAS_CORE_PORT_EVENTS

/* Allocates a device in the card's network namespace, where the core can. */
#ifdef ib_alloc_device_with_net
#define mlxr_alloc_device(type, member, mdev) \
	ib_alloc_device_with_net(type, member, mlx5_core_net(mdev))
#else
#define mlxr_alloc_device(type, member, mdev) ({ (void)(mdev); ib_alloc_device(type, member); })
#endif

#endif
