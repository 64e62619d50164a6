// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mem/cache.h"

/* Firmware takes host pages for a key's list, so the cache is bounded, and lets go when idle. */
#define MAX_PAGES	SZ_2M
#define MAX_IDLE	(10 * HZ)
#define ORDERS		(MLXR_CACHE_MAX_ORDER + 1)

struct spare_key {
	struct list_head in_class;
	struct list_head by_age;
	unsigned long expires;
	u32 pages;
	u32 key;
};

struct mlxr_mkey_cache {
	struct mlxr_dev *dev;
	struct delayed_work ageing;
	spinlock_t lock; /* everything below */
	u32 pages;
	/* The oldest comes first. */
	struct list_head by_age;
	struct list_head classes[MLXR_TRAIT_SETS][ORDERS];
};

static void destroy_spare_key(struct mlxr_dev *dev, u32 key)
{
	struct mlxr_mkey mkey = {};

	mlxr_mkey_adopt(dev, &mkey, NULL, key);
	mlxr_object_destroy(dev, &mkey.object);
}

static u32 take_spare_key(struct mlxr_mkey_cache *cache, struct spare_key *spare)
{
	u32 key = spare->key;

	list_del(&spare->in_class);
	list_del(&spare->by_age);
	cache->pages -= spare->pages;
	kfree(spare);
	return key;
}

static void shrink_mkey_cache(struct mlxr_mkey_cache *cache, bool only_idle)
{
	struct spare_key *oldest;

	spin_lock(&cache->lock);
	while ((oldest = list_first_entry_or_null(&cache->by_age, struct spare_key, by_age))) {
		u32 key;

		if (only_idle && time_is_after_jiffies(oldest->expires)) {
			queue_delayed_work(system_long_wq, &cache->ageing, HZ);
			break;
		}
		key = take_spare_key(cache, oldest);
		spin_unlock(&cache->lock);
		destroy_spare_key(cache->dev, key);
		spin_lock(&cache->lock);
	}
	spin_unlock(&cache->lock);
}

static void age_mkey_cache(struct work_struct *work)
{
	shrink_mkey_cache(container_of(work, struct mlxr_mkey_cache, ageing.work), true);
}

bool mlxr_cache_take(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 *key)
{
	struct mlxr_mkey_cache *cache = dev->mem->cache;
	struct spare_key *newest;

	spin_lock(&cache->lock);
	newest = list_first_entry_or_null(&cache->classes[class.traits][class.order],
					  struct spare_key, in_class);
	if (newest)
		*key = take_spare_key(cache, newest);
	spin_unlock(&cache->lock);
	return newest;
}

void mlxr_cache_give(struct mlxr_dev *dev, struct mlxr_mkey_class class, u32 key)
{
	struct spare_key *spare = kmalloc(sizeof(*spare), GFP_KERNEL);
	struct mlxr_mkey_cache *cache = dev->mem->cache;
	bool fits;

	spin_lock(&cache->lock);
	fits = spare && cache->pages + BIT(class.order) <= MAX_PAGES;
	if (fits) {
		spare->key = key;
		spare->pages = BIT(class.order);
		spare->expires = jiffies + MAX_IDLE;
		cache->pages += spare->pages;
		list_add(&spare->in_class, &cache->classes[class.traits][class.order]);
		list_add_tail(&spare->by_age, &cache->by_age);
		queue_delayed_work(system_long_wq, &cache->ageing, MAX_IDLE);
	}
	spin_unlock(&cache->lock);
	if (!fits) {
		kfree(spare);
		destroy_spare_key(dev, key);
	}
}

int mlxr_cache_start(struct mlxr_dev *dev)
{
	struct mlxr_mkey_cache *cache = kzalloc(sizeof(*cache), GFP_KERNEL);
	int i;

	if (!cache)
		return -ENOMEM;
	cache->dev = dev;
	INIT_DELAYED_WORK(&cache->ageing, age_mkey_cache);
	spin_lock_init(&cache->lock);
	INIT_LIST_HEAD(&cache->by_age);
	for (i = 0; i < MLXR_TRAIT_SETS * ORDERS; i++)
		INIT_LIST_HEAD(&cache->classes[i / ORDERS][i % ORDERS]);
	dev->mem->cache = cache;
	return 0;
}

void mlxr_cache_stop(struct mlxr_dev *dev)
{
	cancel_delayed_work_sync(&dev->mem->cache->ageing);
	shrink_mkey_cache(dev->mem->cache, false);
	kfree(dev->mem->cache);
}
