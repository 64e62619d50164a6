/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The WQEs that change a memory key, and the seeds of its signature. */
#ifndef MODEL_TRANSPORT_UMR_H
#define MODEL_TRANSPORT_UMR_H

#include "transport/wqe.h"

bool umr_is_registration(const struct wqe *wqe);
enum outcome umr_run(struct wqe *wqe);
enum outcome psv_set(const struct wqe *wqe);

#endif
