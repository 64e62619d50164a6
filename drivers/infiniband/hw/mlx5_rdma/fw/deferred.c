// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/kmemleak.h>

#include "fw/command.h"
#include "fw/deferred.h"
#include "fw/fatal.h"
#include "fw/kinds.h"

struct mlxr_deferred_object {
	struct list_head link;
	struct mlxr_object object;
	struct mlxr_memory memory;
	/* Its command has timed out, so only the card's death or a reset ends it. */
	bool is_uncertain;
};

void mlxr_deferred_init(struct mlxr_dev *dev)
{
	spin_lock_init(&dev->deferred.lock);
	INIT_LIST_HEAD(&dev->deferred.objects);
}

static void deferred_append(struct mlxr_dev *dev, struct mlxr_deferred_object *entry)
{
	spin_lock(&dev->deferred.lock);
	list_add_tail(&entry->link, &dev->deferred.objects);
	spin_unlock(&dev->deferred.lock);
}

void mlxr_deferred_add(struct mlxr_dev *dev, const struct mlxr_object *object, int err)
{
	struct mlxr_deferred_object *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (mlxr_object_exists(object))
		dev_err_ratelimited(dev->mdev->device,
				    "mlx5_rdma: firmware kept %s %#x (%pe), so it is set aside until the device's reset\n",
				    mlxr_kinds[object->id.kind].name, object->id.number,
				    ERR_PTR(err));
	/* An MMU notifier can be the caller, so this cannot wait. The memory is then lost. */
	if (!entry)
		return;
	kmemleak_not_leak(entry);
	entry->object = *object;
	entry->object.memory = &entry->memory;
	if (object->memory)
		entry->memory = *object->memory;
	entry->is_uncertain = err == -ETIMEDOUT;
	deferred_append(dev, entry);
}

static bool deferred_object_uses(struct mlxr_dev *dev, struct mlxr_id id)
{
	const struct mlxr_deferred_object *entry;
	bool is_used = false;
	int i;

	spin_lock(&dev->deferred.lock);
	list_for_each_entry(entry, &dev->deferred.objects, link)
		for (i = 0; i < ARRAY_SIZE(entry->object.uses.all); i++)
			is_used |= !memcmp(&entry->object.uses.all[i], &id, sizeof(id));
	spin_unlock(&dev->deferred.lock);
	return is_used;
}

int mlxr_deferred_send_destroy(struct mlxr_dev *dev, const struct mlxr_object *object)
{
	if (deferred_object_uses(dev, object->id))
		return -EBUSY;
	return mlxr_cmd_quiesce(dev, mlxr_kinds[object->id.kind].destroy, object);
}

/* The list is in the order of the destroys, so one pass takes each user before what it uses. */
static void deferred_reap(struct mlxr_dev *dev, bool is_reset)
{
	struct mlxr_deferred_object *entry, *next;
	LIST_HEAD(entries);

	spin_lock(&dev->deferred.lock);
	list_splice_init(&dev->deferred.objects, &entries);
	spin_unlock(&dev->deferred.lock);

	list_for_each_entry_safe(entry, next, &entries, link) {
		int err = is_reset ? 0 : -ETIMEDOUT;

		list_del(&entry->link);
		if (!is_reset && !entry->is_uncertain)
			err = mlxr_deferred_send_destroy(dev, &entry->object);
		if (err) {
			entry->is_uncertain = err == -ETIMEDOUT;
			deferred_append(dev, entry);
			continue;
		}
		mlxr_memory_free(dev->mdev, &entry->memory);
		kfree(entry);
	}
}

void mlxr_deferred_free(struct mlxr_dev *dev)
{
	deferred_reap(dev, true);
}

void mlxr_deferred_retry(struct mlxr_dev *dev)
{
	deferred_reap(dev, false);
	mlxr_card_check(dev);
	if (mlxr_card_is_dead(dev))
		mlxr_deferred_free(dev);
}
