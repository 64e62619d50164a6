/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding a QP or an SRQ by its number, and bringing it the firmware's events. */
#ifndef MLXR_FW_RESOURCE_H
#define MLXR_FW_RESOURCE_H

#include "fw/device.h"
#include "wq/reader.h"

/**
 * struct mlxr_resource - a queue, as completions, events and page faults find it
 * @number: its index in its table
 * @generation: tells it from the others that have had its number, and is never zero
 * @holds: the faults that read its ring or name it in a command just now
 * @pending_events: enum ib_event_type, as bits. An event needs no allocation, so none is lost.
 * @event_work: reports those
 * @report: tells the consumer of one, in process context
 * @die: runs after the card's death, and again on request. It may be NULL.
 * @view: describes a ring. NULL or false means that it is unreadable.
 */
struct mlxr_resource {
	u32 number;
	u64 generation;
	atomic_t holds;
	unsigned long pending_events;
	struct work_struct event_work;
	void (*report)(struct mlxr_resource *resource, enum ib_event_type event);
	void (*die)(struct mlxr_resource *resource);
	bool (*view)(struct mlxr_resource *resource, bool sends, struct mlxr_queue_view *view);
};

/* QPs, SQs and RQs have numbers of their own. @type is MLX5_EVENT_QUEUE_TYPE_*, zero for a QP. */
static inline u32 mlxr_queue_index(u8 type, u32 number)
{
	return (u32)type << 24 | number;
}

int mlxr_resources_start(struct mlxr_dev *dev);
void mlxr_resources_stop(struct mlxr_dev *dev);

/* Has `die` run for every QP and SRQ, or for one QP. */
void mlxr_resources_die(struct mlxr_dev *dev);
void mlxr_resource_die(struct mlxr_dev *dev, struct mlxr_resource *qp);

/* The caller has set `number` and `report`. */
int mlxr_resource_publish(struct xarray *table, struct mlxr_resource *resource);
/* Once this returns, `report` does not run and will not. */
void mlxr_resource_unpublish(struct xarray *table, struct mlxr_resource *resource);
/* Unpublishes a queue and destroys its object. After an error, both are as they were. */
int mlxr_resource_destroy(struct mlxr_dev *dev, struct xarray *table,
			  struct mlxr_resource *resource, struct mlxr_object *object,
			  bool may_fail);

#define MLXR_ANY_GENERATION U64_MAX

/* Delays a queue's destroy, so never across a wait for pages. NULL when it is gone. */
struct mlxr_resource *mlxr_resource_hold(struct xarray *table, u32 number, u64 generation);
void mlxr_resource_put(struct mlxr_resource *resource);

#endif
