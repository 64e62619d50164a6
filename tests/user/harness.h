/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each case runs in a process of its own, and leaves its objects for the kernel to clean up. */
#ifndef USER_HARNESS_H
#define USER_HARNESS_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define PAGE 4096UL
#define MIB (256 * PAGE)

struct test_case {
	const char *name;
	void (*run)(void);
	/* Why mlx5_ib cannot run the case, if it cannot. */
	const char *not_on_stock;
};

#define CASE(function, ...) { #function, function, __VA_ARGS__ }

/* Each list ends with an empty case. */
extern const struct test_case ethernet_cases[], lifetime_cases[], memory_cases[], paging_cases[],
			      queue_cases[], race_cases[], rate_cases[], reclaim_cases[],
			      refusal_cases[], window_cases[], limit_cases[], attribute_cases[],
			      reach_cases[], dc_cases[], extra_cases[];
/* These run only when they are named. */
extern const struct test_case cost_cases[], helper_cases[], long_rate_cases[], long_reclaim_cases[],
			      malformed_cases[], sweep_cases[], long_limit_cases[],
			      tenant_cases[], long_tenant_cases[], cgroup_cases[],
			      long_cgroup_cases[], long_race_cases[], bond_cases[], devx_cases[],
			      channel_cases[], malformed_devx_cases[], unloading_cases[],
			      dc_key_cases[];

void skip(const char *why);
/* Starts the case's time limit again. */
void note_progress(void);
/* For a case whose child was meant to fail. */
void forget_failure(void);
void check_equal(long long actual, long long expected, const char *text, const char *file,
		 int line);
void *check_pointer(void *pointer, const char *text, const char *file, int line);

#define require_eq(actual, expected) check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define require(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define must(call) check_equal(call, 0, #call, __FILE__, __LINE__)
#define must_get(call) check_pointer(call, #call, __FILE__, __LINE__)

u32 random_below(u32 limit);
void scramble(void *bytes, size_t length);
/* The number in one of the first device's files in sysfs. */
long read_number(const char *name);
/* How often the first device has been sent a firmware command. */
long commands_sent(const char *name);
/* Gives the first card's model an order, which holds until the case ends. */
u64 order(const char *line);
double seconds(void);
bool is_on_stock(void);

#endif
