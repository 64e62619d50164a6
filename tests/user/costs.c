// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What registering and paging cost, as lines for scripts/bench. */
#include <pthread.h>
#include <time.h>

#include "paging.h"

#define REGION_BYTES (256 * MIB)

static void first_pass(void)
{
	struct link link = link_new(IBV_QPT_RC);
	size_t length = REGION_BYTES;
	u8 *from = small_pages_new(length), *to = small_pages_new(length);
	u32 source = paged_region(&link.a, from, length, 0)->lkey;
	u32 target = paged_region(&link.b, to, length, 0)->lkey;
	long faults = faults_answered();

	for (size_t at = 0; at < length; at += BUFFER_BYTES) {
		*(size_t *)(from + at) = ~at;
		post_receive(&link.b, (struct ibv_sge){ (uintptr_t)to + at, BUFFER_BYTES, target });
		post_send(&link.a, (struct ibv_sge){ (uintptr_t)from + at, BUFFER_BYTES, source });
		await(link.a.cq);
		await(link.b.cq);
		require_eq(*(size_t *)(to + at), ~at);
	}
	printf("paging\tfaults, 256 MiB in 64 KiB sends\t%ld\n", faults_answered() - faults);
}

static void random_access(void)
{
	struct link link = link_new(IBV_QPT_RC);
	size_t length = REGION_BYTES, touched = 0;
	u8 *pages = small_pages_new(length), *seen = must_get(calloc(length / PAGE, 1));
	u32 key = paged_region(&link.a, pages, length, 0)->rkey;

	while (touched < length / PAGE / 32) {
		u32 page = random_below(length / PAGE);

		touched += !seen[page];
		seen[page] = true;
		must(reach(&link, IBV_WR_RDMA_WRITE, key, (uintptr_t)pages + page * PAGE, 64));
		must(memcmp(pages + page * PAGE, link.b.buffer, 64));
	}
	printf("paging\tpages mapped for %zu random ones\t%ld\n", touched,
	       pages_counted("page_faults"));
}

static void warm_registration(void)
{
	struct end end = end_new(false);
	u8 *pages = small_pages_new(MIB);
	u64 commands = 0;

	for (int round = 0; round < 110; round++) {
		if (round == 10)
			commands = order("count commands");
		must(ibv_dereg_mr(must_get(ibv_reg_mr(end.pd, pages, MIB, ALL_ACCESS))));
	}
	printf("commands\t100 warm registrations\t%llu\n", order("count commands") - commands);
}

/* Under -icount a nanosecond is an instruction. Waiting for the card is left out. */
static u64 own_time(void)
{
	struct timespec time;

	must(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time));
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* Each stays registered, so none finds a key that another has left. */
static void cold_registration(void)
{
	struct end end = end_new(false);
	u8 *pages = small_pages_new(BUFFER_BYTES);
	u64 commands, start;

	memset(pages, 1, BUFFER_BYTES);
	commands = order("count commands");
	start = own_time();
	for (int round = 0; round < 100; round++)
		must_get(ibv_reg_mr(end.pd, pages, BUFFER_BYTES, ALL_ACCESS));
	printf("registration\tcold, 64 KiB\t%llu\n", (own_time() - start) / 100);
	printf("commands\t100 cold registrations\t%llu\n", order("count commands") - commands);
}

#define THREADS 16
#define TURNS 50

static void *register_again_and_again(void *pd)
{
	u8 *pages = must_get(calloc(BUFFER_BYTES, 1));

	for (int turn = 0; turn < TURNS; turn++)
		must(ibv_dereg_mr(must_get(ibv_reg_mr(pd, pages, BUFFER_BYTES, ALL_ACCESS))));
	return NULL;
}

static void threaded_registration(void)
{
	struct end end = end_new(false);
	u64 commands = order("count commands"), start = own_time();
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		must(pthread_create(&threads[i], NULL, register_again_and_again, end.pd));
	for (int i = 0; i < THREADS; i++)
		must(pthread_join(threads[i], NULL));
	printf("registration\tand its end, from 16 threads\t%llu\n",
	       (own_time() - start) / THREADS / TURNS);
	printf("commands\t800 registrations from 16 threads\t%llu\n",
	       order("count commands") - commands);
}

const struct test_case cost_cases[] = {
	CASE(cold_registration),
	CASE(threaded_registration),
	CASE(warm_registration),
	CASE(first_pass),
	CASE(random_access),
	{}
};
