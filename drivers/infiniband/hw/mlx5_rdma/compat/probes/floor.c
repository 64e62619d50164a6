// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the driver cannot do without, from Linux 5.19, 6.0 and 6.1. No other probe runs first. */
#include <linux/mlx5/driver.h>
#include <rdma/ib_verbs.h>

#ifdef NEW
const struct ib_device_attr attributes = { .kernel_cap_flags = 0 };
const void *roce_state = mlx5_get_roce_state;
const int translation = MLX5_BYTE_OFF(mkc, ma_translation_mode);
#endif
