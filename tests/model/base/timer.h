/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Deferred work. The model has one thread, which runs it between messages from the guest. */
#ifndef MODEL_BASE_TIMER_H
#define MODEL_BASE_TIMER_H

#include "base/base.h"

#define MICROSECOND 1000ULL
#define MILLISECOND (1000 * MICROSECOND)
#define NEVER (~0ULL)

struct timer {
	void (*run)(struct timer *timer);
	u64 due;
	bool pending;

	TAILQ_ENTRY(timer) link;
};

u64 now(void);
/* Lets a test pass time without waiting. */
void clock_skip(u64 nanoseconds);

/* A timer that is due sooner keeps its time. */
void timer_start(struct timer *timer, u64 delay);
void timer_stop(struct timer *timer);
/* Runs the timers that are due, and returns the wait until the next, or NEVER. */
u64 timers_run(void);

#endif
