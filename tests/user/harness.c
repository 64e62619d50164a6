// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* usage: verbs [CASE...] */
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "harness.h"

#define SKIPPED 77
#define TIME_LIMIT 600
#define DETAIL_BYTES 1024

/* Shared with the case's process. */
static char *detail;
/* The first card's configuration space, which outlasts its RDMA device. */
static int config;

void note_progress(void)
{
	alarm(TIME_LIMIT);
}

void skip(const char *why)
{
	snprintf(detail, DETAIL_BYTES, "%s", why);
	exit(SKIPPED);
}

void forget_failure(void)
{
	*detail = 0;
}

void check_equal(long long actual, long long expected, const char *text, const char *file, int line)
{
	if (actual == expected)
		return;
	snprintf(detail, DETAIL_BYTES, "%s:%d: %s is %lld, not %lld (%m)", file, line, text, actual,
		 expected);
	exit(1);
}

void *check_pointer(void *pointer, const char *text, const char *file, int line)
{
	check_equal(pointer && pointer != MAP_FAILED, true, text, file, line);
	return pointer;
}

u32 random_below(u32 limit)
{
	return random() % limit;
}

void scramble(void *bytes, size_t length)
{
	u32 state = random();

	for (size_t at = 0; at < length; at++) {
		state = state * 1664525 + 1013904223;
		((u8 *)bytes)[at] = state >> 24;
	}
}

static void device_path(char *path, const char *rest)
{
	snprintf(path, PATH_MAX, "/sys/class/infiniband/%s/%s", getenv("RDMA_DEV"), rest);
}

static long number_in(const char *path)
{
	FILE *file = must_get(fopen(path, "r"));
	long number;

	require_eq(fscanf(file, "%ld", &number), 1);
	fclose(file);
	return number;
}

long read_number(const char *name)
{
	char path[PATH_MAX];

	device_path(path, name);
	return number_in(path);
}

long commands_sent(const char *name)
{
	char path[PATH_MAX], function[PATH_MAX];

	device_path(path, "device");
	must_get(realpath(path, function));
	snprintf(path, sizeof(path), "/sys/kernel/debug/mlx5/%s/commands/%s/n", basename(function),
		 name);
	return number_in(path);
}

u64 order(const char *line)
{
	const off_t order_at = 0xc0, answer_at = 0xf8;
	u64 answer;

	require_eq(pwrite(config, line, strlen(line), order_at), strlen(line));
	require_eq(pwrite(config, "\n", 1, order_at + strlen(line)), 1);
	require_eq(pread(config, &answer, sizeof(answer), answer_at), sizeof(answer));
	return answer;
}

double seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

bool is_on_stock(void)
{
	char path[PATH_MAX];
	glob_t found;

	device_path(path, "device/mlx5_core.rdma.*/driver/module/drivers/*:mlx5_ib.rdma");
	return !glob(path, 0, NULL, &found);
}

static bool passes(const struct test_case *test, unsigned int seed)
{
	pid_t child;
	int status;

	*detail = 0;
	fflush(stdout);
	child = fork();
	if (!child) {
		if (test->not_on_stock && is_on_stock() && !getenv("INSIST"))
			skip(test->not_on_stock);
		note_progress();
		srandom(seed);
		test->run();
		exit(0);
	}
	waitpid(child, &status, 0);
	/* A case may outlive the function. */
	if (pread(config, &(char){ 0 }, 1, 0) == 1)
		order("behave");
	if (WIFSIGNALED(status))
		snprintf(detail, DETAIL_BYTES, "%s", strsignal(WTERMSIG(status)));
	if (status && WEXITSTATUS(status) != SKIPPED) {
		printf("RESULT fail user/%s %s; SEED=%u\n", test->name, detail, seed);
		return false;
	}
	printf("RESULT %s user/%s %s\n", status ? "skip" : "ok", test->name, detail);
	return true;
}

static bool is_named(const struct test_case *test, char **names)
{
	while (*names && strcmp(*names, test->name))
		names++;
	return *names;
}

int main(int argc, char **argv)
{
	static const struct {
		const struct test_case *cases;
		bool only_by_name;
	} lists[] = {
		{ queue_cases }, { memory_cases }, { window_cases }, { ethernet_cases },
		{ rate_cases }, { paging_cases }, { race_cases }, { refusal_cases },
		{ lifetime_cases }, { reclaim_cases }, { limit_cases }, { attribute_cases },
		{ dc_cases }, { extra_cases }, { devx_cases, true }, { channel_cases, true },
		{ malformed_devx_cases, true }, { unloading_cases, true }, { dc_key_cases, true },
		{ reach_cases }, { cost_cases, true }, { tenant_cases, true },
		{ long_tenant_cases, true }, { cgroup_cases, true }, { long_cgroup_cases, true },
		{ long_race_cases, true }, { bond_cases, true },
		{ helper_cases, true }, { long_rate_cases, true }, { malformed_cases, true },
		{ long_reclaim_cases, true }, { sweep_cases, true }, { long_limit_cases, true },
	};
	unsigned int seed = getenv("SEED") ? atoi(getenv("SEED")) : time(NULL);
	char path[PATH_MAX];
	int ran = 0;
	bool good = true;

	detail = mmap(NULL, DETAIL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	device_path(path, "device/config");
	config = open(path, O_RDWR | O_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct test_case *test = lists[i].cases; test->name; test++) {
			bool wanted = argc == 1 ? !lists[i].only_by_name : is_named(test, argv + 1);

			good &= !wanted || passes(test, seed);
			ran += wanted;
		}
	}
	if (ran < argc - 1)
		fprintf(stderr, "only %d of the %d names are cases\n", ran, argc - 1);
	return !good || ran < argc - 1;
}
