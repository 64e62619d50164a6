/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every part of the driver knows of the device. */
#ifndef MLXR_FW_DEVICE_H
#define MLXR_FW_DEVICE_H

#include <linux/mlx5/driver.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "fw/caps.h"
#include "fw/memory.h"

/* A function has one port. */
#define MLXR_PORT 1

/* One for each priority ahead of the netdev, one after it, and two for sniffing. */
#define MLXR_FLOW_TABLES (MLX5_BY_PASS_NUM_PRIOS + 3)

struct mlxr_flow_table {
	struct mlx5_flow_table *core;
	unsigned int rules;
};

struct mlxr_ethernet {
	struct mutex mutex; /* everything here, transport domains, and work queues' states */
	unsigned int parties;
	struct mlxr_flow_table tables[MLXR_FLOW_TABLES];
};

struct mlxr_fatal {
	struct mutex mutex; /* stopping the card */
	/* From then on the card reaches no memory. */
	bool is_stopped;
	bool is_announced;
	bool is_watched;
	struct delayed_work work;
	/* The queues whose flushed work still waits for a poll. */
	atomic_t unpolled;
};

struct mlxr_aside {
	struct mutex mutex; /* everything here */
	/* Objects that firmware refused to destroy, and the memory that they may reach. */
	struct list_head objects, memory;
	/* Some object's fate is unknown, so only the card's death frees the memory. */
	bool is_uncertain;
};

/* Of an InfiniBand port. */
struct mlxr_fabric {
	struct notifier_block notifier;
	struct work_struct pkey_work;
	struct mutex mask_mutex; /* changing the port's capability mask */
	struct mutex mutex; /* the rest */
	/* QP1 while it is in RTS, its P_Key index, and the QPs that send under other indexes. */
	struct ib_qp *qp1;
	u16 qp1_index;
	struct xarray aliases;
};

struct mlxr_dev {
	struct ib_device ibdev;
	struct mlx5_core_dev *mdev;
	struct mlxr_caps caps;
	/* The doorbells of all kernel queues. */
	struct mlx5_sq_bfreg uar;
	struct mlxr_placeholders *placeholders;
	struct mlxr_umr_queue *umr;
	struct mlxr_key_cache *key_cache;
	atomic_t last_key_tag;
	struct mlxr_fault_queue *faults;
	struct mlxr_ethernet ethernet;

	/* struct mlxr_object, by number. Ethernet queues stand among the QPs. */
	struct xarray qps;
	struct xarray srqs;
	/* struct mlxr_protection, by its key's index. The lock also covers their errors. */
	struct xarray signatures;
	/* struct mlxr_paged_key, by its index. */
	struct xarray paged_keys;
	struct workqueue_struct *event_queue;
	struct notifier_block event_notifier;
	struct mlxr_fatal fatal;
	struct mlxr_aside aside;
	struct mutex records_mutex; /* every context's struct mlxr_record_pages */

	__be64 system_image_guid;
	struct mlxr_counters *counters;
	/* Where queues count, unless they are bound to a set of their own. */
	u32 counter_set;
	struct mlxr_fabric fabric;

	/* Of a RoCE port. All change under the RTNL. */
	struct list_head follower;
	struct net_device __rcu *netdev;
	enum ib_port_state reported_state;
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

struct mlxr_pd {
	struct ib_pd ibpd;
	u32 number;
};

static inline u32 mlxr_pd_number(const struct ib_pd *ibpd)
{
	return container_of(ibpd, struct mlxr_pd, ibpd)->number;
}

/* Logs a refusal, with a rate limit, and returns @err. @qpn is zero when no QP is concerned. */
__cold int mlxr_log_refusal(struct mlxr_dev *dev, const char *verb, u32 qpn,
			    const struct mlxr_refusal *why, int err);

/* Passes on a command's result, and logs a failure. @number is zero for an object being made. */
int mlxr_firmware(struct mlxr_dev *dev, const char *verb, const char *kind, u32 number, int err);

#endif
