// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#ifdef NEW
struct ib_mr *probe(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd, int access,
		    struct ib_udata *udata);
#else
#define probe NULL
#endif
const struct ib_device_ops ops = { .reg_user_mr_dmabuf = probe };
