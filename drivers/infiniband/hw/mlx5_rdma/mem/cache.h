/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Spare objects, kept for reuse until they grow old or the host runs short of memory. */
#ifndef MLXR_MEM_CACHE_H
#define MLXR_MEM_CACHE_H

#include "compat/shrinker.h"

struct mlxr_spare {
	struct list_head in_class;
	struct list_head by_age;
	unsigned long expires;
	/* Its share of the cache's bound. */
	size_t weight;
};

/* The owner sets the first two, and keeps a list for each class of spares that are alike. */
struct mlxr_cache {
	void (*destroy)(struct mlxr_cache *cache, struct mlxr_spare *spare);
	unsigned long max_idle;

	struct delayed_work ageing;
	struct mlxr_shrinker shrinker;
	spinlock_t lock; /* everything below, and the classes */
	size_t count, weight;
	/* The oldest comes first. */
	struct list_head by_age;
	/* These have left the cache, and wait for the worker. */
	struct list_head doomed;
};

int mlxr_cache_start(struct mlxr_cache *cache);
void mlxr_cache_stop(struct mlxr_cache *cache);
/* Returns the class's newest spare, or NULL. */
struct mlxr_spare *mlxr_cache_take(struct mlxr_cache *cache, struct list_head *class);
/* A spare that would take the cache beyond @max_weight is destroyed. */
void mlxr_cache_give(struct mlxr_cache *cache, struct list_head *class, struct mlxr_spare *spare,
		     size_t max_weight);

#endif
