// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/eventfd.h>

#ifdef NEW
void (*const probe)(struct eventfd_ctx *eventfd) = eventfd_signal;
#else
__u64 (*const probe)(struct eventfd_ctx *eventfd, __u64 count) = eventfd_signal;
#endif
