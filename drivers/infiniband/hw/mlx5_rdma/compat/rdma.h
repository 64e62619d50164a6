/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in the RDMA core. */
#ifndef MLXR_COMPAT_RDMA_H
#define MLXR_COMPAT_RDMA_H

#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "generated/counter_bind_port.h"
#include "generated/create_cq_bundle.h"
#include "generated/has_buffer_attributes.h"
#include "generated/has_core_port_events.h"
#include "generated/has_counter_init.h"
#include "generated/has_dmabuf_mr_udata.h"
#include "generated/has_port_speed.h"
#include "generated/has_raw_capability_test.h"
#include "generated/reg_mr_dma_handle.h"
#include "generated/user_only_cq_resize.h"

/* The type behind the last argument of create_cq. */
#if MLXR_PROBE_CREATE_CQ_BUNDLE
#define mlxr_cq_user_data uverbs_attr_bundle
#else
#define mlxr_cq_user_data ib_udata
#endif

static inline struct ib_udata *mlxr_cq_udata(struct mlxr_cq_user_data *user)
{
#if MLXR_PROBE_CREATE_CQ_BUNDLE
	return user ? &user->driver_udata : NULL;
#else
	return user;
#endif
}

/* The type of each registration's last argument, with whatever else follows the access flags. */
#if MLXR_PROBE_REG_MR_DMA_HANDLE
#define MLXR_REG_MR_UDATA struct ib_dmah *handle, struct ib_udata
#define MLXR_REG_DMABUF_DATA struct ib_dmah *handle, struct uverbs_attr_bundle
#elif MLXR_PROBE_HAS_DMABUF_MR_UDATA
#define MLXR_REG_MR_UDATA struct ib_udata
#define MLXR_REG_DMABUF_DATA struct ib_udata
#else
#define MLXR_REG_MR_UDATA struct ib_udata
#define MLXR_REG_DMABUF_DATA struct uverbs_attr_bundle
#endif

/* The operation that resizes a CQ, and the type of its size. */
#if MLXR_PROBE_USER_ONLY_CQ_RESIZE
#define MLXR_OP_RESIZE_CQ resize_user_cq
#define MLXR_CQ_SIZE unsigned int
#else
#define MLXR_OP_RESIZE_CQ resize_cq
#define MLXR_CQ_SIZE int
#endif

/* The last arguments of counter_bind_qp and counter_unbind_qp. */
#if MLXR_PROBE_COUNTER_BIND_PORT
#define MLXR_COUNTER_QP struct ib_qp *ibqp, u32 port
#else
#define MLXR_COUNTER_QP struct ib_qp *ibqp
#endif

/* What the core needs to allocate a counter, where the driver has a say in that. */
#if MLXR_PROBE_HAS_COUNTER_INIT
static inline void mlxr_init_counter(struct rdma_counter *counter)
{
}

#define MLXR_COUNTER_ALLOCATION \
	.size_rdma_counter = sizeof(struct rdma_counter), .counter_init = mlxr_init_counter
#else
#define MLXR_COUNTER_ALLOCATION
#endif

/* A newer core reports a netdev's state by itself, but not under a bond. This turns that off. */
#if MLXR_PROBE_HAS_CORE_PORT_EVENTS
static inline void mlxr_ignore_port_event(struct ib_device *ibdev, struct net_device *netdev,
					  unsigned long event)
{
}

#define MLXR_OWN_PORT_EVENTS .report_port_event = mlxr_ignore_port_event
#else
#define MLXR_OWN_PORT_EVENTS
#endif

#if MLXR_PROBE_HAS_PORT_SPEED
/* In units of 100 Mb/s. */
static inline int mlxr_query_port_speed(struct ib_device *ibdev, u32 port, u64 *speed)
{
	struct ib_port_speed_info info = {};
	struct ib_port_attr attr;
	int err = ib_query_port(ibdev, port, &attr);

	if (!err && attr.state != IB_PORT_DOWN)
		err = ib_port_attr_to_speed_info(&attr, &info);
	*speed = info.rate;
	return err;
}

#define MLXR_PORT_SPEED .query_port_speed = mlxr_query_port_speed
#else
#define MLXR_PORT_SPEED
#endif

/* The core's own test for a raw packet QP. */
static inline bool mlxr_may_send_frames(const struct ib_device *ibdev)
{
#if MLXR_PROBE_HAS_RAW_CAPABILITY_TEST
	return rdma_dev_has_raw_cap(ibdev);
#else
	return capable(CAP_NET_RAW);
#endif
}

/*
 * Whether a request gives a ring by an attribute, as for a dma-buf. The core accepts that for any
 * driver, and the address beside it is then not the ring's.
 */
static inline bool mlxr_names_buffer(struct ib_udata *udata, enum uverbs_default_objects object)
{
#if MLXR_PROBE_HAS_BUFFER_ATTRIBUTES
	static const struct { u16 object, id; } attributes[] = {
		{ UVERBS_OBJECT_CQ, UVERBS_ATTR_CREATE_CQ_BUF_UMEM },
		{ UVERBS_OBJECT_CQ, UVERBS_ATTR_CREATE_CQ_BUFFER_VA },
		{ UVERBS_OBJECT_CQ, UVERBS_ATTR_CREATE_CQ_BUFFER_FD },
		{ UVERBS_OBJECT_QP, UVERBS_ATTR_CREATE_QP_BUF_UMEM },
		{ UVERBS_OBJECT_QP, UVERBS_ATTR_CREATE_QP_RQ_BUF_UMEM },
		{ UVERBS_OBJECT_QP, UVERBS_ATTR_CREATE_QP_SQ_BUF_UMEM },
		{ UVERBS_OBJECT_SRQ, UVERBS_ATTR_CREATE_SRQ_BUF_UMEM },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].object == object &&
		    uverbs_attr_is_valid(rdma_udata_to_uverbs_attr_bundle(udata), attributes[i].id))
			return true;
#endif
	return false;
}

/* Allocates a device in the card's network namespace, where the core can. */
#ifdef ib_alloc_device_with_net
#define mlxr_alloc_device(type, member, mdev) \
	ib_alloc_device_with_net(type, member, mlx5_core_net(mdev))
#else
#define mlxr_alloc_device(type, member, mdev) ({ (void)(mdev); ib_alloc_device(type, member); })
#endif

/* RHEL 9.2 and 9.3 lack this wrapper. Every kernel gets ours, so the tests run what those do. */
#define rdma_user_mmap_entry_insert_exact(ucontext, entry, length, page) ({ \
	u32 only_page = (page); \
	rdma_user_mmap_entry_insert_range(ucontext, entry, length, only_page, only_page); })

#endif
