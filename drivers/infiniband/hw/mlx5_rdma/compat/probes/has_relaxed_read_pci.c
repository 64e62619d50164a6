// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mlx5/device.h>

#ifdef NEW
const int probe = MLX5_BYTE_OFF(cmd_hca_cap, relaxed_ordering_read_pci_enabled);
#else
const int probe = MLX5_BYTE_OFF(cmd_hca_cap, relaxed_ordering_read);
#endif
