// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes page fault events from their queue, and answers them. */
#include <linux/bitfield.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/eq.h>
#include <mlxr/ifc.h>

#include "fw/command.h"
#include "fw/resource.h"
#include "odp/odp.h"
#include "odp/resolve.h"

#define EVENTS		4096
#define SUBJECT_TYPE	GENMASK(26, 24)

struct mlxr_odp {
	struct mlxr_dev *dev;
	struct mutex mutex; /* making `workers` and `eq` */
	struct workqueue_struct *workers;
	struct mlx5_eq *eq;
	struct notifier_block interrupt;
	struct work_struct drain;
};

struct fault {
	struct mlxr_dev *dev;
	struct mlx5_eqe event;
	u32 subject, token;
	int (*resolve)(struct mlxr_dev *dev, const void *event);
	/* Of a WQE fault, whose answer names its queue. */
	struct xarray *table;
	u32 number;
	u64 generation;
	/* In the memory scheme, the card waits only for the last event of a group. */
	bool ends_group;
	/* The first event of a run heads a list of the others. */
	struct list_head group;
	struct work_struct work;
};

static void resume_after_fault(const struct fault *fault, bool failed)
{
	u32 command[MLX5_ST_SZ_DW(page_fault_resume_in)] = {};
	struct mlxr_resource *queue = NULL;

	/* The number of a destroyed queue may be another's by now. */
	if (fault->table) {
		queue = mlxr_resource_hold(fault->table, fault->number, fault->generation);
		if (!queue)
			return;
	}
	MLX5_SET(mlxr_resume_in, command, opcode, MLX5_CMD_OP_PAGE_FAULT_RESUME);
	MLX5_SET(mlxr_resume_in, command, error, failed);
	MLX5_SET(mlxr_resume_in, command, page_fault_info, fault->subject);
	MLX5_SET(mlxr_resume_in, command, fault_token, fault->token);
	/* The core logs a refusal, and nothing more can be done about one. */
	mlxr_cmd_insist(fault->dev, command, sizeof(command));
	if (queue)
		mlxr_resource_put(queue);
}

static void serve_fault(const struct fault *fault)
{
	int err = fault->resolve(fault->dev, &fault->event.data);
	bool failed = err && err != -EAGAIN;

	if (failed || fault->ends_group)
		resume_after_fault(fault, failed);
}

/* A run is served in order, so its pages are all there when the card tries again. */
static void serve_fault_run(struct work_struct *work)
{
	struct fault *fault = container_of(work, struct fault, work), *member, *next;

	serve_fault(fault);
	list_for_each_entry_safe(member, next, &fault->group, group) {
		serve_fault(member);
		kfree(member);
	}
	kfree(fault);
}

static void identify_faulting_queue(struct fault *fault, u32 type, u32 number)
{
	fault->subject = FIELD_PREP(SUBJECT_TYPE, type) | number;
	fault->table = type == MLX5_WQE_PF_TYPE_RMP ? &fault->dev->srqs : &fault->dev->qps;
	fault->number = number;
	fault->generation = mlxr_resource_generation(fault->table, number);
}

/* Returns false for an event of an unknown kind, to which there is no answer. */
static bool identify_fault(struct fault *fault)
{
	const void *event = &fault->event.data;
	u32 type;

	switch (fault->event.sub_type) {
	case MLX5_PFAULT_SUBTYPE_WQE:
		fault->resolve = mlxr_resolve_wqe_fault;
		fault->token = MLX5_GET(mlxr_wqe_fault, event, token);
		identify_faulting_queue(fault, MLX5_GET(mlxr_wqe_fault, event, page_fault_type),
					MLX5_GET(mlxr_wqe_fault, event, wq_number));
		return true;
	case MLX5_PFAULT_SUBTYPE_RDMA:
		fault->resolve = mlxr_resolve_rdma_fault;
		fault->token = MLX5_GET(mlxr_rdma_fault, event, token);
		type = MLX5_GET(mlxr_rdma_fault, event, page_fault_type);
		fault->subject = FIELD_PREP(SUBJECT_TYPE, type) | fault->token;
		return true;
	case MLXR_PFAULT_SUBTYPE_MEMORY:
		fault->resolve = mlxr_resolve_memory_fault;
		fault->token = MLX5_GET(mlxr_memory_fault, event, token31_0);
		fault->subject = MLX5_GET(mlxr_memory_fault, event, token47_32);
		fault->ends_group = MLX5_GET(mlxr_memory_fault, event, last);
		return true;
	}
	return false;
}

static struct fault *take_fault_event(struct mlxr_dev *dev, const struct mlx5_eqe *event)
{
	/* Paging in allocates anyway, and reclaim never waits for a fault. */
	struct fault *fault = kmalloc(sizeof(*fault), GFP_KERNEL | __GFP_NOFAIL);

	*fault = (struct fault){ .dev = dev, .event = *event, .ends_group = true };
	INIT_LIST_HEAD(&fault->group);
	INIT_WORK(&fault->work, serve_fault_run);
	if (identify_fault(fault))
		return fault;
	ibdev_warn_ratelimited(&dev->ibdev, "page fault of unknown kind %u\n", event->sub_type);
	kfree(fault);
	return NULL;
}

/* A run ends with its group or with the queue. No event waits for one that may never come. */
static void drain_fault_eq(struct work_struct *work)
{
	struct mlxr_odp *queue = container_of(work, struct mlxr_odp, drain);
	const struct mlx5_eqe *event;
	struct fault *run = NULL;
	u32 taken = 0;

	while ((event = mlx5_eq_get_eqe(queue->eq, taken))) {
		struct fault *fault = take_fault_event(queue->dev, event);

		taken = mlx5_eq_update_cc(queue->eq, taken + 1);
		if (!fault)
			continue;
		if (run)
			list_add_tail(&fault->group, &run->group);
		else
			run = fault;
		if (fault->ends_group) {
			queue_work(queue->workers, &run->work);
			run = NULL;
		}
	}
	if (run)
		queue_work(queue->workers, &run->work);
	mlx5_eq_update_ci(queue->eq, taken, true);
}

/* Other queues share the interrupt. Draining has its own worker, which no slow fault holds up. */
static int fault_interrupt(struct notifier_block *notifier, unsigned long unused, void *data)
{
	struct mlxr_odp *queue = container_of(notifier, struct mlxr_odp, interrupt);

	if (mlx5_eq_get_eqe(queue->eq, 0))
		queue_work(system_highpri_wq, &queue->drain);
	return NOTIFY_OK;
}

static int create_fault_eq(struct mlxr_odp *queue)
{
	struct mlx5_eq_param wish = { .nent = EVENTS, .mask = { BIT(MLX5_EVENT_TYPE_PAGE_FAULT) } };
	struct mlx5_core_dev *mdev = queue->dev->mdev;
	struct mlx5_eq *eq;
	int err;

	if (!queue->workers)
		queue->workers = alloc_workqueue("mlx5_rdma_faults", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!queue->workers)
		return -ENOMEM;
	eq = mlx5_eq_create_generic(mdev, &wish);
	if (IS_ERR(eq))
		return PTR_ERR(eq);
	queue->eq = eq;
	err = mlx5_eq_enable(mdev, eq, &queue->interrupt);
	if (err) {
		mlx5_eq_destroy_generic(mdev, eq);
		queue->eq = NULL;
	}
	return err;
}

int mlxr_faults_listen(struct mlxr_dev *dev)
{
	int err;

	mutex_lock(&dev->odp->mutex);
	err = dev->odp->eq ? 0 : create_fault_eq(dev->odp);
	mutex_unlock(&dev->odp->mutex);
	return err;
}

void mlxr_faults_defer(struct mlxr_dev *dev, struct work_struct *work)
{
	queue_work(dev->odp->workers, work);
}

int mlxr_faults_start(struct mlxr_dev *dev)
{
	struct mlxr_odp *queue = kzalloc(sizeof(*queue), GFP_KERNEL);

	if (!queue)
		return -ENOMEM;
	queue->dev = dev;
	queue->interrupt.notifier_call = fault_interrupt;
	mutex_init(&queue->mutex);
	INIT_WORK(&queue->drain, drain_fault_eq);
	dev->odp = queue;
	return 0;
}

void mlxr_faults_stop(struct mlxr_dev *dev)
{
	struct mlxr_odp *queue = dev->odp;

	if (queue->eq) {
		mlx5_eq_disable(dev->mdev, queue->eq, &queue->interrupt);
		queue_work(system_highpri_wq, &queue->drain);
		flush_work(&queue->drain);
		mlx5_eq_destroy_generic(dev->mdev, queue->eq);
	}
	if (queue->workers)
		destroy_workqueue(queue->workers);
	kfree(queue);
}
