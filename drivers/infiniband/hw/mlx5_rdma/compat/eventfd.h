/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Differences in eventfds. */
#ifndef MLXR_COMPAT_EVENTFD_H
#define MLXR_COMPAT_EVENTFD_H

#include <linux/eventfd.h>

#include "generated/eventfd_signal_once.h"

#if !MLXR_PROBE_EVENTFD_SIGNAL_ONCE
#define eventfd_signal(eventfd) eventfd_signal(eventfd, 1)
#endif

#endif
