// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Kernel QPs on a process's memory, which nothing has touched. */
#include <linux/kthread.h>
#include <linux/mman.h>

#include "link.h"

#define MESSAGE 20000
#define SPACING SZ_64K
#define ROUNDS 40
#define REGION (ROUNDS * SPACING)

struct region {
	struct ib_mr *mr;
	unsigned long start;
	u8 *copy;
	u32 faults_before;
};

static void unmap(void *start)
{
	vm_munmap((unsigned long)start, REGION);
}

static struct region region_new(struct test *t)
{
	struct region region = { .copy = test_alloc(t, MESSAGE) };

	if (!(t->device->attrs.kernel_cap_flags & IBK_ON_DEMAND_PAGING))
		skip(t, "the device has no on-demand paging");
	kthread_use_mm(t->mm);
	region.start = vm_mmap(NULL, 0, REGION, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			       0);
	defer(t, unmap, must_get(t, (void *)region.start));
	region.mr = must_get(t, ib_reg_user_mr(t->pd, region.start, REGION, region.start,
					       IB_ACCESS_ON_DEMAND | ALL_ACCESS));
	defer(t, free_mr, region.mr);
	region.faults_before = has_model() ? order(t, "count page_faults") : 0;
	return region;
}

/* The card may report the pages of one message together or apart. */
static void require_faults(struct test *t, const struct region *region)
{
	if (has_model())
		require(t, order(t, "count page_faults") - region->faults_before >= ROUNDS);
}

/* The gaps between the parts keep the driver from mapping ahead. */
static struct ib_sge part_of(const struct region *region, int round)
{
	return (struct ib_sge){ region->start + round * (SPACING + 1), MESSAGE, region->mr->lkey };
}

static void require_holds(struct test *t, const struct region *region, struct ib_sge part,
			  const struct buffer *buffer)
{
	must(t, copy_from_user(region->copy, u64_to_user_ptr(part.addr), MESSAGE));
	must(t, memcmp(region->copy, buffer->bytes, MESSAGE));
}

static void paged_requests(struct test *t)
{
	static const u8 opcodes[] = { IB_WR_RDMA_READ, IB_WR_RDMA_WRITE, IB_WR_SEND };
	struct link link = link_new(t, IB_QPT_RC, MESSAGE);
	struct region region = region_new(t);
	int round;

	for (round = 0; round < ROUNDS; round++) {
		enum ib_wr_opcode opcode = opcodes[round % ARRAY_SIZE(opcodes)];
		struct ib_sge part = part_of(&region, round);
		struct ib_rdma_wr wr = request(&link, opcode, &part, 1);

		buffer_scramble(t, link.source);
		if (opcode != IB_WR_RDMA_READ)
			must(t, copy_to_user(u64_to_user_ptr(part.addr), link.source->bytes,
					     MESSAGE));
		if (opcode == IB_WR_SEND)
			post_receive(t, link.b, sge_of(t, link.target, 0, MESSAGE), 0);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await_status(t, link.a, IB_WC_SUCCESS);
		if (opcode == IB_WR_SEND)
			await(t, link.b, IB_WC_RECV);
		require_holds(t, &region, part, link.target);
	}
	require_faults(t, &region);
}

static void receive_rounds(struct test *t, struct link link)
{
	struct ib_sge sge = sge_of(t, link.source, 0, MESSAGE);
	struct ib_rdma_wr wr = request(&link, IB_WR_SEND, &sge, 1);
	struct region region = region_new(t);
	int round;

	for (round = 0; round < ROUNDS; round++) {
		buffer_scramble(t, link.source);
		post_receive(t, link.b, part_of(&region, round), round);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		require_eq(t, await(t, link.b, IB_WC_RECV).wr_id, round);
		await(t, link.a, IB_WC_SEND);
		require_holds(t, &region, part_of(&region, round), link.source);
	}
	require_faults(t, &region);
}

static void paged_receives(struct test *t)
{
	receive_rounds(t, link_new(t, IB_QPT_RC, MESSAGE));
}

static void paged_shared_receives(struct test *t)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 2 } };
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct end *sender = end_new(t, wish);

	wish.srq = must_get(t, ib_create_srq(t->pd, &init));
	defer(t, free_srq, wish.srq);
	receive_rounds(t, link_of(t, sender, end_new(t, wish), MESSAGE));
}

/* The card hands each receive back in an error completion, which no consumer may see. */
static void paged_receives_come_back(struct test *t)
{
	u32 returned = order(t, "count injected");

	order(t, "return-receives 1");
	paged_shared_receives(t);
	require(t, order(t, "count injected") - returned >= ROUNDS);
}

#define UNREAD "mlx5_ib does not read a kernel's receive queue"

const struct test_case paging_cases[] = {
	CASE(paged_requests),
	CASE(paged_receives, UNREAD),
	CASE(paged_shared_receives, UNREAD),
	CASE(paged_receives_come_back, UNREAD),
	{}
};
