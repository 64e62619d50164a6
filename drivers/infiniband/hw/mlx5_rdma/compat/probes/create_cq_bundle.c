// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#ifdef NEW
int probe(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct uverbs_attr_bundle *last);
#else
int probe(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct ib_udata *last);
#endif

const struct ib_device_ops ops = { .create_cq = probe };
