/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in shrinkers. */
#ifndef MLXR_COMPAT_SHRINKER_H
#define MLXR_COMPAT_SHRINKER_H

#include <linux/mm.h>
#include <linux/shrinker.h>

#include "generated/has_nameless_shrinker.h"
#include "generated/shrinker_alloc.h"

/* RHEL's memory management can be older than its RDMA core. */
#if MLXR_PROBE_HAS_NAMELESS_SHRINKER
#define register_shrinker(shrinker, ...) register_shrinker(shrinker)
#endif

typedef unsigned long mlxr_shrinker_call(struct shrinker *shrinker, struct shrink_control *control);

#if MLXR_PROBE_SHRINKER_ALLOC
struct mlxr_shrinker {
	struct shrinker *core;
};

static inline int mlxr_shrinker_start(struct mlxr_shrinker *own, mlxr_shrinker_call *count,
				      mlxr_shrinker_call *scan)
{
	own->core = shrinker_alloc(0, KBUILD_MODNAME);
	if (!own->core)
		return -ENOMEM;
	own->core->count_objects = count;
	own->core->scan_objects = scan;
	own->core->private_data = own;
	shrinker_register(own->core);
	return 0;
}

static inline void mlxr_shrinker_stop(struct mlxr_shrinker *own)
{
	shrinker_free(own->core);
}

static inline struct mlxr_shrinker *to_mlxr_shrinker(struct shrinker *core)
{
	return core->private_data;
}
#else
struct mlxr_shrinker {
	struct shrinker core;
};

static inline int mlxr_shrinker_start(struct mlxr_shrinker *own, mlxr_shrinker_call *count,
				      mlxr_shrinker_call *scan)
{
	own->core.count_objects = count;
	own->core.scan_objects = scan;
	own->core.seeks = DEFAULT_SEEKS;
	return register_shrinker(&own->core, KBUILD_MODNAME);
}

static inline void mlxr_shrinker_stop(struct mlxr_shrinker *own)
{
	unregister_shrinker(&own->core);
}

static inline struct mlxr_shrinker *to_mlxr_shrinker(struct shrinker *core)
{
	return container_of(core, struct mlxr_shrinker, core);
}
#endif

#endif
