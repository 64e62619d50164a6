// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/wait_bit.h>
#include <mlxr/wqe.h>

#include "fw/dct.h"
#include "fw/fatal.h"
#include "fw/resource.h"

/* In the order in which they can happen, which is the order in which they are reported. */
static const struct {
	u8 firmware;
	u8 verbs;
	bool on_srq;
} events[] = {
	{ MLX5_EVENT_TYPE_COMM_EST, IB_EVENT_COMM_EST },
	{ MLX5_EVENT_TYPE_PATH_MIG, IB_EVENT_PATH_MIG },
	{ MLX5_EVENT_TYPE_PATH_MIG_FAILED, IB_EVENT_PATH_MIG_ERR },
	{ MLX5_EVENT_TYPE_WQ_CATAS_ERROR, IB_EVENT_QP_FATAL },
	{ MLX5_EVENT_TYPE_WQ_INVAL_REQ_ERROR, IB_EVENT_QP_REQ_ERR },
	{ MLX5_EVENT_TYPE_WQ_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR },
	{ MLX5_EVENT_TYPE_SRQ_LAST_WQE, IB_EVENT_QP_LAST_WQE_REACHED },
	{ MLX5_EVENT_TYPE_SRQ_RQ_LIMIT, IB_EVENT_SRQ_LIMIT_REACHED, true },
	{ MLX5_EVENT_TYPE_SRQ_CATAS_ERROR, IB_EVENT_SRQ_ERR, true },
};

static void report_resource_events(struct work_struct *work)
{
	struct mlxr_resource *resource = container_of(work, struct mlxr_resource, event_work);
	unsigned long pending = xchg(&resource->pending_events, 0);
	int i;

	for (i = 0; i < ARRAY_SIZE(events); i++)
		if (pending & BIT(events[i].verbs))
			resource->report(resource, events[i].verbs);
	if (pending & BIT(IB_EVENT_DEVICE_FATAL) && resource->die)
		resource->die(resource);
}

static void queue_resource_event(struct mlxr_dev *dev, struct xarray *table, u32 number, u8 event)
{
	struct mlxr_resource *resource;
	unsigned long flags;

	xa_lock_irqsave(table, flags);
	resource = xa_load(table, number);
	if (resource) {
		set_bit(event, &resource->pending_events);
		queue_work(dev->event_queue, &resource->event_work);
	}
	xa_unlock_irqrestore(table, flags);
}

void mlxr_resource_die(struct mlxr_dev *dev, struct mlxr_resource *qp)
{
	queue_resource_event(dev, &dev->qps, qp->number, IB_EVENT_DEVICE_FATAL);
}

void mlxr_resources_die(struct mlxr_dev *dev)
{
	unsigned long number;
	void *resource;

	xa_for_each(&dev->srqs, number, resource)
		queue_resource_event(dev, &dev->srqs, number, IB_EVENT_DEVICE_FATAL);
	xa_for_each(&dev->qps, number, resource)
		queue_resource_event(dev, &dev->qps, number, IB_EVENT_DEVICE_FATAL);
}

static int take_queue_event(struct notifier_block *notifier, unsigned long type, void *data)
{
	struct mlxr_dev *dev = container_of(notifier, struct mlxr_dev, event_notifier);
	const struct mlx5_eqe *eqe = data;
	int i;

	if (type == MLX5_DEV_EVENT_SYS_ERROR)
		mlxr_fatal_suspect(dev);
	if (type == MLX5_EVENT_TYPE_DCT_DRAINED)
		mlxr_dct_take_event(dev, eqe);
	for (i = 0; i < ARRAY_SIZE(events); i++) {
		u32 number;

		if (events[i].firmware != type)
			continue;
		number = be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & MLXR_QPN_MASK;
		if (events[i].on_srq)
			queue_resource_event(dev, &dev->srqs, number, events[i].verbs);
		else
			queue_resource_event(dev, &dev->qps,
					     mlxr_queue_index(eqe->data.qp_srq.type, number),
					     events[i].verbs);
		return NOTIFY_OK;
	}
	return NOTIFY_DONE;
}

int mlxr_resources_start(struct mlxr_dev *dev)
{
	int err;

	xa_init_flags(&dev->qps, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->srqs, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->drains, XA_FLAGS_LOCK_IRQ);
	/* Storage consumers destroy QPs, and so wait for this queue, on the way to reclaim. */
	dev->event_queue = alloc_ordered_workqueue("mlx5_rdma", WQ_MEM_RECLAIM);
	if (!dev->event_queue)
		return -ENOMEM;

	mlxr_fatal_start(dev);
	dev->event_notifier.notifier_call = take_queue_event;
	err = mlx5_notifier_register(dev->mdev, &dev->event_notifier);
	if (err)
		destroy_workqueue(dev->event_queue);
	return err;
}

void mlxr_resources_stop(struct mlxr_dev *dev)
{
	mlx5_notifier_unregister(dev->mdev, &dev->event_notifier);
	mlxr_fatal_stop(dev);
	destroy_workqueue(dev->event_queue);
	xa_destroy(&dev->qps);
	xa_destroy(&dev->srqs);
}

int mlxr_resource_publish(struct xarray *table, struct mlxr_resource *resource)
{
	static atomic64_t generations;

	if (!resource->generation)
		resource->generation = atomic64_inc_return(&generations);
	INIT_WORK(&resource->event_work, report_resource_events);
	return xa_insert_irq(table, resource->number, resource, GFP_KERNEL);
}

void mlxr_resource_unpublish(struct xarray *table, struct mlxr_resource *resource)
{
	/* After a failed publication the number may be another's. */
	xa_cmpxchg_irq(table, resource->number, resource, NULL, 0);
	cancel_work_sync(&resource->event_work);
	wait_var_event(&resource->holds, !atomic_read(&resource->holds));
}

int mlxr_resource_destroy(struct mlxr_dev *dev, struct xarray *table,
			  struct mlxr_resource *resource, struct mlxr_object *object, bool may_fail)
{
	int err;

	if (resource->generation)
		mlxr_resource_unpublish(table, resource);
	err = mlxr_object_try_destroy(dev, object, may_fail);
	/* Only the queue's events are lost if this fails. */
	if (err)
		mlxr_resource_publish(table, resource);
	return err;
}

struct mlxr_resource *mlxr_resource_hold(struct xarray *table, u32 number, u64 generation)
{
	struct mlxr_resource *resource;

	xa_lock_irq(table);
	resource = xa_load(table, number);
	if (resource && (generation == MLXR_ANY_GENERATION || generation == resource->generation))
		atomic_inc(&resource->holds);
	else
		resource = NULL;
	xa_unlock_irq(table);
	return resource;
}

void mlxr_resource_put(struct mlxr_resource *resource)
{
	if (atomic_dec_and_test(&resource->holds))
		wake_up_var(&resource->holds);
}
