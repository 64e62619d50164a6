/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Other processes, and a disk that answers only when it is told to. */
#ifndef USER_RIVAL_H
#define USER_RIVAL_H

#include "paging.h"

/* Zeroed, and the same in every child. */
void *shared_new(size_t length);
/* Runs a child, which dies with the case. Returns once it has called rival_is_ready(). */
pid_t rival_start(void (*run)(void));
void rival_is_ready(void);
/* Returns its status. */
int rival_await(pid_t rival);
/* A dead process keeps its objects while the driver's workers still use its address space. */
void await_unused_card(void);

/* A disk of zeros, which holds every read until its release, or for half a minute. */
void disk_hold(void);
/* At @address, or anywhere. */
u8 *disk_map(u8 *address, size_t length, int protection);
bool disk_is_held(void);
void disk_release(void);

#endif
