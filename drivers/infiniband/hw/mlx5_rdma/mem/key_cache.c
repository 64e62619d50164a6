// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mem/cache.h"
#include "mem/key_cache.h"

/* Firmware takes host pages for a key's list, so the cache is bounded, and lets go when idle. */
#define MAX_PAGES	SZ_2M
#define MAX_IDLE	(10 * HZ)
#define ORDERS		(MLXR_CACHE_MAX_ORDER + 1)

struct spare_key {
	struct mlxr_spare spare;
	u32 key;
};

struct mlxr_key_cache {
	struct mlxr_cache cache;
	struct mlxr_dev *dev;
	struct list_head classes[MLXR_TRAIT_SETS][ORDERS];
};

static u32 unwrap_key(struct mlxr_spare *spare)
{
	struct spare_key *wrapper = container_of(spare, struct spare_key, spare);
	u32 key = wrapper->key;

	kfree(wrapper);
	return key;
}

static void destroy_key(struct mlxr_dev *dev, u32 key)
{
	struct mlxr_mkey mkey = {};

	mlxr_mkey_adopt(dev, &mkey, NULL, key);
	mlxr_object_destroy(dev, &mkey.object);
}

static void destroy_spare_key(struct mlxr_cache *cache, struct mlxr_spare *spare)
{
	destroy_key(container_of(cache, struct mlxr_key_cache, cache)->dev, unwrap_key(spare));
}

bool mlxr_key_cache_take(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 *key)
{
	struct mlxr_key_cache *keys = dev->mem->keys;
	struct mlxr_spare *spare;

	spare = mlxr_cache_take(&keys->cache, &keys->classes[class.traits][class.order]);
	if (spare)
		*key = unwrap_key(spare);
	return spare;
}

void mlxr_key_cache_give(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 key)
{
	struct spare_key *wrapper = kmalloc(sizeof(*wrapper), GFP_KERNEL);
	struct mlxr_key_cache *keys = dev->mem->keys;

	if (!wrapper) {
		destroy_key(dev, key);
		return;
	}
	wrapper->key = key;
	wrapper->spare.weight = BIT(class.order);
	mlxr_cache_give(&keys->cache, &keys->classes[class.traits][class.order], &wrapper->spare,
			MAX_PAGES);
}

int mlxr_key_cache_start(struct mlxr_dev *dev)
{
	struct mlxr_key_cache *keys = kzalloc(sizeof(*keys), GFP_KERNEL);
	int err, i;

	if (!keys)
		return -ENOMEM;
	keys->dev = dev;
	keys->cache.destroy = destroy_spare_key;
	keys->cache.max_idle = MAX_IDLE;
	for (i = 0; i < MLXR_TRAIT_SETS * ORDERS; i++)
		INIT_LIST_HEAD(&keys->classes[i / ORDERS][i % ORDERS]);
	dev->mem->keys = keys;
	err = mlxr_cache_start(&keys->cache);
	if (err)
		kfree(keys);
	return err;
}

void mlxr_key_cache_stop(struct mlxr_dev *dev)
{
	mlxr_cache_stop(&dev->mem->keys->cache);
	kfree(dev->mem->keys);
}
