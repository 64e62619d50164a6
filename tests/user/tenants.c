// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What one process makes slow delays no other. Each case asserts an order of events or a count. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "request.h"
#include "rival.h"

/* Time for a rival's work to reach the disk. */
#define SETTLE_US 500000
#define MOST_UMRS_AHEAD 8

static struct ibv_mr *disk_region(const struct end *end, size_t pages)
{
	return must_get(ibv_reg_mr(end->pd, disk_map(NULL, pages * PAGE, PROT_READ), pages * PAGE,
				   IBV_ACCESS_ON_DEMAND));
}

static struct ibv_sge page_of(const struct ibv_mr *mr, size_t page)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + page * PAGE, 8, mr->lkey };
}

static int prefetch(struct ibv_pd *pd, u32 flags, struct ibv_sge sge)
{
	return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, flags, &sge, 1);
}

static void send_from(const struct end *end, struct ibv_sge sge)
{
	struct end loop = *end;

	loop.qp = qp_new(&loop, qp_wish(&loop, IBV_QPT_RC));
	qp_connect(loop.qp, &loop);
	post_send(&loop, sge);
}

static u8 *fault_a_page(struct link *link)
{
	u8 *page = small_pages_new(PAGE);
	u32 rkey = paged_region(&link->a, page, PAGE, 0)->rkey;

	require_reachable(link, rkey, (uintptr_t)page, page, 8);
	return page;
}

static void wait_for_death(void)
{
	usleep(SETTLE_US);
	rival_is_ready();
	pause();
}

/* The rival starts first, so that it shares nothing with the caller. */
static void require_paging_beside(void (*run)(void))
{
	struct link link;
	pid_t rival;

	require_paging();
	disk_hold();
	rival = rival_start(run);
	link = link_new(IBV_QPT_RC);
	fault_a_page(&link);
	require(disk_is_held());
	disk_release();
	must(kill(rival, SIGKILL));
	rival_await(rival);
}

static void queue_prefetches(void)
{
	struct end end = end_new(false);
	struct ibv_mr *mr = disk_region(&end, 3000);

	for (int page = 0; page < 3000; page++)
		must(prefetch(end.pd, 0, page_of(mr, page)));
	wait_for_death();
}

static void held_prefetches_stall_no_other(void)
{
	require_paging_beside(queue_prefetches);
}

/* More than a workqueue runs at once by default. */
static void raise_faults(void)
{
	struct end end = end_new(false);
	struct ibv_mr *mr = disk_region(&end, 272);

	end.cq = must_get(ibv_create_cq(end.context, 272, NULL, NULL, 0));
	for (int page = 0; page < 272; page++)
		send_from(&end, page_of(mr, page));
	wait_for_death();
}

static void held_faults_stall_no_other(void)
{
	require_paging_beside(raise_faults);
}

static void held_prefetches_are_bounded(void)
{
	struct ibv_sge sges[16];
	struct ibv_mr *mr;
	struct link link;

	require_paging();
	disk_hold();
	link = link_new(IBV_QPT_RC);
	mr = disk_region(&link.a, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = page_of(mr, 0);
	for (int i = 0; i < 8192; i += ARRAY_SIZE(sges))
		must(ibv_advise_mr(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, sges,
				   ARRAY_SIZE(sges)));
	require_eq(prefetch(link.a.pd, 0, *sges), EAGAIN);

	/* The process's own faults come first, and it can change its mappings. */
	fault_a_page(&link);
	must(system("dmesg | grep -q 'advise_mr: a backlog of 8193 ranges is above 8192'"));
	require(disk_is_held());
	disk_release();
	for (double end = seconds() + 20; prefetch(link.a.pd, 0, *sges); usleep(10000))
		require(seconds() < end);
}

static void prefetch_and_wait(void)
{
	struct end end = end_new(false);
	struct ibv_mr *mr = disk_region(&end, 2);

	send_from(&end, page_of(mr, 0));
	usleep(SETTLE_US);
	must(ibv_dereg_mr(mr));
	mr = disk_region(&end, 2);
	rival_is_ready();
	prefetch(end.pd, IBV_ADVISE_MR_FLAG_FLUSH, page_of(mr, 1));
}

static void held_process_can_be_killed(void)
{
	pid_t rival;

	require_paging();
	disk_hold();
	rival = rival_start(prefetch_and_wait);
	usleep(SETTLE_US);
	must(kill(rival, SIGKILL));
	require(WIFSIGNALED(rival_await(rival)));
	require(disk_is_held());
	disk_release();
}

static void create_cq_on_the_disk(void)
{
	struct mlx5_ib_create_cq *driver;
	struct request *request;

	world_start();
	request = request_new("create_cq");
	driver = (void *)request->body + request->core;
	driver->db_addr = (uintptr_t)disk_map(NULL, PAGE, PROT_READ | PROT_WRITE);
	rival_is_ready();
	must(request_send(request));
	require(!disk_is_held());
}

static void held_doorbell_stalls_no_other(void)
{
	pid_t rival;

	disk_hold();
	rival = rival_start(create_cq_on_the_disk);
	usleep(SETTLE_US);
	end_new(false);
	require(disk_is_held());
	disk_release();
	must(rival_await(rival));
}

static size_t list_bytes;
static bool *is_registered;

static void register_long_list(void)
{
	struct end end = end_new(false);
	u8 *pages = repeated_pages_new(list_bytes);

	rival_is_ready();
	raise(SIGSTOP);
	must_get(ibv_reg_mr(end.pd, pages, list_bytes, IBV_ACCESS_LOCAL_WRITE));
	*is_registered = true;
}

static void pass_long_list(size_t bytes)
{
	u64 umrs, small, invalidation;
	struct ibv_mr *spare;
	struct link link;
	pid_t rival;
	u8 *page;

	require_paging();
	list_bytes = bytes;
	is_registered = shared_new(sizeof(*is_registered));
	rival = rival_start(register_long_list);
	link = link_new(IBV_QPT_RC);
	page = fault_a_page(&link);
	spare = must_get(ibv_reg_mr(link.a.pd, link.a.buffer, PAGE, 0));

	order("slow-umrs 200");
	umrs = order("count umrs");
	require_eq(waitpid(rival, NULL, WUNTRACED), rival);
	must(kill(rival, SIGCONT));
	while (order("count umrs") == umrs) {
		must(waitpid(rival, NULL, WNOHANG));
		usleep(10000);
	}
	/* Only a key from the cache needs a UMR. */
	must(ibv_dereg_mr(spare));
	umrs = order("count umrs");
	must_get(ibv_reg_mr(link.a.pd, link.a.buffer, PAGE, 0));
	small = order("count umrs") - umrs;
	evict(page, PAGE);
	invalidation = order("count umrs") - umrs - small;
	printf("UMRs, with its own: a registration %llu, an invalidation %llu\n", small,
	       invalidation);
	require(small && small <= MOST_UMRS_AHEAD);
	require(invalidation && invalidation <= MOST_UMRS_AHEAD);
	/* mlx5_ib loads a list in so few pieces that it may be done. */
	require(is_on_stock() || !*is_registered);
	order("slow-umrs 0");
	must(rival_await(rival));
}

static void long_list_stalls_no_other(void)
{
	pass_long_list(140 * REPEAT_BYTES);
}

static void list_of_8_gib_stalls_no_other(void)
{
	pass_long_list((8192 * MIB / REPEAT_BYTES + 1) * REPEAT_BYTES);
}

static void *register_page(void *end)
{
	return ibv_reg_mr(((struct end *)end)->pd, ((struct end *)end)->buffer, PAGE, ALL_ACCESS);
}

static void failed_umr_among_many(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mrs[48];
	pthread_t threads[ARRAY_SIZE(mrs)];
	int failures = 0;
	u64 doorbells, posted = 0;

	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		mrs[i] = must_get(register_page(&link.a));
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		must(ibv_dereg_mr(mrs[i]));
	order("slow-umrs 100000");
	doorbells = order("count doorbells");
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		must(pthread_create(&threads[i], NULL, register_page, &link.a));
	for (double end = seconds() + 8; posted < ARRAY_SIZE(mrs) && seconds() < end; usleep(1000))
		posted = order("count doorbells") - doorbells;

	order("fail-umrs 20 1");
	order("slow-umrs 0");
	/* The netdev rings too. */
	require(posted >= ARRAY_SIZE(mrs));
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		must(pthread_join(threads[i], (void **)&mrs[i]));
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++) {
		failures += !mrs[i];
		if (mrs[i])
			require_reachable(&link, mrs[i]->rkey, (uintptr_t)link.a.buffer,
					  link.a.buffer, PAGE);
	}
	require_eq(failures, 1);
}

static void busy_region_frees_idle_slots(void)
{
	const size_t slots = 4, gib = 1024 * MIB;
	struct ibv_sge held = { .length = 8 };
	struct link link;
	u8 *spread;
	u64 keys;

	await_unused_card();
	require_paging();
	disk_hold();
	link = link_new(IBV_QPT_RC);
	held.lkey = read_only_implicit_region(&link.a)->lkey;
	spread = must_get(mmap(NULL, (slots + 1) * gib, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			       0));
	held.addr = (uintptr_t)disk_map(spread + slots * gib, PAGE, PROT_READ);
	must(reach(&link, IBV_WR_RDMA_READ, held.lkey, held.addr + PAGE, 8));
	keys = order("count enabled_mkeys");
	for (size_t slot = 1; slot < slots; slot++)
		must(reach(&link, IBV_WR_RDMA_READ, held.lkey, held.addr - slot * gib, 8));
	require_eq(order("count enabled_mkeys"), keys + slots - 1);

	send_from(&link.a, held);
	usleep(SETTLE_US);
	for (size_t slot = 1; slot < slots; slot++)
		must(madvise((void *)held.addr - slot * gib, PAGE, MADV_DONTNEED));
	while (order("count enabled_mkeys") > keys && disk_is_held())
		usleep(50000);
	require(disk_is_held());
	disk_release();
}

/* tests/guest/held-fault unbinds the device meanwhile, and then ends this. */
static void hold_a_fault(void)
{
	struct end end;

	disk_hold();
	end = end_new(false);
	send_from(&end, page_of(disk_region(&end, 1), 0));
	usleep(SETTLE_US);
	dprintf(STDOUT_FILENO, "ready\n");
	while (access("/tmp/unbound", F_OK) && disk_is_held())
		usleep(50000);
	require(disk_is_held());
	disk_release();
}

const struct test_case tenant_cases[] = {
	CASE(held_prefetches_stall_no_other),
	CASE(held_faults_stall_no_other, "mlx5_ib has 32 workers for the faults of all processes"),
	CASE(held_prefetches_are_bounded, "mlx5_ib has no bound"),
	CASE(held_process_can_be_killed, "mlx5_ib waits for the disk"),
	CASE(held_doorbell_stalls_no_other),
	CASE(long_list_stalls_no_other),
	CASE(failed_umr_among_many, "mlx5_ib has other keys in its cache"),
	CASE(busy_region_frees_idle_slots),
	{}
};

const struct test_case long_tenant_cases[] = {
	CASE(list_of_8_gib_stalls_no_other),
	CASE(hold_a_fault),
	{}
};
