// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#ifdef NEW
struct ib_mr *probe(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
		    struct ib_dmah *handle, struct ib_udata *udata);
#else
struct ib_mr *probe(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
		    struct ib_udata *udata);
#endif

const struct ib_device_ops ops = { .reg_user_mr = probe };
