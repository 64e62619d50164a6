// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An implicit region gives back what it no longer uses, and works on while pages are taken. */
#include <fcntl.h>
#include <pthread.h>

#include "rival.h"

#define STRIDE (2 * MIB)
/* Well over what the driver waits. */
#define IDLE_US 2500000
#define SPARE_MEMORY (64 * MIB)

/* Only a slot that has been freed needs a new key. */
static void idle_slots_are_freed(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mr = implicit_region(&link.a);
	u8 *pages = small_pages_new(2 * PAGE);
	long keys;

	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, 2 * PAGE);
	keys = commands_sent("CREATE_MKEY");
	evict(pages, PAGE);
	usleep(IDLE_US);
	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, 2 * PAGE);
	require_eq(commands_sent("CREATE_MKEY"), keys);
	evict(pages, 2 * PAGE);
	usleep(IDLE_US);
	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, 2 * PAGE);
	require_eq(commands_sent("CREATE_MKEY"), keys + 1);
}

/* In the memory scheme the late fault names a key that is gone. */
static void fault_outlives_its_slot(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mr = implicit_region(&link.a);
	u8 *pages = small_pages_new(PAGE);

	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, PAGE);
	order("delay-fault 2000");
	evict(pages, PAGE);
	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, PAGE);
}

/* The answer would name the QP, whose number the next one takes at once. */
static void destroyed_qp_gets_no_answer(void)
{
	struct ibv_mr *mr;
	struct link link;
	long answers;
	u32 number;

	require_paging();
	disk_hold();
	link = link_new(IBV_QPT_RC);
	number = link.a.qp->qp_num;
	mr = must_get(ibv_reg_mr(link.a.pd, disk_map(NULL, PAGE, PROT_READ), PAGE,
				 IBV_ACCESS_ON_DEMAND));
	answers = faults_answered();
	post_receive(&link.b, sge_of(&link.b, 0, PAGE));
	post_send(&link.a, (struct ibv_sge){ (uintptr_t)mr->addr, 8, mr->lkey });
	usleep(300000);
	must(ibv_destroy_qp(link.a.qp));
	require_eq(qp_new(&link.a, qp_wish(&link.a, IBV_QPT_RC))->qp_num, number);
	require(disk_is_held());
	disk_release();
	for (double end = seconds() + 20; !pages_counted("page_faults");)
		require(seconds() < end);
	usleep(300000);
	/* An answer of the memory scheme names no queue. */
	require_eq(faults_answered() - answers, !!strstr(getenv("RDMA_PROFILE"), "memory-faults"));
}

/* The card reports a packet's absent pages as a group, whose events need not share a token. */
static void one_fault_serves_a_packet(void)
{
	struct link link = { end_new(false), end_new(true) };
	struct ibv_qp_init_attr_ex wish = qp_wish(&link.a, IBV_QPT_RC);
	u8 *pages = small_pages_new(4 * MIB);
	u32 key = paged_region(&link.a, pages, 4 * MIB, 0)->lkey;
	u64 faults = order("count page_faults");
	const int rounds = 40;
	struct ibv_sge sges[4];

	wish.cap.max_send_sge = ARRAY_SIZE(sges);
	link.a.qp = qp_new(&link.a, wish);
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&link);
	for (int round = 0; round < rounds; round++) {
		struct ibv_send_wr send = {
			.opcode = IBV_WR_SEND, .sg_list = sges, .num_sge = ARRAY_SIZE(sges)
		};
		uintptr_t first = (uintptr_t)pages + round * 4 * PAGE;

		for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
			sges[i] = (struct ibv_sge){ first + i * MIB, 8, key };
		post_receive(&link.b, sge_of(&link.b, 0, PAGE));
		post(link.a.qp, send);
		await(link.a.cq);
		await(link.b.cq);
	}
	/* mlx5_ib serves a group's events side by side, so its answer may come early. */
	require(is_on_stock() || order("count page_faults") - faults < rounds * 3 / 2);
}

static void *discard_and_release(void *page)
{
	usleep(300000);
	must(madvise(page, PAGE, MADV_DONTNEED));
	usleep(1200000);
	disk_release();
	return NULL;
}

/* The first try takes longer than the driver keeps trying, and an invalidation spoils it. */
static void prefetch_outlasts_a_slow_disk(void)
{
	u8 *pages = small_pages_new(2 * PAGE);
	struct ibv_sge sge = { .length = PAGE };
	pthread_t rival;
	struct end end;

	require_paging();
	disk_hold();
	end = end_new(false);
	sge.lkey = implicit_region(&end)->lkey;
	sge.addr = (uintptr_t)disk_map(pages, PAGE, PROT_READ);
	must(pthread_create(&rival, NULL, discard_and_release, pages + PAGE));
	must(ibv_advise_mr(end.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH, &sge,
			   1));
	must(pthread_join(rival, NULL));
	require_eq(pages_counted("page_prefetch"), 1);
}

/* The guest has no swap, so these pages stay. */
static void fill_memory(void)
{
	size_t length = sysconf(_SC_AVPHYS_PAGES) * PAGE - SPARE_MEMORY;

	memset(pages_new(length), 1, length);
}

/* Reclaim can keep a prefetch from every page for a second, and then it must be repeated. */
static void prefetch_until_done(struct ibv_pd *pd, struct ibv_sge sge)
{
	double end = seconds() + 120;
	int err;

	do {
		err = ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH,
				    &sge, 1);
	} while (err == EAGAIN && seconds() < end);
	must(err);
}

/* Reads a disk that is much larger than the free memory, so that reclaim takes mapped pages. */
static void paging_under_reclaim(void)
{
	size_t length = 3 * SPARE_MEMORY;
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mr = read_only_implicit_region(&link.a);
	long destroyed;
	u8 *pages;
	int file;

	must(system("modprobe brd rd_nr=1 rd_size=16777216"));
	file = open("/dev/ram0", O_RDWR);
	for (u64 at = 0; at < length; at += STRIDE)
		require_eq(pwrite(file, &at, sizeof(at), at), sizeof(at));
	pages = must_get(mmap(NULL, length, PROT_READ, MAP_PRIVATE, file, 0));
	fill_memory();
	for (u64 at = 0; at < length; at += STRIDE) {
		struct ibv_sge sge = { (uintptr_t)pages + at + PAGE, STRIDE - PAGE, mr->lkey };

		prefetch_until_done(link.a.pd, sge);
		must(reach(&link, IBV_WR_RDMA_READ, mr->rkey, (uintptr_t)pages + at, PAGE));
		require_eq(*(u64 *)link.b.buffer, at);
		note_progress();
	}
	require(pages_counted("page_invalidations") >= length / PAGE / 2);

	destroyed = commands_sent("DESTROY_MKEY");
	must(munmap(pages, length));
	for (double end = seconds() + 20; commands_sent("DESTROY_MKEY") == destroyed; sleep(1))
		require(seconds() < end);
}

const struct test_case reclaim_cases[] = {
	CASE(idle_slots_are_freed, "mlx5_ib keeps the key in its cache"),
	CASE(fault_outlives_its_slot, "mlx5_ib fails a fault that names a key which is gone"),
	CASE(destroyed_qp_gets_no_answer, "mlx5_ib makes the destroy wait for the fault"),
	CASE(one_fault_serves_a_packet),
	CASE(prefetch_outlasts_a_slow_disk, "mlx5_ib of Linux 6.12 gives up with EBUSY"),
	{}
};

const struct test_case long_reclaim_cases[] = {
	CASE(paging_under_reclaim),
	{}
};
