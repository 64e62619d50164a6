// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/driver.h>

#ifdef NEW
const void *probe = mlx5_wc_support_get;
#else
const void *probe = mlx5_alloc_bfreg;
#endif
