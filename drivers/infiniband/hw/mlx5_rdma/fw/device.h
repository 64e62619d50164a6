/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every part of the driver knows of the device. */
#ifndef MLXR_FW_DEVICE_H
#define MLXR_FW_DEVICE_H

#include <linux/mlx5/driver.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "fw/caps.h"
#include "fw/object.h"

/* A function has one port. */
#define MLXR_PORT 1

/* Doorbells on one page wait for each other in the card. */
#define MLXR_KERNEL_UARS 8

struct mlxr_kernel_uar {
	struct mlxr_object object;
	void __iomem *map;
};

struct mlxr_fatal {
	struct mutex mutex; /* stopping the card */
	/* From then on the card reaches no memory. */
	bool is_stopped;
	bool needs_reset;
	bool is_announced;
	bool is_watched;
	struct delayed_work work;
};

struct mlxr_refused {
	spinlock_t lock; /* the objects */
	struct list_head objects;
};

struct mlxr_deferred {
	struct mlxr_refused of_device;
	/* struct mlxr_refused, by the uid of each open context. */
	struct xarray of_contexts;
	/* After the unbind, under the mutex of fw/orphans.c. */
	struct list_head in_orphans;
	bool was_down;
};

/**
 * struct mlxr_dev - one RDMA device, on one PCI function
 * @ibdev: what the RDMA core sees
 * @mdev: the function, as mlx5_core runs it
 * @caps: what the card can do
 * @uars: the doorbell pages of kernel queues, no more of them than there are completion vectors
 * @placeholders: the driver's own PD, and what a QP names in place of an object that it lacks
 * @qps: struct mlxr_resource, by mlxr_queue_index(). Ethernet queues stand among the QPs.
 * @srqs: the same for SRQs
 * @drains: a completion for each DCT that is being drained, by its number
 * @event_queue: runs the work of those resources, and that of dead CQs
 * @event_notifier: takes their events from mlx5_core
 * @turns: counts the kernel's QPs and the ucontexts, to spread them over a bond's ports
 * @objects: how many of each kind firmware has made for the driver and not destroyed
 * @fatal: whether the card is dead
 * @deferred: the objects that firmware would not destroy
 * @datapath: like each pointer below, the state of one folder, which only that folder defines
 * @mem: of mem/
 * @odp: of odp/
 * @port: of port/
 * @ethernet: of ethernet/
 * @gsi: of qp/
 * @devx: of devx/
 */
struct mlxr_dev {
	struct ib_device ibdev;
	struct mlx5_core_dev *mdev;
	struct mlxr_caps caps;
	struct mlxr_kernel_uar uars[MLXR_KERNEL_UARS];
	struct mlxr_placeholders *placeholders;
	struct xarray qps;
	struct xarray srqs;
	struct xarray drains;
	struct workqueue_struct *event_queue;
	struct notifier_block event_notifier;
	atomic_t turns;
	atomic_t objects[MLXR_KINDS];
	struct mlxr_fatal fatal;
	struct mlxr_deferred deferred;

	struct mlxr_datapath *datapath;
	struct mlxr_mem *mem;
	struct mlxr_odp *odp;
	struct mlxr_port *port;
	struct mlxr_ethernet *ethernet;
	struct mlxr_gsi *gsi;
	struct mlxr_devx *devx;
};

static inline struct mlxr_dev *to_mlxr_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mlxr_dev, ibdev);
}

/* Tells consumers, from any context, if the device is registered. Returns whether it is. */
static inline bool mlxr_report(struct mlxr_dev *dev, enum ib_event_type type)
{
	struct ib_event event = { .device = &dev->ibdev, .element.port_num = MLXR_PORT };

	if (!ib_device_try_get(&dev->ibdev))
		return false;
	event.event = type;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ibdev);
	return true;
}

static inline u32 mlxr_uar_page_in_bar(const struct mlxr_dev *dev, u32 index)
{
	return index / dev->caps.uars_per_page;
}

struct mlxr_pd {
	struct ib_pd ibpd;
	struct mlxr_object object;
	/* Of a kernel consumer: where its freed MRs wait. */
	struct mlxr_shelf *shelf;
};

static inline struct mlxr_id mlxr_pd_id(const struct ib_pd *ibpd)
{
	return container_of(ibpd, struct mlxr_pd, ibpd)->object.id;
}

static inline u16 mlxr_pd_uid(const struct ib_pd *ibpd)
{
	return container_of(ibpd, struct mlxr_pd, ibpd)->object.uid;
}

/* Logs a refusal, with a rate limit, and returns @err. @qpn is zero when no QP is concerned. */
__cold int mlxr_log_refusal(struct mlxr_dev *dev, const char *verb, u32 qpn,
			    const struct mlxr_refusal *why, int err);

/* Passes on a command's result, and logs a failure. @number is zero for an object being made. */
int mlxr_log_command(struct mlxr_dev *dev, const char *verb, const char *kind, u32 number, int err);
/* The same for a create that has failed, with the count and the maximum if it met a limit. */
__cold int mlxr_log_create(struct mlxr_dev *dev, const char *verb, enum mlxr_kind kind, int err);

#endif
