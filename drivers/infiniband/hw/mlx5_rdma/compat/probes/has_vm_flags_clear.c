// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>

#ifdef NEW
const void *probe = vm_flags_clear;
#else
const void *probe = vm_insert_page;
#endif
