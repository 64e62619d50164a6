// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A page fault touches no memory that nobody named, and asks for no more rights than it needs. */
#include <fcntl.h>
#include <sys/stat.h>

#include "rival.h"

#define STREAM (4 * MIB)

static void stream_into(struct link *link, u32 rkey, u8 *pages, size_t length)
{
	for (u8 *at = pages; at < pages + length; at += BUFFER_BYTES) {
		must(reach(link, IBV_WR_RDMA_WRITE, rkey, (uintptr_t)at, BUFFER_BYTES));
		must(memcmp(at, link->b.buffer, BUFFER_BYTES));
	}
	/* Whatever follows the last answer. */
	usleep(500000);
}

static struct stat status_of(int file)
{
	struct stat status;

	must(fstat(file, &status));
	return status;
}

static void stream_spares_a_file(void)
{
	struct link link = link_new(IBV_QPT_RC);
	int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	u32 rkey = implicit_region(&link.a)->rkey;
	u8 *pages = small_pages_new(2 * STREAM);
	struct stat before, after;

	must(ftruncate(file, STREAM));
	must_get(mmap(pages + STREAM, STREAM, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
		      0));
	before = status_of(file);
	stream_into(&link, rkey, pages, STREAM);
	after = status_of(file);
	require_eq(after.st_blocks, 0);
	must(memcmp(&after.st_mtim, &before.st_mtim, sizeof(after.st_mtim)));

	stream_into(&link, rkey, pages + STREAM, MIB);
	require_eq(status_of(file).st_blocks * 512, MIB);
}

static void stream_spares_other_memory(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(2 * STREAM), present[STREAM / PAGE];

	/* This makes it a mapping of its own. */
	must(madvise(pages + STREAM, STREAM, MADV_DONTDUMP));
	stream_into(&link, implicit_region(&link.a)->rkey, pages, STREAM);
	must(mincore(pages + STREAM, STREAM, present));
	require(!memchr(present, 1, sizeof(present)));
}

static void stream_passes_a_held_disk(void)
{
	struct link link;
	u8 *pages;
	u32 rkey;

	disk_hold();
	link = link_new(IBV_QPT_RC);
	rkey = implicit_region(&link.a)->rkey;
	pages = small_pages_new(2 * STREAM);
	disk_map(pages + STREAM, STREAM, PROT_READ | PROT_WRITE);
	stream_into(&link, rkey, pages, STREAM);
	require(disk_is_held());
	disk_release();
}

static void answer_precedes_the_look_ahead(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = small_pages_new(STREAM);
	struct ibv_mr *mr = paged_region(&link.a, pages, STREAM, 0);
	struct ibv_sge behind = { (uintptr_t)pages, MIB, mr->lkey };
	u64 umrs;

	must(ibv_advise_mr(link.a.pd, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
			   &behind, 1));
	umrs = order("count umrs");
	must(reach(&link, IBV_WR_RDMA_WRITE, behind.lkey, (uintptr_t)pages + MIB, 8));
	for (double end = seconds() + 20; pages_counted("page_faults") < 1 + MIB / 2 / PAGE;)
		require(seconds() < end);
	require_eq(order("count umrs_at_answer"), umrs + 1);
}

static void require_failed_write(struct link *link, enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode };

	if (opcode == IBV_WR_RDMA_READ) {
		wr.wr.rdma.remote_addr = (uintptr_t)link->b.buffer;
		wr.wr.rdma.rkey = link->b.mr->rkey;
		post(link->a.qp, wr);
	} else {
		post_receive(&link->a, sge);
		post_send(&link->b, sge_of(&link->b, 0, sge.length));
		require(next_completion(link->b.cq).status);
	}
	await_status(link->a.cq, IBV_WC_LOC_PROT_ERR);
	link_connect(link);
}

static void paged_constants_are_only_read(void)
{
	static const u8 constants[3 * PAGE] = { 1, [2 * PAGE] = 2 };
	struct link link = link_new(IBV_QPT_RC), other = link;
	struct ibv_sge sge = { (uintptr_t)constants, 2 * PAGE, implicit_region(&link.a)->lkey };
	const u64 last = (uintptr_t)constants + 2 * PAGE;
	u8 *pages = small_pages_new(PAGE);

	other.a.qp = qp_new(&other.a, qp_wish(&other.a, IBV_QPT_RC));
	other.b.qp = qp_new(&other.b, qp_wish(&other.b, IBV_QPT_RC));
	link_connect(&other);
	post(link.a.qp, (struct ibv_send_wr){
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)link.b.buffer, link.b.mr->rkey },
	});
	await(link.a.cq);
	must(memcmp(link.b.buffer, constants, sge.length));
	must(reach(&link, IBV_WR_RDMA_READ, sge.lkey, last, PAGE));
	must(memcmp(link.b.buffer, constants + 2 * PAGE, PAGE));

	scramble(link.b.buffer, PAGE);
	require_unreachable(&link, IBV_WR_RDMA_WRITE, sge.lkey, last);
	require_unreachable(&link, IBV_WR_ATOMIC_FETCH_AND_ADD, sge.lkey, last);
	/* libmlx5 would copy a short message from the CQE by itself. */
	sge.length = PAGE;
	require_failed_write(&link, IBV_WR_RDMA_READ, sge);
	require_failed_write(&link, IBV_WR_SEND, sge);

	must(reach(&other, IBV_WR_RDMA_READ, sge.lkey, (uintptr_t)constants, sizeof(constants)));
	require_eq(link.b.buffer[0], 1);
	require_eq(link.b.buffer[2 * PAGE], 2);
	require_reachable(&other, sge.lkey, (uintptr_t)pages, pages, PAGE);
}

const struct test_case reach_cases[] = {
	CASE(stream_spares_a_file),
	CASE(stream_spares_other_memory),
	CASE(stream_passes_a_held_disk),
	CASE(answer_precedes_the_look_ahead, "mlx5_ib does not look ahead"),
	CASE(paged_constants_are_only_read, "mlx5_ib faults a writable region in for writing"),
	{}
};
