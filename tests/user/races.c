// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* WRITEs into an on-demand region, while its pages are taken away. ROUNDS says how often. */
#include <sys/wait.h>

#include "rival.h"

#define PACKET 1024

struct race {
	struct link link;
	struct ibv_mr *mr;
	u8 *pages;
	bool implicit;
};

static void start_write(struct race *race)
{
	struct ibv_sge sge = sge_of(&race->link.b, 0, BUFFER_BYTES);

	scramble(race->link.b.buffer, BUFFER_BYTES);
	post(race->link.b.qp, (struct ibv_send_wr){
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)race->pages, race->mr->rkey },
	});
}

static void add_region(struct race *race)
{
	race->mr = race->implicit ? implicit_region(&race->link.a) :
				    paged_region(&race->link.a, race->pages, BUFFER_BYTES, 0);
}

/* Each packet is in one of two places, or else in neither if it may be lost. */
static void require_packets(const struct race *race, const u8 *elsewhere)
{
	static const u8 zeros[PACKET];

	for (size_t at = 0; at < BUFFER_BYTES; at += PACKET) {
		const u8 *sent = race->link.b.buffer + at;

		if (memcmp(race->pages + at, sent, PACKET)) {
			must(memcmp(race->pages + at, zeros, PACKET));
			must(elsewhere && memcmp(elsewhere + at, sent, PACKET));
		}
	}
}

static void await_success_or_refusal(struct race *race)
{
	enum ibv_wc_status status = next_completion(race->link.b.cq).status;

	if (status == IBV_WC_SUCCESS)
		return;
	require_eq(status, IBV_WC_REM_ACCESS_ERR);
	await_event(race->link.a.context, IBV_EVENT_QP_ACCESS_ERR);
	link_connect(&race->link);
}

static void discard(struct race *race)
{
	must(madvise(race->pages, BUFFER_BYTES, MADV_DONTNEED));
	await(race->link.b.cq);
	require_packets(race, NULL);
}

static void unmap(struct race *race)
{
	must(munmap(race->pages, BUFFER_BYTES));
	usleep(random_below(1000));
	must_get(mmap(race->pages, BUFFER_BYTES, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	await_success_or_refusal(race);
	require_packets(race, NULL);
}

static void move_away(struct race *race)
{
	static u8 before[BUFFER_BYTES];
	u8 *moved = must_get(mremap(race->pages, BUFFER_BYTES, BUFFER_BYTES,
				    MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));

	memcpy(before, moved, BUFFER_BYTES);
	await(race->link.b.cq);
	must(memcmp(before, moved, BUFFER_BYTES));
	require_packets(race, moved);
	must(munmap(moved, BUFFER_BYTES));
}

static void require_clean_exit(void)
{
	int status;

	wait(&status);
	must(status);
}

/* The child's copy stays as it was, and the parent gets every byte. */
static void fork_off(struct race *race)
{
	static u8 before[BUFFER_BYTES];
	int done[2];

	must(pipe(done));
	if (!fork()) {
		memcpy(before, race->pages, BUFFER_BYTES);
		close(done[1]);
		_exit(read(done[0], done, 1) || memcmp(before, race->pages, BUFFER_BYTES));
	}
	await(race->link.b.cq);
	must(memcmp(race->pages, race->link.b.buffer, BUFFER_BYTES));
	close(done[0]);
	close(done[1]);
	require_clean_exit();
}

static void deregister(struct race *race)
{
	static u8 before[BUFFER_BYTES];

	must(ibv_dereg_mr(race->mr));
	memcpy(before, race->pages, BUFFER_BYTES);
	await_success_or_refusal(race);
	must(memcmp(before, race->pages, BUFFER_BYTES));
	race->implicit = !random_below(8);
	add_region(race);
}

static struct race race_new(struct link link)
{
	struct race race = { link, .pages = small_pages_new(BUFFER_BYTES) };

	add_region(&race);
	return race;
}

/* A random part is mapped already, so the WRITE is well under way when it faults. */
static void prepare(struct race *race)
{
	u32 mapped = random_below(BUFFER_BYTES / PAGE) * PAGE;
	struct ibv_sge sge = { (uintptr_t)race->pages, mapped, race->mr->lkey };

	must(madvise(race->pages, BUFFER_BYTES, MADV_DONTNEED));
	must(mapped && ibv_advise_mr(race->link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE,
				     IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1));
	start_write(race);
	if (random_below(4))
		usleep(random_below(2000));
}

static void exit_under_traffic(void)
{
	if (!fork()) {
		struct race own = race_new(doomed_link_new());

		prepare(&own);
		_exit(0);
	}
	require_clean_exit();
}

static void paging_races(void)
{
	static void (*const rivals[])(struct race *race) = {
		discard, unmap, move_away, fork_off, deregister,
	};
	int rounds = atoi(getenv("ROUNDS") ?: "60");
	struct race race = race_new(link_new(IBV_QPT_RC));
	long faults = faults_answered();

	for (int round = 0; round < rounds; round++) {
		prepare(&race);
		if (round % 6 < ARRAY_SIZE(rivals)) {
			rivals[round % 6](&race);
			continue;
		}
		exit_under_traffic();
		await(race.link.b.cq);
	}
	require(faults_answered() - faults >= rounds / 2);
}

static void race_when_ready(void)
{
	rival_is_ready();
	paging_races();
}

static void paging_races_with_flaky_umrs(void)
{
	u64 injected = order("count injected");
	pid_t rivals[4];

	require_paging();
	umrs_are_flaky = true;
	order("flaky-umrs 16");
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
		rivals[i] = rival_start(race_when_ready);
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
		must(rival_await(rivals[i]));
	injected = order("count injected") - injected;
	printf("%llu UMRs failed\n", injected);
	require(injected);
}

const struct test_case race_cases[] = {
	CASE(paging_races),
	{}
};

const struct test_case long_race_cases[] = {
	CASE(paging_races_with_flaky_umrs, "mlx5_ib ignores a failed invalidation"),
	{}
};
