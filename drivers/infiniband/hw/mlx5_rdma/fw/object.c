// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/wait_bit.h>
#include <mlxr/wqe.h>

#include "fw/fatal.h"
#include "fw/object.h"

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

static void report_events(struct work_struct *work)
{
	struct mlxr_object *object = container_of(work, struct mlxr_object, event_work);
	unsigned long pending = xchg(&object->pending_events, 0);
	int i;

	for (i = 0; i < ARRAY_SIZE(events); i++)
		if (pending & BIT(events[i].verbs))
			object->report(object, events[i].verbs);
	if (pending & BIT(IB_EVENT_DEVICE_FATAL) && object->die)
		object->die(object);
}

static void queue_event(struct mlxr_dev *dev, struct xarray *table, u32 number, u8 event)
{
	struct mlxr_object *object;
	unsigned long flags;

	xa_lock_irqsave(table, flags);
	object = xa_load(table, number);
	if (object) {
		set_bit(event, &object->pending_events);
		queue_work(dev->event_queue, &object->event_work);
	}
	xa_unlock_irqrestore(table, flags);
}

void mlxr_object_die(struct mlxr_dev *dev, struct mlxr_object *qp)
{
	queue_event(dev, &dev->qps, qp->number, IB_EVENT_DEVICE_FATAL);
}

void mlxr_objects_die(struct mlxr_dev *dev)
{
	unsigned long number;
	void *object;

	xa_for_each(&dev->srqs, number, object)
		queue_event(dev, &dev->srqs, number, IB_EVENT_DEVICE_FATAL);
	xa_for_each(&dev->qps, number, object)
		queue_event(dev, &dev->qps, number, IB_EVENT_DEVICE_FATAL);
}

static int take_event(struct notifier_block *notifier, unsigned long type, void *data)
{
	struct mlxr_dev *dev = container_of(notifier, struct mlxr_dev, event_notifier);
	const struct mlx5_eqe *eqe = data;
	int i;

	if (type == MLX5_DEV_EVENT_SYS_ERROR)
		mlxr_fatal_suspect(dev);
	for (i = 0; i < ARRAY_SIZE(events); i++) {
		u32 number;

		if (events[i].firmware != type)
			continue;
		number = be32_to_cpu(eqe->data.qp_srq.qp_srq_n) & MLXR_QPN_MASK;
		if (events[i].on_srq)
			queue_event(dev, &dev->srqs, number, events[i].verbs);
		else
			queue_event(dev, &dev->qps, mlxr_queue_index(eqe->data.qp_srq.type, number),
				    events[i].verbs);
		return NOTIFY_OK;
	}
	return NOTIFY_DONE;
}

int mlxr_objects_start(struct mlxr_dev *dev)
{
	int err;

	xa_init_flags(&dev->qps, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->srqs, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->signatures, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->paged_keys, XA_FLAGS_LOCK_IRQ);
	/* Storage consumers destroy QPs, and so wait for this queue, on the way to reclaim. */
	dev->event_queue = alloc_ordered_workqueue("mlx5_rdma", WQ_MEM_RECLAIM);
	if (!dev->event_queue)
		return -ENOMEM;

	mlxr_fatal_start(dev);
	dev->event_notifier.notifier_call = take_event;
	err = mlx5_notifier_register(dev->mdev, &dev->event_notifier);
	if (err)
		destroy_workqueue(dev->event_queue);
	return err;
}

void mlxr_objects_stop(struct mlxr_dev *dev)
{
	mlx5_notifier_unregister(dev->mdev, &dev->event_notifier);
	mlxr_fatal_stop(dev);
	destroy_workqueue(dev->event_queue);
	xa_destroy(&dev->qps);
	xa_destroy(&dev->srqs);
	xa_destroy(&dev->signatures);
	xa_destroy(&dev->paged_keys);
}

int mlxr_object_publish(struct xarray *table, struct mlxr_object *object)
{
	static atomic64_t generations;

	if (!object->generation)
		object->generation = atomic64_inc_return(&generations);
	INIT_WORK(&object->event_work, report_events);
	return xa_insert_irq(table, object->number, object, GFP_KERNEL);
}

void mlxr_object_unpublish(struct xarray *table, struct mlxr_object *object)
{
	xa_erase_irq(table, object->number);
	cancel_work_sync(&object->event_work);
	wait_var_event(&object->holds, !atomic_read(&object->holds));
}

u64 mlxr_object_generation(struct xarray *table, u32 number)
{
	struct mlxr_object *object;
	u64 generation;

	xa_lock_irq(table);
	object = xa_load(table, number);
	generation = object ? object->generation : 0;
	xa_unlock_irq(table);
	return generation;
}

struct mlxr_object *mlxr_object_hold(struct xarray *table, u32 number, u64 generation)
{
	struct mlxr_object *object;

	xa_lock_irq(table);
	object = xa_load(table, number);
	if (object && object->generation == generation)
		atomic_inc(&object->holds);
	else
		object = NULL;
	xa_unlock_irq(table);
	return object;
}

void mlxr_object_put(struct mlxr_object *object)
{
	if (atomic_dec_and_test(&object->holds))
		wake_up_var(&object->holds);
}

/* The copy is made under the lock, so destroying a queue never waits for a page fault. */
int mlxr_object_read_wqe(struct xarray *table, u32 number, bool sends, u16 counter,
			 struct mlxr_queue_view *view, struct mlxr_wqe_copy *wqe)
{
	struct mlxr_object *object;
	int err = -ENOENT;

	xa_lock_irq(table);
	object = xa_load(table, number);
	if (object)
		err = object->view && object->view(object, sends, view) ?
		      mlxr_wqe_read(view, counter, wqe) : -EOPNOTSUPP;
	xa_unlock_irq(table);
	return err;
}
