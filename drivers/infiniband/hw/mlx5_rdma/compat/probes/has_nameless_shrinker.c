// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/shrinker.h>

#ifdef NEW
int (*const probe)(struct shrinker *shrinker) = register_shrinker;
#else
const struct shrinker probe = { .seeks = DEFAULT_SEEKS };
#endif
