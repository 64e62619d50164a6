// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mem/cache.h"

static void remove_spare(struct mlxr_cache *cache, struct mlxr_spare *spare)
{
	list_del(&spare->in_class);
	list_del(&spare->by_age);
	cache->count--;
	cache->weight -= spare->weight;
}

/* Returns how many of the oldest it has doomed. */
static size_t doom_spares(struct mlxr_cache *cache, size_t most, bool only_idle)
{
	struct mlxr_spare *oldest;
	size_t count;

	spin_lock(&cache->lock);
	for (count = 0; count < most && cache->count; count++) {
		oldest = list_first_entry(&cache->by_age, struct mlxr_spare, by_age);
		if (only_idle && time_is_after_jiffies(oldest->expires)) {
			queue_delayed_work(system_long_wq, &cache->ageing, HZ);
			break;
		}
		remove_spare(cache, oldest);
		list_add_tail(&oldest->by_age, &cache->doomed);
	}
	spin_unlock(&cache->lock);
	return count;
}

static void destroy_doomed(struct mlxr_cache *cache)
{
	struct mlxr_spare *spare, *next;
	LIST_HEAD(doomed);

	spin_lock(&cache->lock);
	list_splice_init(&cache->doomed, &doomed);
	spin_unlock(&cache->lock);
	list_for_each_entry_safe(spare, next, &doomed, by_age)
		cache->destroy(cache, spare);
}

static void age_cache(struct work_struct *work)
{
	struct mlxr_cache *cache = container_of(work, struct mlxr_cache, ageing.work);

	do
		destroy_doomed(cache);
	while (doom_spares(cache, 1, true));
}

static struct mlxr_cache *cache_of(struct shrinker *shrinker)
{
	return container_of(to_mlxr_shrinker(shrinker), struct mlxr_cache, shrinker);
}

static unsigned long count_spares(struct shrinker *shrinker, struct shrink_control *control)
{
	return READ_ONCE(cache_of(shrinker)->count);
}

/* A firmware command allocates, so reclaim leaves the destroys to the worker. */
static unsigned long shrink_cache(struct shrinker *shrinker, struct shrink_control *control)
{
	struct mlxr_cache *cache = cache_of(shrinker);
	size_t doomed = doom_spares(cache, control->nr_to_scan, false);

	if (!doomed)
		return SHRINK_STOP;
	mod_delayed_work(system_long_wq, &cache->ageing, 0);
	return doomed;
}

struct mlxr_spare *mlxr_cache_take(struct mlxr_cache *cache, struct list_head *class)
{
	struct mlxr_spare *newest;

	spin_lock(&cache->lock);
	newest = list_first_entry_or_null(class, struct mlxr_spare, in_class);
	if (newest)
		remove_spare(cache, newest);
	spin_unlock(&cache->lock);
	return newest;
}

void mlxr_cache_give(struct mlxr_cache *cache, struct list_head *class, struct mlxr_spare *spare,
		     size_t max_weight)
{
	bool fits;

	spin_lock(&cache->lock);
	fits = cache->weight + spare->weight <= max_weight;
	if (fits) {
		spare->expires = jiffies + cache->max_idle;
		list_add(&spare->in_class, class);
		list_add_tail(&spare->by_age, &cache->by_age);
		cache->count++;
		cache->weight += spare->weight;
		queue_delayed_work(system_long_wq, &cache->ageing, cache->max_idle);
	}
	spin_unlock(&cache->lock);
	if (!fits)
		cache->destroy(cache, spare);
}

int mlxr_cache_start(struct mlxr_cache *cache)
{
	INIT_DELAYED_WORK(&cache->ageing, age_cache);
	spin_lock_init(&cache->lock);
	INIT_LIST_HEAD(&cache->by_age);
	INIT_LIST_HEAD(&cache->doomed);
	return mlxr_shrinker_start(&cache->shrinker, count_spares, shrink_cache);
}

void mlxr_cache_stop(struct mlxr_cache *cache)
{
	mlxr_shrinker_stop(&cache->shrinker);
	cancel_delayed_work_sync(&cache->ageing);
	do
		destroy_doomed(cache);
	while (doom_spares(cache, 1, false));
}
