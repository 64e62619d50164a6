// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

const struct ib_device_ops ops = {
#ifdef NEW
	.report_port_event = NULL,
#endif
	.query_port = NULL,
};
