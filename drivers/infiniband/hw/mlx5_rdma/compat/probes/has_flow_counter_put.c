// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/fs.h>

#ifdef NEW
const void *probe = mlx5_fc_local_put;
#else
const void *probe = mlx5_fc_create;
#endif
