// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_umem.h>
#ifdef NEW
#include <rdma/iter.h>
#endif
