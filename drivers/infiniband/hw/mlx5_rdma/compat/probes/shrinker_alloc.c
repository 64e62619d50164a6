// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/shrinker.h>

#ifdef NEW
const void *probe = shrinker_alloc;
#else
const void *probe = register_shrinker;
#endif
