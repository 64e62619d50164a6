// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <time.h>

#include "base/timer.h"

/* Sorted by due time. */
static TAILQ_HEAD(timer_list, timer) timers = TAILQ_HEAD_INITIALIZER(timers);
static u64 skipped;

u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec + skipped;
}

void clock_skip(u64 nanoseconds)
{
	skipped += nanoseconds;
}

void timer_stop(struct timer *timer)
{
	if (timer->pending)
		TAILQ_REMOVE(&timers, timer, link);
	timer->pending = false;
}

void timer_start(struct timer *timer, u64 delay)
{
	u64 due = now() + delay;
	struct timer *before;

	if (timer->pending && timer->due <= due)
		return;
	timer_stop(timer);
	timer->due = due;
	timer->pending = true;

	TAILQ_FOREACH_REVERSE(before, &timers, timer_list, link) {
		if (before->due <= due) {
			TAILQ_INSERT_AFTER(&timers, before, timer, link);
			return;
		}
	}
	TAILQ_INSERT_HEAD(&timers, timer, link);
}

u64 timers_run(void)
{
	u64 start = now();
	struct timer *timer;

	while ((timer = TAILQ_FIRST(&timers)) && timer->due <= start) {
		timer_stop(timer);
		timer->run(timer);
	}
	return timer ? timer->due - MIN(now(), timer->due) : NEVER;
}
