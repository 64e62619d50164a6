// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

struct ib_dmah;

struct ib_mr *probe(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
#ifdef NEW
		    struct ib_dmah *handle,
#endif
		    struct ib_udata *udata);

const struct ib_device_ops ops = { .reg_user_mr = probe };
