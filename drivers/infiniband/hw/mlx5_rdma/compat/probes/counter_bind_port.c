// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#ifdef NEW
int probe(struct rdma_counter *counter, struct ib_qp *qp, u32 port);
#else
int probe(struct rdma_counter *counter, struct ib_qp *qp);
#endif

const struct ib_device_ops ops = { .counter_bind_qp = probe };
