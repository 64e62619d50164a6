// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/driver.h>

#ifdef NEW
const void *probe = mlx5_comp_eqn_get;
#else
const void *probe = mlx5_vector2eqn;
#endif
