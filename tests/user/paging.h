/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* On-demand regions, on the first device. */
#ifndef USER_PAGING_H
#define USER_PAGING_H

#include <sys/mman.h>

#include "link.h"

/* Each skips the case on a device without on-demand paging. */
void require_paging(void);
struct ibv_mr *paged_region(const struct end *end, void *bytes, size_t length, int extra_access);
struct ibv_mr *implicit_region(const struct end *end);
struct ibv_mr *read_only_implicit_region(const struct end *end);
/* No huge page fills it in behind the test's back. */
u8 *small_pages_new(size_t length);
/* The card loses the pages, and they keep their bytes. */
void evict(u8 *pages, size_t length);
long faults_answered(void);
/* One of the counters of `rdma stat`, summed over all regions. */
long pages_counted(const char *name);

#endif
