// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "rival.h"

#define HOLD_SECONDS 30
#define DMSETUP "dmsetup --noudevsync "

static int ready[2];
static struct {
	bool is_wanted, is_held;
} *hold;
static pid_t keeper;
static char disk_path[64];

void *shared_new(size_t length)
{
	return must_get(mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
			     0));
}

pid_t rival_start(void (*run)(void))
{
	pid_t rival;
	char byte;

	must(pipe(ready));
	fflush(stdout);
	rival = fork();
	if (!rival) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
		srandom(random() + getpid());
		run();
		exit(0);
	}
	close(ready[1]);
	/* A rival that has failed has left its reason. */
	if (read(ready[0], &byte, 1) != 1)
		exit(1);
	close(ready[0]);
	return rival;
}

void rival_is_ready(void)
{
	require_eq(write(ready[1], "", 1), 1);
}

int rival_await(pid_t rival)
{
	int status;

	require_eq(waitpid(rival, &status, 0), rival);
	if (WIFEXITED(status) && WEXITSTATUS(status))
		exit(1);
	return status;
}

void await_unused_card(void)
{
	for (double end = seconds() + 60; system("rdma resource | grep -qw 'ctx 0'"); sleep(1)) {
		puts("an earlier process still has its context");
		require(seconds() < end);
	}
}

/* A process whose fault is held may be unable to start a command, so another one does. */
static void keep_disk(const char *resume, pid_t owner)
{
	double end = seconds() + HOLD_SECONDS;

	while (__atomic_load_n(&hold->is_wanted, __ATOMIC_SEQ_CST) && getppid() == owner &&
	       seconds() < end)
		usleep(20000);
	hold->is_held = false;
	_exit(!!system(resume));
}

/* The disk stays, since the kernel may still have it open when the case ends. */
void disk_hold(void)
{
	pid_t owner = getpid();
	char command[256];

	snprintf(disk_path, sizeof(disk_path), "/dev/mapper/held%d", owner);
	snprintf(command, sizeof(command),
		 "set -e; d=held%d; modprobe dm-zero; " DMSETUP
		 "create $d --table '0 2097152 zero'; dmsetup mknodes $d; " DMSETUP
		 "suspend --nolockfs $d", owner);
	must(system(command));
	snprintf(command, sizeof(command), DMSETUP "resume held%d", owner);
	hold = shared_new(sizeof(*hold));
	hold->is_wanted = true;
	hold->is_held = true;
	keeper = fork();
	if (!keeper) {
		/* Its copies would keep the case's objects alive. */
		closefrom(3);
		keep_disk(command, owner);
	}
}

u8 *disk_map(u8 *address, size_t length, int protection)
{
	int flags = MAP_PRIVATE | (address ? MAP_FIXED : 0), disk = open(disk_path, O_RDONLY);
	u8 *pages = must_get(mmap(address, length, protection, flags, disk, 0));

	/* The disk fails a read-ahead at once. */
	must(madvise(pages, length, MADV_RANDOM));
	return pages;
}

bool disk_is_held(void)
{
	return __atomic_load_n(&hold->is_held, __ATOMIC_SEQ_CST);
}

void disk_release(void)
{
	hold->is_wanted = false;
	must(rival_await(keeper));
}
