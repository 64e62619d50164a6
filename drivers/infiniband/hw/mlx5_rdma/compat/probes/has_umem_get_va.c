// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_umem.h>

#ifdef NEW
const void *probe = ib_umem_get_va;
#else
const void *probe = ib_umem_release;
#endif
