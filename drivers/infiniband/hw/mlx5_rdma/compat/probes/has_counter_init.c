// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

const struct ib_device_ops ops = {
#ifdef NEW
	.counter_init = NULL,
#endif
	.counter_dealloc = NULL,
};
