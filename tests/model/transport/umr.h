/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The WQE that changes a memory key. */
#ifndef MODEL_TRANSPORT_UMR_H
#define MODEL_TRANSPORT_UMR_H

#include "transport/wqe.h"

bool umr_is_registration(const struct wqe *wqe);
enum outcome umr_run(struct wqe *wqe);

#endif
