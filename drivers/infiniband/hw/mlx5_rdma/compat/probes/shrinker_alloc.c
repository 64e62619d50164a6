// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>
#include <linux/shrinker.h>

#ifdef NEW
const void *probe = shrinker_register;
#else
const void *probe = unregister_shrinker;
#endif
