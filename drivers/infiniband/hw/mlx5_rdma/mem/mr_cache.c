// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#include "fw/fatal.h"
#include "mem/cache.h"
#include "mem/fastreg.h"
#include "mem/mr_cache.h"

/* NVMe waits 10 s before it reconnects, and an operator somewhat longer. */
#define MAX_IDLE (120 * HZ)

static unsigned int mr_cache_mib = 256;
module_param(mr_cache_mib, uint, 0644);
MODULE_PARM_DESC(mr_cache_mib, "The MiB of freed kernel MRs that a device keeps (default: 256)");

struct mlxr_mr_cache {
	struct mlxr_cache cache;
	bool is_closed;
	struct mutex mutex; /* the next list */
	/* The shelves that no ib_pd has, the newest first. */
	struct list_head idle_shelves;
};

/* The spare MRs of one firmware PD. */
struct mlxr_shelf {
	/* The ib_pd, and each spare. */
	struct kref users;
	struct mlxr_dev *dev;
	/* A list of spares for each class_index(). */
	struct xarray classes;
	char consumer[MODULE_NAME_LEN];
	/* These two apply while it has no ib_pd. */
	struct mlxr_object pd;
	struct list_head in_idle;
};

struct spare_mr {
	struct mlxr_spare spare;
	struct mlxr_shelf *shelf;
	struct mlxr_mr *mr;
};

static void release_shelf(struct kref *users)
{
	struct mlxr_shelf *shelf = container_of(users, struct mlxr_shelf, users);
	struct mlxr_mr_cache *mrs = shelf->dev->mem->mrs;
	struct list_head *class;
	unsigned long index;

	mutex_lock(&mrs->mutex);
	list_del(&shelf->in_idle);
	mutex_unlock(&mrs->mutex);
	mlxr_object_destroy(shelf->dev, &shelf->pd);
	xa_for_each(&shelf->classes, index, class)
		kfree(class);
	xa_destroy(&shelf->classes);
	kfree(shelf);
}

static bool take_idle_shelf(struct mlxr_mr_cache *mrs, struct mlxr_pd *pd, const char *consumer)
{
	struct mlxr_shelf *shelf;

	mutex_lock(&mrs->mutex);
	list_for_each_entry(shelf, &mrs->idle_shelves, in_idle) {
		if (!strcmp(shelf->consumer, consumer) && kref_get_unless_zero(&shelf->users)) {
			list_del_init(&shelf->in_idle);
			pd->shelf = shelf;
			pd->object = shelf->pd;
			break;
		}
	}
	mutex_unlock(&mrs->mutex);
	return pd->shelf;
}

int mlxr_shelf_open(struct mlxr_dev *dev, struct mlxr_pd *pd)
{
	const char *consumer = pd->ibpd.res.kern_name;
	struct mlxr_shelf *shelf;

	/* On a dead card the command has to fail. */
	if (!mlxr_card_is_dead(dev) && take_idle_shelf(dev->mem->mrs, pd, consumer))
		return 0;
	shelf = kzalloc(sizeof(*shelf), GFP_KERNEL);
	if (!shelf)
		return -ENOMEM;
	kref_init(&shelf->users);
	shelf->dev = dev;
	xa_init(&shelf->classes);
	strscpy(shelf->consumer, consumer, sizeof(shelf->consumer));
	INIT_LIST_HEAD(&shelf->in_idle);
	pd->shelf = shelf;
	return 0;
}

void mlxr_shelf_leave(struct mlxr_dev *dev, struct mlxr_pd *pd)
{
	struct mlxr_mr_cache *mrs = dev->mem->mrs;
	struct mlxr_shelf *shelf = pd->shelf;

	mutex_lock(&mrs->mutex);
	shelf->pd = pd->object;
	/* A QP that firmware has kept may be in this PD, and must reach no later connection. */
	if (mlxr_object_exists(&shelf->pd) && list_empty(&dev->deferred.of_device.objects))
		list_add(&shelf->in_idle, &mrs->idle_shelves);
	mutex_unlock(&mrs->mutex);
	kref_put(&shelf->users, release_shelf);
}

static struct mlxr_shelf *shelf_of(const struct ib_pd *pd)
{
	return container_of(pd, struct mlxr_pd, ibpd)->shelf;
}

static unsigned long class_index(enum mlxr_mr_kind kind, u32 max_entries)
{
	return (unsigned long)max_entries * MLXR_MR_KINDS + kind;
}

/* Returns NULL without memory. */
static struct list_head *class_of(struct mlxr_shelf *shelf, const struct mlxr_mr *mr)
{
	unsigned long index = class_index(mr->kind, mr->max_entries);
	struct list_head *class = xa_load(&shelf->classes, index);

	if (class)
		return class;
	class = kmalloc(sizeof(*class), GFP_KERNEL);
	if (!class)
		return NULL;
	INIT_LIST_HEAD(class);
	if (xa_insert(&shelf->classes, index, class, GFP_KERNEL))
		kfree(class);
	return xa_load(&shelf->classes, index);
}

static void destroy_mr(struct mlxr_mr *mr)
{
	if (mr->kind == MLXR_MR_INTEGRITY)
		mlxr_integrity_destroy(mr);
	else
		mlxr_kernel_mr_destroy(mr);
}

static void free_wrapper(struct spare_mr *wrapper)
{
	kref_put(&wrapper->shelf->users, release_shelf);
	kfree(wrapper);
}

static void destroy_spare_mr(struct mlxr_cache *cache, struct mlxr_spare *spare)
{
	struct spare_mr *wrapper = container_of(spare, struct spare_mr, spare);

	destroy_mr(wrapper->mr);
	free_wrapper(wrapper);
}

static struct mlxr_mr *take_spare_mr(struct ib_pd *pd, unsigned long index)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_shelf *shelf = shelf_of(pd);
	struct list_head *class = shelf ? xa_load(&shelf->classes, index) : NULL;
	struct spare_mr *wrapper;
	struct mlxr_spare *spare;
	struct mlxr_mr *mr;

	if (!class || mlxr_card_is_dead(dev))
		return NULL;
	spare = mlxr_cache_take(&dev->mem->mrs->cache, class);
	if (!spare)
		return NULL;
	wrapper = container_of(spare, struct spare_mr, spare);
	mr = wrapper->mr;
	free_wrapper(wrapper);
	mr->region.ibmr.pd = pd;
	/* An error that its last consumer never asked for is nobody's now. */
	if (mr->region.protection)
		WRITE_ONCE(mr->region.protection->failed, false);
	return mr;
}

struct mlxr_mr *mlxr_mr_get(struct ib_pd *pd, enum mlxr_mr_kind kind, u32 max_entries)
{
	struct mlxr_mr *mr = take_spare_mr(pd, class_index(kind, max_entries));

	if (mr)
		return mr;
	if (kind == MLXR_MR_INTEGRITY)
		return mlxr_integrity_create(pd, max_entries);
	return mlxr_kernel_mr_create(pd, kind, max_entries, 0);
}

static bool keep_mr(struct mlxr_mr_cache *mrs, struct mlxr_shelf *shelf, struct mlxr_mr *mr)
{
	const size_t bound = (size_t)READ_ONCE(mr_cache_mib) * SZ_1M;
	bool has_parts = mr->kind == MLXR_MR_INTEGRITY;
	size_t bytes = has_parts ? mlxr_integrity_bytes(mr) : mlxr_kernel_mr_bytes(mr);
	struct spare_mr *wrapper;
	struct list_head *class;

	if (READ_ONCE(mrs->is_closed) || READ_ONCE(mrs->cache.weight) + bytes > bound)
		return false;
	class = class_of(shelf, mr);
	if (!class || (has_parts ? mlxr_integrity_scrub(mr) : mlxr_kernel_mr_scrub(mr)))
		return false;
	wrapper = kmalloc(sizeof(*wrapper), GFP_KERNEL);
	if (!wrapper)
		return false;
	*wrapper = (struct spare_mr){ { .weight = bytes }, shelf, mr };
	kref_get(&shelf->users);
	mlxr_cache_give(&mrs->cache, class, &wrapper->spare, bound);
	return true;
}

void mlxr_mr_put(struct mlxr_mr *mr)
{
	struct mlxr_mr_cache *mrs = to_mlxr_dev(mr->region.ibmr.device)->mem->mrs;
	struct mlxr_shelf *shelf = shelf_of(mr->region.ibmr.pd);

	if (!shelf || !keep_mr(mrs, shelf, mr))
		destroy_mr(mr);
}

int mlxr_mr_cache_start(struct mlxr_dev *dev)
{
	struct mlxr_mr_cache *mrs = kzalloc(sizeof(*mrs), GFP_KERNEL);
	int err;

	if (!mrs)
		return -ENOMEM;
	mrs->cache.destroy = destroy_spare_mr;
	mrs->cache.max_idle = MAX_IDLE;
	mutex_init(&mrs->mutex);
	INIT_LIST_HEAD(&mrs->idle_shelves);
	dev->mem->mrs = mrs;
	err = mlxr_cache_start(&mrs->cache);
	if (err)
		kfree(mrs);
	return err;
}

void mlxr_mr_cache_close(struct mlxr_dev *dev)
{
	WRITE_ONCE(dev->mem->mrs->is_closed, true);
}

void mlxr_mr_cache_stop(struct mlxr_dev *dev)
{
	mlxr_cache_stop(&dev->mem->mrs->cache);
	kfree(dev->mem->mrs);
}
