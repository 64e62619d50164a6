/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each case is a file in debugfs, under the module's name. Reading it runs the case. */
#ifndef CONSUMER_HARNESS_H
#define CONSUMER_HARNESS_H

#include <linux/prandom.h>
#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

struct test {
	struct seq_file *out;
	struct ib_device *device;
	struct ib_pd *pd;
	/* Of the process that reads the case. */
	struct mm_struct *mm;
	struct rnd_state random;
	const struct test_case *what;
	bool has_passed;
	/* Of a trial: this allocation fails, and is counted down. */
	u32 failing_allocation;
	struct list_head deferred;
	struct completion ended;
};

struct test_case {
	const char *name;
	void (*run)(struct test *t);
	/* Why mlx5_ib cannot run the case, if it cannot. */
	const char *not_on_stock;
	/* Of a case that prints a lot. */
	size_t output_bytes;
};

#define CASE(function, ...) { #function, function, __VA_ARGS__ }

/* Each list ends with an empty case. */
extern const struct test_case completion_cases[], context_cases[], datagram_cases[],
			      integrity_cases[], life_cases[], limit_cases[], memory_cases[],
			      offload_cases[], paging_cases[], rate_cases[], refusal_cases[],
			      shared_cases[], state_cases[], transfer_cases[], trouble_cases[],
			      reconnect_cases[];
/* These serve other tests, and lie outside consumer/tests/. */
extern const struct test_case bench_cases[], chain_cases[], death_cases[], fabric_cases[],
			      lend_cases[], refusing_cases[], sweep_cases[], fact_cases[],
			      placement_cases[];
/* Those of the module, each up to a NULL. */
extern const struct test_case *const test_suites[], *const helper_suites[];

/* Ends the case. */
__printf(2, 3) __noreturn void test_end(struct test *t, const char *format, ...);
void test_equal(struct test *t, s64 actual, s64 expected, const char *text, const char *file,
		int line);
void *test_pointer(struct test *t, void *pointer, const char *text, const char *file, int line);

/*
 * Runs a case within another, to its end or its first failure, and undoes it. Returns whether it
 * passed.
 */
bool test_try(struct test *t, void (*run)(struct test *t), u32 *failing_allocation);

#define skip(t, why) test_end(t, "skip %s\n", why)
#define require_eq(t, actual, expected) test_equal(t, actual, expected, #actual, __FILE__, __LINE__)
#define require(t, condition) test_equal(t, !!(condition), 1, #condition, __FILE__, __LINE__)
#define must(t, call) test_equal(t, call, 0, #call, __FILE__, __LINE__)
#define must_get(t, call) test_pointer(t, call, #call, __FILE__, __LINE__)

/* Undone in reverse order when the case ends, however it ends. */
void defer(struct test *t, void (*undo)(void *object), void *object);
void undo_now(struct test *t, void *object);
/* Undoes everything, as a consumer that disconnects does, and gives the case a new PD. */
void start_again(struct test *t);
void *test_alloc(struct test *t, size_t size);
u32 random_below(struct test *t, u32 limit);
/* A large count, or a tenth of it on a kernel with KASAN. */
u32 scaled(u32 count);

bool is_on_stock(struct test *t);
/* Returns when the device's removal reaches this module, which holds it up until the case ends. */
void await_removal(struct test *t);
bool has_model(void);
/* Gives the model an order, which holds until the case ends. On a card, the case is skipped. */
__printf(2, 3) u32 order(struct test *t, const char *format, ...);

#endif
