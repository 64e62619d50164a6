// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the card's page faults allocate counts against the process's own memory limit. */
#include <sys/wait.h>

#include "rival.h"

#define ROOT "/tmp/cgroup"
#define GROUP ROOT "/tenant"
#define LIMIT_MIB 64
/* For the kernel's own caches. */
#define SLACK_MIB 16
/* MemAvailable leaves out the CPUs' own lists of free pages, which hold tens of MiB. */
#define FREE_KIB "awk '/MemAvailable/ { n += $2 } / count:/ { n += 4 * $2 } END { print n }' " \
		 "/proc/meminfo /proc/zoneinfo"

static size_t stride;
static long *touched;

static long number_from(const char *command)
{
	FILE *output = must_get(popen(command, "r"));
	long number;

	require_eq(fscanf(output, "%ld", &number), 1);
	must(pclose(output));
	return number;
}

/* The model keeps the keys' lists itself, which firmware would take from the host. */
static long used_mib(void)
{
	long card = order("count context_pages") * PAGE / MIB;

	return card - number_from(FREE_KIB) / 1024;
}

/* Every page is the zero page, so only the tables cost memory. */
static void touch_without_end(void)
{
	const size_t length = 64UL << 40;
	struct link link = doomed_link_new();
	u32 key = read_only_implicit_region(&link.a)->rkey;
	u8 *pages = must_get(mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	must(madvise(pages, length, MADV_NOHUGEPAGE));
	must(system("echo $PPID >" GROUP "/cgroup.procs"));
	rival_is_ready();
	for (size_t at = 0; at < length; at += stride, ++*touched)
		must(reach(&link, IBV_WR_RDMA_READ, key, (uintptr_t)pages + at, 8));
}

static void require_own_limit(size_t distance)
{
	long before, most = 0;
	pid_t rival;
	int status;

	await_unused_card();
	require_paging();
	must(system("mountpoint -q " ROOT " || mount -m -t cgroup2 none " ROOT));
	must(system("echo +memory >" ROOT "/cgroup.subtree_control"));
	must(system("mkdir -p " GROUP " && echo 64M >" GROUP "/memory.max"));
	stride = distance;
	touched = shared_new(sizeof(*touched));
	before = used_mib();
	rival = rival_start(touch_without_end);
	while (!waitpid(rival, &status, WNOHANG)) {
		long used = used_mib() - before;

		most = used > most ? used : most;
		/* A slot's list is there twice: in the card, and as the process's deposit. */
		require(most < 2 * LIMIT_MIB + SLACK_MIB);
		usleep(200000);
	}
	printf("stopped after %ld pages, with at most %ld MiB used\n", *touched, most);
	require(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && *touched > 8);
	require(number_from("awk '/oom_kill / { print $2 }' " GROUP "/memory.events") > 0);
	for (double end = seconds() + 60; used_mib() - before > SLACK_MIB; sleep(1))
		require(seconds() < end);
}

static void scattered_slots_meet_the_limit(void)
{
	require_own_limit(1024 * MIB);
}

static void scattered_pages_meet_the_limit(void)
{
	require_own_limit(2 * MIB);
}

#define UNCHARGED "mlx5_ib charges its tables to nobody"

const struct test_case cgroup_cases[] = {
	CASE(scattered_slots_meet_the_limit, UNCHARGED),
	{}
};

const struct test_case long_cgroup_cases[] = {
	CASE(scattered_pages_meet_the_limit, UNCHARGED),
	{}
};
