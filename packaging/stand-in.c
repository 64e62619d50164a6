// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes the place of a module that did not build. modprobe then goes on to mlx5_ib. */
#include <linux/module.h>

static int __init stand_in_init(void)
{
	pr_warn(KBUILD_MODNAME ": was not built for this kernel; see DKMS's make.log\n");
	return -ENODEV;
}
module_init(stand_in_init);

MODULE_DESCRIPTION("Stand-in for a module that did not build for this kernel");
MODULE_LICENSE("Dual BSD/GPL");
