// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/kmemleak.h>

#include "fw/command.h"
#include "fw/dct.h"
#include "fw/deferred.h"
#include "fw/fatal.h"
#include "fw/kinds.h"

struct mlxr_deferred_object {
	struct list_head link;
	struct mlxr_object object;
	struct mlxr_memory memory;
	/* Of its last command. After a time-out only the card's death or a reset ends it. */
	int err;
};

static void refused_init(struct mlxr_refused *list)
{
	spin_lock_init(&list->lock);
	INIT_LIST_HEAD(&list->objects);
}

void mlxr_deferred_init(struct mlxr_dev *dev)
{
	refused_init(&dev->deferred.of_device);
	xa_init(&dev->deferred.of_contexts);
}

static void refused_append(struct mlxr_refused *list, struct mlxr_deferred_object *entry)
{
	spin_lock(&list->lock);
	list_add_tail(&entry->link, &list->objects);
	spin_unlock(&list->lock);
}

static void log_set_aside(struct mlxr_dev *dev, const struct mlxr_object *object, int err)
{
	if (mlxr_object_exists(object))
		dev_err_ratelimited(dev->mdev->device,
				    "mlx5_rdma: firmware kept %s %#x (%pe), so it is set aside until the device's reset\n",
				    mlxr_kinds[object->id.kind].name, object->id.number,
				    ERR_PTR(err));
}

static void set_aside(struct mlxr_dev *dev, struct mlxr_deferred_object *entry)
{
	log_set_aside(dev, &entry->object, entry->err);
	refused_append(&dev->deferred.of_device, entry);
}

static bool give_to_context(struct mlxr_dev *dev, struct mlxr_deferred_object *entry)
{
	struct mlxr_refused *own;

	/* A worker may destroy a paged key while its context closes. */
	xa_lock(&dev->deferred.of_contexts);
	own = xa_load(&dev->deferred.of_contexts, entry->object.uid | entry->object.owner);
	if (own)
		refused_append(own, entry);
	xa_unlock(&dev->deferred.of_contexts);
	return own;
}

void mlxr_deferred_add(struct mlxr_dev *dev, const struct mlxr_object *object, int err)
{
	struct mlxr_deferred_object *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	/* An MMU notifier can be the caller, so this cannot wait. The memory is then lost. */
	if (!entry) {
		log_set_aside(dev, object, err);
		return;
	}
	kmemleak_not_leak(entry);
	entry->object = *object;
	entry->object.memory = &entry->memory;
	if (object->memory)
		entry->memory = *object->memory;
	entry->err = err;
	if (!give_to_context(dev, entry))
		set_aside(dev, entry);
}

static bool refused_object_uses(struct mlxr_refused *list, struct mlxr_id id)
{
	const struct mlxr_deferred_object *entry;
	bool is_used = false;
	int i;

	spin_lock(&list->lock);
	list_for_each_entry(entry, &list->objects, link)
		for (i = 0; i < ARRAY_SIZE(entry->object.uses.all); i++)
			is_used |= !memcmp(&entry->object.uses.all[i], &id, sizeof(id));
	spin_unlock(&list->lock);
	return is_used;
}

static bool is_used(struct mlxr_dev *dev, const struct mlxr_object *object)
{
	struct mlxr_refused *own;

	/* No `uses` names these. */
	if (object->id.kind == MLXR_MKEY || object->id.kind >= MLXR_DEVX_OBJECT)
		return false;
	own = xa_load(&dev->deferred.of_contexts, object->uid | object->owner);
	return (own && refused_object_uses(own, object->id)) ||
	       refused_object_uses(&dev->deferred.of_device, object->id);
}

int mlxr_deferred_send_destroy(struct mlxr_dev *dev, struct mlxr_object *object)
{
	const struct mlxr_memory *memory = object->memory;
	int err;

	if (is_used(dev, object))
		return -EBUSY;
	if (object->id.kind == MLXR_DCT) {
		err = mlxr_dct_drain(dev, object);
		if (err)
			return err;
	}
	if (memory && memory->destroy_command)
		return mlxr_cmd_settle(dev, memory->destroy_command, memory->destroy_bytes);
	return mlxr_cmd_quiesce(dev, mlxr_kinds[object->id.kind].destroy, object);
}

static void forget_entry(struct mlxr_dev *dev, struct mlxr_deferred_object *entry)
{
	mlxr_memory_free(dev->mdev, &entry->memory);
	kfree(entry);
}

/* A list is in the order of the destroys, so a pass takes users first. Returns whether any went. */
static bool reap(struct mlxr_dev *dev, struct mlxr_refused *list, bool is_reset)
{
	struct mlxr_deferred_object *entry, *next;
	bool has_shrunk = false;
	LIST_HEAD(entries);

	spin_lock(&list->lock);
	list_splice_init(&list->objects, &entries);
	spin_unlock(&list->lock);

	list_for_each_entry_safe(entry, next, &entries, link) {
		list_del(&entry->link);
		if (!is_reset && entry->err != -ETIMEDOUT)
			entry->err = mlxr_deferred_send_destroy(dev, &entry->object);
		if (!is_reset && entry->err) {
			refused_append(list, entry);
			continue;
		}
		atomic_dec(&dev->objects[entry->object.id.kind]);
		forget_entry(dev, entry);
		has_shrunk = true;
	}
	return has_shrunk;
}

/* Only firmware knows the order in which a process's own objects can go. */
static void reap_all(struct mlxr_dev *dev, struct mlxr_refused *list)
{
	while (reap(dev, list, false))
		cond_resched();
	mlxr_card_check(dev);
	if (mlxr_card_is_dead(dev))
		reap(dev, list, true);
}

void mlxr_deferred_free(struct mlxr_dev *dev)
{
	reap(dev, &dev->deferred.of_device, true);
}

void mlxr_deferred_retry(struct mlxr_dev *dev)
{
	reap_all(dev, &dev->deferred.of_device);
}

int mlxr_deferred_open(struct mlxr_dev *dev, struct mlxr_object *uctx, struct mlxr_refused *own)
{
	refused_init(own);
	return xa_insert(&dev->deferred.of_contexts, uctx->id.number, own, GFP_KERNEL);
}

void mlxr_deferred_retry_own(struct mlxr_dev *dev, u16 uid)
{
	struct mlxr_refused *own = xa_load(&dev->deferred.of_contexts, uid);

	if (own)
		reap(dev, own, false);
}

void mlxr_deferred_close(struct mlxr_dev *dev, struct mlxr_object *uctx, struct mlxr_refused *own)
{
	struct mlxr_deferred_object *entry, *next;
	int err = 0;

	reap_all(dev, own);
	xa_erase(&dev->deferred.of_contexts, uctx->id.number);
	list_for_each_entry_safe(entry, next, &own->objects, link) {
		/* Its other handle has destroyed it, or else firmware keeps the uid too. */
		if (entry->object.id.kind == MLXR_DEVX_ENTRY && entry->err == -EINVAL) {
			forget_entry(dev, entry);
			continue;
		}
		/* A late command must not find its uid given to another process. */
		if (err != -ETIMEDOUT)
			err = entry->err;
		set_aside(dev, entry);
	}
	if (err)
		mlxr_object_release(dev, uctx, err);
	else
		mlxr_object_destroy(dev, uctx);
}
