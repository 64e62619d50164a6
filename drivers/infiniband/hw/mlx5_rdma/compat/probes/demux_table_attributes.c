// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/fs.h>

#ifdef NEW
struct mlx5_flow_table *(*const probe)(struct mlx5_flow_namespace *namespace,
				       struct mlx5_flow_table_attr *attributes) =
#else
struct mlx5_flow_table *(*const probe)(struct mlx5_flow_namespace *namespace, int priority,
				       u32 level) =
#endif
	mlx5_create_lag_demux_flow_table;
