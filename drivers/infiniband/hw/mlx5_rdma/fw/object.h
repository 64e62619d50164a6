/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding a QP or an SRQ by its number, and bringing it the firmware's events. */
#ifndef MLXR_FW_OBJECT_H
#define MLXR_FW_OBJECT_H

#include "fw/device.h"
#include "wq/reader.h"

struct mlxr_object {
	u32 number;
	/* It tells the queue from the others that have had its number, and is never zero. */
	u64 generation;
	atomic_t holds;
	/* enum ib_event_type, as bits. An event needs no allocation, so none is lost. */
	unsigned long pending_events;
	struct work_struct event_work;
	/* Runs in process context. */
	void (*report)(struct mlxr_object *object, enum ib_event_type event);
	/* The same after the card's death, and again on request. It may be NULL. */
	void (*die)(struct mlxr_object *object);
	/* Runs under the table's lock. It is NULL, or returns false, for an unreadable queue. */
	bool (*view)(struct mlxr_object *object, bool sends, struct mlxr_queue_view *view);
};

/* QPs, SQs and RQs have numbers of their own. @type is MLX5_EVENT_QUEUE_TYPE_*, zero for a QP. */
static inline u32 mlxr_queue_index(u8 type, u32 number)
{
	return (u32)type << 24 | number;
}

int mlxr_objects_start(struct mlxr_dev *dev);
void mlxr_objects_stop(struct mlxr_dev *dev);

/* Has `die` run for every QP and SRQ, or for one QP. */
void mlxr_objects_die(struct mlxr_dev *dev);
void mlxr_object_die(struct mlxr_dev *dev, struct mlxr_object *qp);

/* The caller has set `number` and `report`. */
int mlxr_object_publish(struct xarray *table, struct mlxr_object *object);
/* Once this returns, `report` does not run and will not. */
void mlxr_object_unpublish(struct xarray *table, struct mlxr_object *object);
/* Zero when no queue has the number. */
u64 mlxr_object_generation(struct xarray *table, u32 number);
/* Keeps a queue from being unpublished, for the time of a command. NULL when it is gone. */
struct mlxr_object *mlxr_object_hold(struct xarray *table, u32 number, u64 generation);
void mlxr_object_put(struct mlxr_object *object);
/* A destroyed queue gives -ENOENT. Of @view, only the kind, the type and the PD stay valid. */
int mlxr_object_read_wqe(struct xarray *table, u32 number, bool sends, u16 counter,
			 struct mlxr_queue_view *view, struct mlxr_wqe_copy *wqe);

#endif
