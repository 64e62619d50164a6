// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A tour of every kernel verb, with each of its commands or allocations failing in turn. The next
 * tour gets one step further, so it also shows that the verb works after its failure.
 */
#include <linux/kthread.h>
#include <linux/mman.h>

#include "link.h"

static void visit_paging(struct test *t)
{
	unsigned long start;
	struct ib_mr *mr;

	kthread_use_mm(t->mm);
	start = vm_mmap(NULL, 0, SZ_64K, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, 0);
	mr = ib_reg_user_mr(t->pd, start, SZ_64K, start, IB_ACCESS_ON_DEMAND | ALL_ACCESS);
	vm_munmap(start, SZ_64K);
	defer(t, free_mr, must_get(t, mr));
}

static void visit_shared_queue(struct test *t, struct ib_cq *cq)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1, .srq_limit = 2 } };
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_UD);
	struct ib_qp_attr rate = { .rate_limit = 1000 };
	struct end *end;

	wish.srq = must_get(t, ib_create_srq(t->pd, &init));
	defer(t, free_srq, wish.srq);
	must(t, ib_modify_srq(wish.srq, &init.attr, IB_SRQ_LIMIT));
	must(t, ib_query_srq(wish.srq, &init.attr));
	wish.send_cq = cq;
	end = end_new(t, wish);
	end_raise(t, end, end, IB_QPS_RTS);
	if (!is_on_stock(t))
		must(t, ib_modify_qp(end->qp, &rate, IB_QP_RATE_LIMIT));
	ah_new(t, own_address(t, GID_V2_IPV4));
}

/* Its commands are all that a time-out has to be tried on. */
static void short_tour(struct test *t)
{
	struct end *end = end_new(t, qp_wish(IB_QPT_RC));

	end_raise(t, end, end, IB_QPS_INIT);
	mr_new(t, IB_MR_TYPE_MEM_REG, 16);
	undo_now(t, NULL);
}

static void tour(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_4K);
	struct ib_rdma_wr write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
	struct ib_qp_init_attr init;
	struct ib_port_attr port;
	struct ib_qp_attr attr;

	must(t, ib_query_port(t->device, PORT, &port));
	must(t, ib_query_qp(link.a->qp, &attr, ~0, &init));
	must(t, rdma_set_cq_moderation(link.a->cq, 2, 10));
#ifdef HAVE_RESIZE_CQ
	must(t, ib_resize_cq(link.a->cq, 2000));
#endif
	must(t, ib_post_send(link.a->qp, &write.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
	require_arrived(t, &link, 0, SZ_4K);
	end_move(t, link.a, IB_QPS_ERR);

	mr_new(t, IB_MR_TYPE_SG_GAPS, 64);
	defer(t, free_mr, must_get(t, ib_alloc_mr_integrity(t->pd, 2, 2)));
	visit_shared_queue(t, link.b->cq);
	visit_paging(t);
	undo_now(t, NULL);
}

static void sweep(struct test *t, void (*visit)(struct test *t), const char *how)
{
	u32 nth, allocation = 0;

	for (nth = 1;; nth++) {
		u32 injected = order(t, "count injected");
		bool has_passed;

		order(t, "%s %u 1", how, nth);
		has_passed = test_try(t, visit, &allocation);
		order(t, "behave");
		if (order(t, "count injected") == injected) {
			require(t, has_passed && nth > 8);
			break;
		}
	}
	seq_printf(t->out, "%u steps\n", nth - 1);
}

static void sweep_commands(struct test *t)
{
	sweep(t, tour, "fail-commands");
}

static void sweep_timeouts(struct test *t)
{
	sweep(t, short_tour, "hold-commands");
}

static void sweep_allocations(struct test *t)
{
	u32 nth, left = 0;

	if (!IS_ENABLED(CONFIG_FAILSLAB))
		skip(t, "the kernel cannot fail an allocation");
	for (nth = 1; !left; nth++) {
		bool has_passed;

		left = nth;
		has_passed = test_try(t, tour, &left);
		require(t, !left || (has_passed && nth > 8));
	}
	seq_printf(t->out, "%u steps\n", nth - 2);
}

const struct test_case sweep_cases[] = {
	CASE(sweep_commands),
	CASE(sweep_timeouts),
	CASE(sweep_allocations),
	{}
};
