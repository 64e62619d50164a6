// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes page fault events from their queue, and answers them. */
#include <linux/bitfield.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/eq.h>
#include <mlxr/ifc.h>

#include "fw/command.h"
#include "fw/resource.h"
#include "odp/resolve.h"

#define EVENTS		4096
#define SUBJECT_TYPE	GENMASK(26, 24)

struct fault_work {
	struct mlxr_fault fault;
	int (*resolve)(struct mlxr_fault *fault);
	/* Whose workers serve it. Without one it can reach no key, and so cannot be slow. */
	struct mlxr_space *space;
	/* What the answer repeats. */
	u32 subject, token;
	/* In the memory scheme, the card waits only for the last event of a group. */
	bool ends_group;
	struct list_head unanswered;
	/* The first event of a run heads a list of the others. */
	struct list_head run;
	struct work_struct work;
};

static void resume_after_fault(const struct fault_work *job, bool failed)
{
	u32 command[MLX5_ST_SZ_DW(page_fault_resume_in)] = {};
	const struct mlxr_fault *fault = &job->fault;
	struct mlxr_resource *queue = NULL;

	/* The number of a destroyed queue may be another's by now. */
	if (fault->table) {
		queue = mlxr_resource_hold(fault->table, fault->number, fault->generation);
		if (!queue)
			return;
	}
	MLX5_SET(mlxr_resume_in, command, opcode, MLX5_CMD_OP_PAGE_FAULT_RESUME);
	MLX5_SET(mlxr_resume_in, command, error, failed);
	MLX5_SET(mlxr_resume_in, command, page_fault_info, job->subject);
	MLX5_SET(mlxr_resume_in, command, fault_token, job->token);
	/* The core logs a refusal, and nothing more can be done about one. */
	mlxr_cmd_insist(fault->dev, command, sizeof(command));
	if (queue)
		mlxr_resource_put(queue);
}

static void serve_fault(struct fault_work *job)
{
	struct mlxr_odp *odp = job->fault.dev->odp;
	int err = job->resolve(&job->fault);
	bool failed = err && err != -EAGAIN, is_due;

	down_read(&odp->answering);
	spin_lock(&odp->lock);
	is_due = !list_empty(&job->unanswered);
	list_del(&job->unanswered);
	spin_unlock(&odp->lock);
	if (is_due && (failed || job->ends_group))
		resume_after_fault(job, failed);
	up_read(&odp->answering);
}

static void retire_fault(struct fault_work *job)
{
	mlxr_fault_look_ahead(&job->fault);
	if (job->space)
		mlxr_space_put(job->space);
	kfree(job);
}

/* A run is served in order, so its pages are all there when the card tries again. */
static void serve_fault_run(struct work_struct *work)
{
	struct fault_work *first = container_of(work, struct fault_work, work), *job, *next;

	serve_fault(first);
	list_for_each_entry(job, &first->run, run)
		serve_fault(job);
	list_for_each_entry_safe(job, next, &first->run, run)
		retire_fault(job);
	retire_fault(first);
}

static void identify_faulting_queue(struct fault_work *job, u32 type, u32 number)
{
	struct mlxr_fault *fault = &job->fault;
	struct mlxr_queue_view view;
	struct mlxr_resource *queue;

	job->subject = FIELD_PREP(SUBJECT_TYPE, type) | number;
	fault->table = type == MLX5_WQE_PF_TYPE_RMP ? &fault->dev->srqs : &fault->dev->qps;
	fault->number = number;
	queue = mlxr_resource_hold(fault->table, number, MLXR_ANY_GENERATION);
	if (!queue)
		return;
	fault->generation = queue->generation;
	if (queue->view && queue->view(queue, type & MLX5_PFAULT_REQUESTOR, &view))
		fault->pdn = view.pdn;
	mlxr_resource_put(queue);
}

/* Returns false for an event of an unknown kind, to which there is no answer. */
static bool identify_fault(struct fault_work *job)
{
	struct mlxr_fault *fault = &job->fault;
	const void *event = &fault->event.data;
	u32 type;

	switch (fault->event.sub_type) {
	case MLX5_PFAULT_SUBTYPE_WQE:
		job->resolve = mlxr_resolve_wqe_fault;
		job->token = MLX5_GET(mlxr_wqe_fault, event, token);
		identify_faulting_queue(job, MLX5_GET(mlxr_wqe_fault, event, page_fault_type),
					MLX5_GET(mlxr_wqe_fault, event, wq_number));
		return true;
	case MLX5_PFAULT_SUBTYPE_RDMA:
		job->resolve = mlxr_resolve_rdma_fault;
		job->token = MLX5_GET(mlxr_rdma_fault, event, token);
		type = MLX5_GET(mlxr_rdma_fault, event, page_fault_type);
		job->subject = FIELD_PREP(SUBJECT_TYPE, type) | job->token;
		fault->pdn = mlxr_owner_pdn(fault->dev, MLX5_GET(mlxr_rdma_fault, event, r_key));
		return true;
	case MLXR_PFAULT_SUBTYPE_MEMORY:
		job->resolve = mlxr_resolve_memory_fault;
		job->token = MLX5_GET(mlxr_memory_fault, event, token31_0);
		job->subject = MLX5_GET(mlxr_memory_fault, event, token47_32);
		job->ends_group = MLX5_GET(mlxr_memory_fault, event, last);
		fault->pdn = mlxr_owner_pdn(fault->dev, MLX5_GET(mlxr_memory_fault, event, mkey));
		return true;
	}
	return false;
}

static struct fault_work *take_fault_event(struct mlxr_dev *dev, const struct mlx5_eqe *event)
{
	/* Paging in allocates anyway, and reclaim never waits for a fault. */
	struct fault_work *job = kzalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);

	job->fault.dev = dev;
	job->fault.event = *event;
	job->fault.arrival = jiffies;
	job->fault.pdn = MLXR_NO_PD;
	job->fault.mode = MLXR_MAP_AS_ALLOWED;
	job->ends_group = true;
	INIT_LIST_HEAD(&job->run);
	INIT_WORK(&job->work, serve_fault_run);
	if (!identify_fault(job)) {
		ibdev_warn_ratelimited(&dev->ibdev, "page fault of unknown kind %u\n",
				       event->sub_type);
		kfree(job);
		return NULL;
	}
	job->space = mlxr_space_of_pd(dev, job->fault.pdn);
	if (!job->space)
		job->fault.pdn = MLXR_NO_PD;
	spin_lock(&dev->odp->lock);
	list_add_tail(&job->unanswered, &dev->odp->unanswered);
	spin_unlock(&dev->odp->lock);
	return job;
}

static void start_fault_run(struct fault_work *first)
{
	if (first->space)
		queue_work(first->space->demands, &first->work);
	else
		serve_fault_run(&first->work);
}

/*
 * A run ends with its group, at an event of another address space, or with the queue. No event
 * waits for one that may never come.
 */
static void drain_fault_eq(struct work_struct *work)
{
	struct mlxr_odp *odp = container_of(work, struct mlxr_odp, drain);
	struct fault_work *first = NULL;
	const struct mlx5_eqe *event;
	u32 taken = 0;

	while ((event = mlx5_eq_get_eqe(odp->eq, taken))) {
		struct fault_work *job = take_fault_event(odp->dev, event);

		taken = mlx5_eq_update_cc(odp->eq, taken + 1);
		if (!job)
			continue;
		if (first && first->space != job->space) {
			start_fault_run(first);
			first = NULL;
		}
		if (first)
			list_add_tail(&job->run, &first->run);
		else
			first = job;
		if (job->ends_group) {
			start_fault_run(first);
			first = NULL;
		}
		cond_resched();
	}
	if (first)
		start_fault_run(first);
	mlx5_eq_update_ci(odp->eq, taken, true);
}

/* Other queues share the interrupt. Draining has its own worker, which no slow fault holds up. */
static int fault_interrupt(struct notifier_block *notifier, unsigned long unused, void *data)
{
	struct mlxr_odp *odp = container_of(notifier, struct mlxr_odp, interrupt);

	if (mlx5_eq_get_eqe(odp->eq, 0))
		queue_work(system_highpri_wq, &odp->drain);
	return NOTIFY_OK;
}

static int create_fault_eq(struct mlxr_odp *odp)
{
	struct mlx5_eq_param wish = { .nent = EVENTS, .mask = { BIT(MLX5_EVENT_TYPE_PAGE_FAULT) } };
	struct mlx5_core_dev *mdev = odp->dev->mdev;
	struct mlx5_eq *eq;
	int err;

	eq = mlx5_eq_create_generic(mdev, &wish);
	if (IS_ERR(eq))
		return PTR_ERR(eq);
	odp->eq = eq;
	err = mlx5_eq_enable(mdev, eq, &odp->interrupt);
	if (err) {
		mlx5_eq_destroy_generic(mdev, eq);
		odp->eq = NULL;
	}
	return err;
}

int mlxr_faults_listen(struct mlxr_dev *dev)
{
	int err = mutex_lock_killable(&dev->odp->mutex);

	if (err)
		return err;
	if (!dev->odp->eq)
		err = create_fault_eq(dev->odp);
	mutex_unlock(&dev->odp->mutex);
	return err;
}

void mlxr_faults_start(struct mlxr_dev *dev)
{
	struct mlxr_odp *odp = dev->odp;

	odp->dev = dev;
	odp->interrupt.notifier_call = fault_interrupt;
	mutex_init(&odp->mutex);
	spin_lock_init(&odp->lock);
	INIT_LIST_HEAD(&odp->unanswered);
	init_rwsem(&odp->answering);
	INIT_WORK(&odp->drain, drain_fault_eq);
	INIT_LIST_HEAD(&odp->spaces);
	xa_init(&odp->pd_spaces);
}

void mlxr_faults_stop(struct mlxr_dev *dev)
{
	struct mlxr_odp *odp = dev->odp;
	struct fault_work *job, *next;

	if (!odp->eq)
		return;
	mlx5_eq_disable(dev->mdev, odp->eq, &odp->interrupt);
	queue_work(system_highpri_wq, &odp->drain);
	flush_work(&odp->drain);

	/* These may wait for a process's disk. Their QPs and their MRs are gone by now. */
	down_write(&odp->answering);
	list_for_each_entry_safe(job, next, &odp->unanswered, unanswered) {
		list_del_init(&job->unanswered);
		if (job->ends_group)
			resume_after_fault(job, false);
	}
	up_write(&odp->answering);
	mlx5_eq_destroy_generic(dev->mdev, odp->eq);
}
