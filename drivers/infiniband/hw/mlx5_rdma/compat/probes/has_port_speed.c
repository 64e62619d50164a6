// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

const struct ib_device_ops ops = {
#ifdef NEW
	.query_port_speed = NULL,
#endif
	.query_port = NULL,
};
