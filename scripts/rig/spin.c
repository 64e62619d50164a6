// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Preloaded into QEMU, this lets an emulated CPU sleep while it spins. Otherwise it spends its
 * whole time slice waiting for a sibling that needs the same core. KVM does as much by itself.
 *
 * At each PAUSE instruction QEMU takes its big lock, and a library can see that.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* A thread that takes the lock this often in this time is spinning. */
#define SPIN_LOCKS 64
#define SPIN_NS 250000
#define SLEEP_NS 30000

#pragma weak bql_locked
bool bql_locked(void);

static bool is_spinning(void)
{
	static __thread long long locks, since;
	struct timespec now;
	long long before = since;

	if (++locks % SPIN_LOCKS)
		return false;
	clock_gettime(CLOCK_MONOTONIC, &now);
	since = now.tv_sec * 1000000000LL + now.tv_nsec;
	return since - before < SPIN_NS;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	static int (*lock)(pthread_mutex_t *mutex);

	if (!lock)
		lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
	if (bql_locked && !bql_locked() && is_spinning())
		nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
	return lock(mutex);
}
