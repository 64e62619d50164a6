// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_user_ioctl_cmds.h>

#ifdef NEW
const int probe = UVERBS_ATTR_CREATE_QP_BUF_UMEM;
#else
const int probe = UVERBS_ATTR_CREATE_QP_HANDLE;
#endif
