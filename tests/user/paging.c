// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* On-demand paging. Every case forces page faults, and counts them. */
#include <sys/wait.h>

#include "paging.h"

#define MESSAGE (12 * PAGE + 100)

static void skip_without_paging(struct ibv_context *context)
{
	struct ibv_device_attr_ex device;

	must(ibv_query_device_ex(context, NULL, &device));
	if (!device.odp_caps.general_caps)
		skip("the device has no on-demand paging");
}

void require_paging(void)
{
	struct ibv_context *context = context_new(false);

	skip_without_paging(context);
	must(ibv_close_device(context));
}

struct ibv_mr *paged_region(const struct end *end, void *bytes, size_t length, int extra_access)
{
	skip_without_paging(end->context);
	return must_get(ibv_reg_mr(end->pd, bytes, length,
				   ALL_ACCESS | IBV_ACCESS_ON_DEMAND | extra_access));
}

struct ibv_mr *implicit_region(const struct end *end)
{
	return paged_region(end, NULL, SIZE_MAX, 0);
}

struct ibv_mr *read_only_implicit_region(const struct end *end)
{
	skip_without_paging(end->context);
	return must_get(ibv_reg_mr(end->pd, NULL, SIZE_MAX,
				   IBV_ACCESS_REMOTE_READ | IBV_ACCESS_ON_DEMAND));
}

u8 *small_pages_new(size_t length)
{
	u8 *pages = pages_new(length);

	must(madvise(pages, length, MADV_NOHUGEPAGE));
	return pages;
}

/* A fault's answer is counted a moment after the card has acted on it. */
long faults_answered(void)
{
	usleep(20000);
	return commands_sent("PAGE_FAULT_RESUME");
}

long pages_counted(const char *name)
{
	FILE *output = must_get(popen("rdma stat show mr", "r"));
	long sum = 0, value;
	char word[64];

	while (fscanf(output, "%63s", word) == 1)
		if (!strcmp(word, name) && fscanf(output, "%ld", &value) == 1)
			sum += value;
	must(pclose(output));
	return sum;
}

void evict(u8 *pages, size_t length)
{
	must(mprotect(pages, length, PROT_NONE));
	must(mprotect(pages, length, PROT_READ | PROT_WRITE));
}

/* An earlier fault may still be looking ahead, and map the page again. */
static void require_fault_at(struct link *link, enum ibv_wr_opcode opcode, u32 rkey, u64 iova,
			     u8 *page)
{
	long faults = faults_answered();

	for (int tries = 0; faults_answered() == faults; tries++) {
		require(tries < 5);
		evict(page, PAGE);
		must(reach(link, opcode, rkey, iova, MESSAGE));
	}
}

static void write_and_read(struct link *link, u32 rkey, u64 iova, u8 *pages)
{
	long faults = faults_answered();
	u8 *bytes = pages + iova % PAGE;

	scramble(link->b.buffer, MESSAGE);
	must(reach(link, IBV_WR_RDMA_WRITE, rkey, iova, MESSAGE));
	must(memcmp(bytes, link->b.buffer, MESSAGE));
	require(faults_answered() > faults);

	faults = faults_answered();
	must(reach(link, IBV_WR_RDMA_WRITE, rkey, iova, MESSAGE));
	require_eq(faults_answered(), faults);

	/* These two fault in mid-message. */
	scramble(bytes, MESSAGE);
	require_fault_at(link, IBV_WR_RDMA_READ, rkey, iova, pages + 5 * PAGE);
	must(memcmp(bytes, link->b.buffer, MESSAGE));
	scramble(link->b.buffer, MESSAGE);
	require_fault_at(link, IBV_WR_RDMA_WRITE, rkey, iova, pages + 7 * PAGE);
	must(memcmp(bytes, link->b.buffer, MESSAGE));
}

static void rdma_on_explicit_region(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(64 * MIB);
	struct ibv_mr *mr = paged_region(&link.a, pages + 123, 64 * MIB - 200, 0);

	write_and_read(&link, mr->rkey, (uintptr_t)pages + 123, pages);
	/* This crosses from one piece of the driver's page table into the next. */
	pages += 42 * MIB - 6 * PAGE;
	write_and_read(&link, mr->rkey, (uintptr_t)pages + 1, pages);
	must(ibv_dereg_mr(mr));
}

static void rdma_on_implicit_region(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mr = implicit_region(&link.a);
	u8 *across_slots = (u8 *)(77 * 1024 * MIB - 3 * PAGE), *pages = small_pages_new(MIB);

	write_and_read(&link, mr->rkey, (uintptr_t)pages + 9, pages);
	must_get(mmap(across_slots, MIB, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	write_and_read(&link, mr->rkey, (uintptr_t)across_slots, across_slots);
	must(ibv_dereg_mr(mr));
}

static void window_on_paged_region(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mw *mw = must_get(ibv_alloc_mw(link.a.pd, IBV_MW_TYPE_1));
	u8 *pages = small_pages_new(MIB);
	struct ibv_mw_bind bind = { .bind_info = {
		paged_region(&link.a, pages, MIB, IBV_ACCESS_MW_BIND), (uintptr_t)pages + 9 * PAGE,
		MESSAGE, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE
	} };

	must(ibv_bind_mw(link.a.qp, mw, &bind));
	await(link.a.cq);
	write_and_read(&link, mw->rkey, bind.bind_info.addr, pages + 9 * PAGE);
}

static void paged_huge_pages(void)
{
	struct link link = link_new(IBV_QPT_RC);
	long faults = faults_answered();
	struct ibv_mr *mr;
	u8 *pages;

	must(system("echo 4 >/proc/sys/vm/nr_hugepages"));
	pages = must_get(mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0));
	mr = paged_region(&link.a, pages, 4 * MIB, IBV_ACCESS_HUGETLB);
	for (size_t at = PAGE; at < 4 * MIB; at += MIB)
		require_reachable(&link, mr->rkey, (uintptr_t)pages + at, pages + at, MESSAGE);
	require_eq(faults_answered(), faults + 2);
}

static struct ibv_sge paged_sge(const struct ibv_mr *mr, size_t offset, u32 length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + offset, length, mr->lkey };
}

/* Each side has a pinned segment between two paged ones. The rounds wrap both rings. */
static void exchange_messages(bool shared)
{
	struct end end = end_new(false);
	struct ibv_qp_init_attr_ex wish = qp_wish(&end, IBV_QPT_RC);
	u8 *pages = small_pages_new(8 * PAGE);
	struct ibv_mr *mr = paged_region(&end, pages, 8 * PAGE, 0);
	struct ibv_sge from[] = { paged_sge(mr, 0, 3000), sge_of(&end, 0, 500),
				  paged_sge(mr, PAGE + 1, 5000), paged_sge(mr, 3 * PAGE, 1) };
	struct ibv_sge to[] = { paged_sge(mr, 4 * PAGE, 3000), sge_of(&end, PAGE, 500),
				paged_sge(mr, 5 * PAGE + 1, 6000) };
	struct ibv_recv_wr receive = { .sg_list = to, .num_sge = ARRAY_SIZE(to) }, *bad;
	struct ibv_send_wr send = { .sg_list = from, .opcode = IBV_WR_SEND };
	struct ibv_srq_init_attr srq_wish = { .attr = { 8, 3 } };
	long faults = faults_answered();
	const int rounds = 70;

	wish.cap = (struct ibv_qp_cap){ 8, 8, ARRAY_SIZE(from), ARRAY_SIZE(to) };
	wish.srq = shared ? must_get(ibv_create_srq(end.pd, &srq_wish)) : NULL;
	end.qp = qp_new(&end, wish);
	qp_connect(end.qp, &end);
	for (int round = 0; round < rounds; round++) {
		scramble(pages, 4 * PAGE);
		evict(pages + round % 3 * PAGE, PAGE);
		evict(pages + (4 + round % 3) * PAGE, PAGE);
		if (shared)
			must(ibv_post_srq_recv(wish.srq, &receive, &bad));
		else
			must(ibv_post_recv(end.qp, &receive, &bad));
		send.num_sge = 3 + round % 2;
		post(end.qp, send);
		await(end.cq);
		await(end.cq);
		must(memcmp(pages + 4 * PAGE, pages, 3000));
		must(memcmp(pages + 5 * PAGE + 1, pages + PAGE + 1, 5000));
		must(memcmp(end.buffer + PAGE, end.buffer, 500));
	}
	require(faults_answered() - faults >= rounds);
}

static void paged_messages(void)
{
	exchange_messages(false);
}

static void paged_shared_receives(void)
{
	exchange_messages(true);
}

/* libmlx5 posts them again. */
static void paged_receives_come_back(void)
{
	u64 returned = order("count injected");

	order("return-receives 1");
	exchange_messages(true);
	require(order("count injected") > returned);
}

static void paged_datagram(void)
{
	struct link link = link_new(IBV_QPT_UD);
	struct ibv_ah_attr address = address_of(&link.b);
	u8 *pages = small_pages_new(PAGE);
	struct ibv_sge sge = paged_sge(paged_region(&link.a, pages, PAGE, 0), 0, 700);
	long faults = faults_answered();

	scramble(pages, PAGE);
	post_receive(&link.b, sge_of(&link.b, 0, PAGE));
	post(link.a.qp, (struct ibv_send_wr){
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
		.wr.ud = { must_get(ibv_create_ah(link.a.pd, &address)), link.b.qp->qp_num, QKEY },
	});
	await(link.b.cq);
	must(memcmp(link.b.buffer + sizeof(struct ibv_grh), pages, sge.length));
	require_eq(faults_answered(), faults + 1);
}

static void paged_atomic(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u64 *word = (u64 *)small_pages_new(PAGE), *result = (u64 *)small_pages_new(PAGE);
	struct ibv_sge sge = paged_sge(paged_region(&link.b, result, PAGE, 0), 0, sizeof(*word));
	struct ibv_mr *mr = paged_region(&link.a, word, PAGE, 0);
	long faults = faults_answered();

	*word = 40;
	post(link.b.qp, (struct ibv_send_wr){
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.wr.atomic = { .remote_addr = (uintptr_t)word, .compare_add = 2, .rkey = mr->rkey },
	});
	await(link.b.cq);
	require_eq(*word, 42);
	require_eq(*result, 40);
	require(faults_answered() > faults);
}

/* An invalidation gets two tries, and then the key goes. */
static void stubborn_key_is_destroyed(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(PAGE);
	struct ibv_mr *mr = paged_region(&link.a, pages, PAGE, 0);

	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, PAGE);
	order("fail-umrs 1 1");
	evict(pages, PAGE);
	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, PAGE);
	order("fail-umrs 1 2");
	evict(pages, PAGE);
	require_unreachable(&link, IBV_WR_RDMA_WRITE, mr->rkey, (uintptr_t)pages);
	must(ibv_dereg_mr(mr));
}

static int advise(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, struct ibv_sge sge)
{
	return ibv_advise_mr(pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1);
}

static void prefetch_spares_faults(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(MIB);
	struct ibv_mr *mr = paged_region(&link.a, pages, MIB, 0);
	struct ibv_sge later = paged_sge(mr, MIB / 2, 4 * PAGE);
	long faults = faults_answered();

	must(advise(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, paged_sge(mr, 0, 16 * PAGE)));
	require_eq(pages_counted("page_prefetch"), 16);
	scramble(pages + 16 * PAGE, 16 * PAGE);
	must(advise(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT,
		    paged_sge(mr, 16 * PAGE, 16 * PAGE)));
	require_reachable(&link, mr->rkey, (uintptr_t)pages + 9 * PAGE, pages + 9 * PAGE, MESSAGE);
	require_eq(faults_answered(), faults);
	must(ibv_advise_mr(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &later, 1));
	while (pages_counted("page_prefetch") != 36)
		usleep(10000);

	evict(pages, 3 * PAGE);
	require(pages_counted("page_invalidations") >= 3);
	require_reachable(&link, mr->rkey, (uintptr_t)pages, pages, 3 * PAGE);
	require_eq(pages_counted("page_faults"), 3);

	require_eq(advise(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, paged_sge(mr, 1, MIB)), EFAULT);
	require_eq(advise(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, sge_of(&link.a, 0, 1)), ENOENT);
	require_eq(advise(must_get(ibv_alloc_pd(link.a.context)), IBV_ADVISE_MR_ADVICE_PREFETCH,
			  later), EPERM);
}

/* The kernel makes such pages writable where they are, so no invalidation tells the driver. */
static void read_only_pages_become_writable(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(16 * PAGE);
	struct ibv_mr *mr;

	scramble(pages, 16 * PAGE);
	if (!fork())
		_exit(0);
	wait(NULL);
	pages[3 * PAGE] = 1;
	mr = paged_region(&link.a, pages, 16 * PAGE, 0);
	must(reach(&link, IBV_WR_RDMA_READ, mr->rkey, (uintptr_t)pages, MESSAGE));
	must(memcmp(pages, link.b.buffer, MESSAGE));
	write_and_read(&link, mr->rkey, (uintptr_t)pages, pages);
}

static void bad_address_fails_one_qp(void)
{
	struct link link = link_new(IBV_QPT_RC), other = link;
	u8 *pages = small_pages_new(MIB);
	struct ibv_mr *mr = paged_region(&link.a, pages, MIB, 0);
	struct ibv_sge sge = paged_sge(mr, 0, 3 * PAGE);

	other.a.qp = qp_new(&other.a, qp_wish(&other.a, IBV_QPT_RC));
	other.b.qp = qp_new(&other.b, qp_wish(&other.b, IBV_QPT_RC));
	link_connect(&other);
	must(mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
	require_unreachable(&link, IBV_WR_RDMA_WRITE, mr->rkey, (uintptr_t)pages + 2 * PAGE);
	require_unreachable(&link, IBV_WR_RDMA_READ, implicit_region(&link.a)->rkey, 5555 * MIB);

	post_receive(&link.b, sge_of(&link.b, 0, BUFFER_BYTES));
	post_send(&link.a, sge);
	await_status(link.a.cq, IBV_WC_LOC_PROT_ERR);
	write_and_read(&other, mr->rkey, (uintptr_t)pages + MIB / 2, pages + MIB / 2);
	sge.lkey ^= 1;
	post_send(&other.a, sge);
	await_status(other.a.cq, IBV_WC_LOC_PROT_ERR);
}

static void short_message_in_half_a_buffer(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(2 * PAGE);

	post_receive(&link.a, paged_sge(paged_region(&link.a, pages, 2 * PAGE, 0), 0, 2 * PAGE));
	must(munmap(pages + PAGE, PAGE));
	post_send(&link.b, sge_of(&link.b, 0, 2000));
	await(link.a.cq);
	must(memcmp(pages, link.b.buffer, 2000));
}

static void bad_paged_regions(void)
{
	const int access = ALL_ACCESS | IBV_ACCESS_ON_DEMAND;
	struct end end = end_new(false);

	paged_region(&end, end.buffer, PAGE, 0);
	require(!ibv_reg_mr(end.pd, end.buffer, 0, access) && errno == EINVAL);
	require(!ibv_reg_mr(end.pd, end.buffer, 1UL << 50, access) && errno == EINVAL);
	require(!ibv_reg_mr_iova2(end.pd, end.buffer, PAGE, 1, access) && errno == EINVAL);
	require(!ibv_reg_mr_iova2(end.pd, NULL, SIZE_MAX, PAGE, access) && errno == EINVAL);
}

const struct test_case paging_cases[] = {
	CASE(rdma_on_explicit_region),
	CASE(rdma_on_implicit_region),
	CASE(window_on_paged_region),
	CASE(paged_huge_pages, "the mlx5_ib of Linux 7.3 maps only the first one rightly"),
	CASE(paged_messages),
	CASE(paged_shared_receives),
	CASE(paged_receives_come_back),
	CASE(paged_datagram),
	CASE(paged_atomic),
	CASE(stubborn_key_is_destroyed, "mlx5_ib ignores a failed invalidation"),
	CASE(prefetch_spares_faults),
	CASE(read_only_pages_become_writable),
	CASE(bad_address_fails_one_qp),
	CASE(short_message_in_half_a_buffer, "mlx5_ib demands the whole buffer"),
	CASE(bad_paged_regions, "mlx5_ib has other limits"),
	{}
};
