// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#ifdef NEW
const void *probe = rdma_dev_has_raw_cap;
#else
const void *probe = ib_query_port;
#endif
