// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "odp/space.h"

static struct workqueue_struct *release_queue;
static atomic_t live_spaces;

static void free_space(struct mlxr_space *space)
{
	if (space->demands)
		destroy_workqueue(space->demands);
	if (space->prefetches)
		destroy_workqueue(space->prefetches);
	kfree(space);
}

static void release_space(struct work_struct *work)
{
	struct mlxr_space *space = container_of(work, struct mlxr_space, release);
	struct mlxr_dev *dev = space->dev;

	mutex_lock(&dev->odp->mutex);
	list_del(&space->link);
	mutex_unlock(&dev->odp->mutex);
	mmdrop(space->mm);
	free_space(space);
	put_device(dev->ibdev.dev.parent);
	put_device(&dev->ibdev.dev);
	if (atomic_dec_and_test(&live_spaces))
		wake_up_var(&live_spaces);
}

static void release_space_later(struct kref *kref)
{
	queue_work(release_queue, &container_of(kref, struct mlxr_space, kref)->release);
}

void mlxr_space_put(struct mlxr_space *space)
{
	kref_put(&space->kref, release_space_later);
}

static struct mlxr_space *alloc_space(struct mlxr_dev *dev)
{
	struct mlxr_space *space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);

	if (!space)
		return NULL;
	space->demands = alloc_workqueue("mlx5_rdma_faults", WQ_UNBOUND | WQ_HIGHPRI,
					 MLXR_DEMAND_WORKERS);
	space->prefetches = alloc_workqueue("mlx5_rdma_prefetch", WQ_UNBOUND,
					    MLXR_PREFETCH_WORKERS);
	if (!space->demands || !space->prefetches) {
		free_space(space);
		return NULL;
	}
	kref_init(&space->kref);
	INIT_WORK(&space->release, release_space);
	space->dev = dev;
	space->mm = current->mm;
	mmgrab(space->mm);
	get_device(&dev->ibdev.dev);
	/* Log lines name it. */
	get_device(dev->ibdev.dev.parent);
	atomic_inc(&live_spaces);
	list_add(&space->link, &dev->odp->spaces);
	return space;
}

static int give_pd_a_space(struct mlxr_dev *dev, u32 pdn)
{
	struct mlxr_space *space = NULL, *other;
	int err;

	if (xa_load(&dev->odp->pd_spaces, pdn))
		return 0;
	list_for_each_entry(other, &dev->odp->spaces, link) {
		if (other->mm == current->mm && kref_get_unless_zero(&other->kref)) {
			space = other;
			break;
		}
	}
	if (!space)
		space = alloc_space(dev);
	if (!space)
		return -ENOMEM;
	err = xa_insert(&dev->odp->pd_spaces, pdn, space, GFP_KERNEL);
	if (err)
		mlxr_space_put(space);
	return err;
}

struct mlxr_space *mlxr_space_of_pd(struct mlxr_dev *dev, u32 pdn)
{
	struct mlxr_space *space;

	xa_lock(&dev->odp->pd_spaces);
	space = xa_load(&dev->odp->pd_spaces, pdn);
	if (space)
		kref_get(&space->kref);
	xa_unlock(&dev->odp->pd_spaces);
	return space;
}

struct mlxr_space *mlxr_space_join(struct mlxr_dev *dev, u32 pdn)
{
	int err = mutex_lock_killable(&dev->odp->mutex);

	if (err)
		return ERR_PTR(err);
	err = give_pd_a_space(dev, pdn);
	mutex_unlock(&dev->odp->mutex);
	return err ? ERR_PTR(err) : mlxr_space_of_pd(dev, pdn);
}

void mlxr_space_leave(struct mlxr_dev *dev, u32 pdn)
{
	struct mlxr_space *space = xa_erase(&dev->odp->pd_spaces, pdn);

	if (space)
		mlxr_space_put(space);
}

int mlxr_spaces_init(void)
{
	release_queue = alloc_workqueue("mlx5_rdma_spaces", WQ_UNBOUND, 0);
	return release_queue ? 0 : -ENOMEM;
}

void mlxr_spaces_exit(void)
{
	wait_var_event(&live_spaces, !atomic_read(&live_spaces));
	destroy_workqueue(release_queue);
}
