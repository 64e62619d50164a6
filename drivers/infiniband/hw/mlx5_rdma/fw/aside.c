// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/kmemleak.h>

#include "fw/aside.h"
#include "fw/command.h"

struct refused {
	struct list_head link;
	u16 opcode;
	u32 number;
};

struct kept {
	struct list_head link;
	void (*release)(struct mlxr_dev *dev, void *data);
	u8 data[] __aligned(8);
};

/* Without a @link, an object goes unrecorded. */
static void add(struct mlxr_dev *dev, struct list_head *link, struct list_head *list)
{
	mutex_lock(&dev->aside.mutex);
	if (link)
		list_add_tail(link, list);
	else
		dev->aside.is_uncertain = true;
	mutex_unlock(&dev->aside.mutex);
}

bool mlxr_destroyed(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number, int err)
{
	struct refused *object = NULL;

	if (mlxr_card_is_dead(dev) || likely(!err))
		return true;
	dev_err_ratelimited(dev->mdev->device,
			    "mlx5_rdma: firmware kept %s %#x (%pe), so it is set aside until the device's reset\n",
			    kind, number, ERR_PTR(err));
	/* After a time-out the number may come to name another's object, so there is no retry. */
	if (err != -ETIMEDOUT)
		object = kmalloc(sizeof(*object), GFP_KERNEL);
	if (object)
		*object = (struct refused){ .opcode = opcode, .number = number };
	add(dev, object ? &object->link : NULL, &dev->aside.objects);
	return false;
}

bool mlxr_cmd_destroy(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number)
{
	return mlxr_destroyed(dev, opcode, kind, number, mlxr_cmd_quiesce(dev, opcode, number));
}

bool mlxr_cmd_destroy_key(struct mlxr_dev *dev, u32 key)
{
	return mlxr_cmd_destroy(dev, MLX5_CMD_OP_DESTROY_MKEY, "key index", mlx5_mkey_to_idx(key));
}

int mlxr_cmd_destroy_queue(struct mlxr_dev *dev, u16 opcode, const char *kind, u32 number,
			   struct mlxr_queue_memory *memory, bool may_fail)
{
	int err = mlxr_cmd_quiesce(dev, opcode, number);

	if (may_fail && mlxr_is_refusal(dev, err))
		return err;
	mlxr_memory_give_up(dev, memory, mlxr_destroyed(dev, opcode, kind, number, err));
	return 0;
}

bool mlxr_never_ran(struct mlxr_dev *dev, int err)
{
	if (mlxr_card_is_dead(dev) || err != -ETIMEDOUT)
		return true;
	add(dev, NULL, NULL);
	return false;
}

void mlxr_keep(struct mlxr_dev *dev, void (*release)(struct mlxr_dev *dev, void *data),
	       const void *data, size_t bytes)
{
	struct kept *kept = kmalloc(struct_size(kept, data, bytes), GFP_KERNEL | __GFP_NOFAIL);

	/* It outlives the device when firmware never gives in. */
	kmemleak_not_leak(kept);
	kept->release = release;
	memcpy(kept->data, data, bytes);
	add(dev, &kept->link, &dev->aside.memory);
}

static void release_memory(struct mlxr_dev *dev, void *memory)
{
	mlxr_memory_free(dev->mdev, memory);
}

void mlxr_memory_give_up(struct mlxr_dev *dev, struct mlxr_queue_memory *memory, bool is_unused)
{
	if (is_unused)
		mlxr_memory_free(dev->mdev, memory);
	else
		mlxr_keep(dev, release_memory, memory, sizeof(*memory));
}

/* An object's users were set aside before it. Returns whether any went. */
static bool retry(struct mlxr_dev *dev)
{
	struct refused *object, *next;
	bool progress = false;

	list_for_each_entry_safe(object, next, &dev->aside.objects, link) {
		int err = mlxr_cmd_quiesce(dev, object->opcode, object->number);

		if (err && err != -ETIMEDOUT)
			continue;
		dev->aside.is_uncertain |= !!err;
		list_del(&object->link);
		kfree(object);
		progress = true;
	}
	return progress;
}

void mlxr_aside_settle(struct mlxr_dev *dev)
{
	struct mlxr_aside *aside = &dev->aside;
	bool is_dead = mlxr_card_is_dead(dev);
	struct kept *kept, *next;
	LIST_HEAD(unused);

	mutex_lock(&aside->mutex);
	if (is_dead || (list_empty(&aside->objects) && !aside->is_uncertain))
		list_splice_init(&aside->memory, &unused);
	mutex_unlock(&aside->mutex);

	list_for_each_entry_safe(kept, next, &unused, link) {
		kept->release(dev, kept->data);
		kfree(kept);
	}
}

void mlxr_aside_start(struct mlxr_dev *dev)
{
	mutex_init(&dev->aside.mutex);
	INIT_LIST_HEAD(&dev->aside.objects);
	INIT_LIST_HEAD(&dev->aside.memory);
}

void mlxr_aside_stop(struct mlxr_dev *dev)
{
	struct refused *object, *next;

	/* Nothing else adds to the lists by now. */
	while (retry(dev))
		;
	mlxr_aside_settle(dev);
	if (!list_empty(&dev->aside.memory))
		dev_err(dev->mdev->device,
			"mlx5_rdma: firmware still has objects, so their memory is never freed\n");
	mutex_lock(&dev->aside.mutex);
	list_for_each_entry_safe(object, next, &dev->aside.objects, link)
		kfree(object);
	INIT_LIST_HEAD(&dev->aside.objects);
	list_del_init(&dev->aside.memory);
	mutex_unlock(&dev->aside.mutex);
}
