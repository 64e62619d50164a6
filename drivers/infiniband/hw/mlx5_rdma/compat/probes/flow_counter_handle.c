// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/fs.h>

#ifdef NEW
const struct mlx5_flow_destination probe = { .counter = NULL };
#else
const struct mlx5_flow_destination probe = { .counter_id = 0 };
#endif
