// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults that the device lives through. */
#include <linux/delay.h>
#include <linux/mlx5/device.h>

#include "link.h"

static void require_untouched(struct test *t, const struct buffer *buffer)
{
	require(t, !memchr_inv(buffer->bytes, 0, buffer->size));
}

/* The consumer hears of no refusal, and frees its buffer. */
static void refused_qp_takes_no_more(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_4K);
	struct ib_rdma_wr send = request(&link, IB_WR_SEND, &sge, 1);

	memset(link.target->bytes, 0, SZ_4K);
	post_receive(t, link.b, sge_of(t, link.target, 0, SZ_4K), 0);
	order(t, "refuse %u", MLX5_CMD_OP_2RST_QP);
	order(t, "refuse %u", MLX5_CMD_OP_DESTROY_QP);
	undo_now(t, link.b->qp);
	order(t, "behave");

	/* The model reports a new ring that lies where a live one does. */
	link_new(t, IB_QPT_RC, SZ_4K);
	must(t, ib_post_send(link.a->qp, &send.wr, NULL));
	await_status(t, link.a, IB_WC_RETRY_EXC_ERR);
	require_untouched(t, link.target);
	require_idle(t, link.b);
}

static void refused_key_is_revoked(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_mr *mr = expose(t, link.b, link.target, ALL_ACCESS);
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_4K);
	struct ib_rdma_wr write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);

	write.rkey = mr->rkey;
	memset(link.target->bytes, 0, SZ_4K);
	order(t, "refuse %u", MLX5_CMD_OP_DESTROY_MKEY);
	undo_now(t, mr);
	order(t, "behave");
	must(t, ib_post_send(link.a->qp, &write.wr, NULL));
	await_status(t, link.a, IB_WC_REM_ACCESS_ERR);
	require_untouched(t, link.target);
}

static void bad_network(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_16K);
	u32 injected = order(t, "count injected");
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_16K);
	struct ib_rdma_wr send = request(&link, IB_WR_SEND, &sge, 1);
	int round;

	order(t, "lose-packets 60");
	order(t, "not-ready 20");
	order(t, "start-late 3000");
	for (round = 0; round < 40; round++) {
		buffer_scramble(t, link.source);
		post_receive(t, link.b, sge_of(t, link.target, 0, SZ_16K), round);
		must(t, ib_post_send(link.a->qp, &send.wr, NULL));
		await(t, link.a, IB_WC_SEND);
		require_eq(t, await(t, link.b, IB_WC_RECV).wr_id, round);
		require_arrived(t, &link, 0, SZ_16K);
	}
	require(t, order(t, "count injected") > injected + 10);
}

/* Events come on both sides of each reply, and in bursts that are longer than an EQ's slack. */
static void events_race_destroy(struct test *t)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct end *witness = end_new(t, wish);
	u32 round;

	wish.send_cq = witness->cq;
	order(t, "chatter 1");
	for (round = 0; round < scaled(100); round++) {
		struct end *end;

		wish.srq = must_get(t, ib_create_srq(t->pd, &init));
		defer(t, free_srq, wish.srq);
		end = end_new(t, wish);
		order(t, "burst %u", round % 10 ? 1 : 100);
		undo_now(t, end->qp);
		end->events = 0;
		undo_now(t, wish.srq);
		await_event(t, witness, IB_EVENT_COMM_EST);
		require_eq(t, end->events, 0);
	}
}

/* A key's tag has eight bits, and each turn has other rights. */
static void key_outlives_its_tags(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, 1);
	struct ib_sge sge = sge_of(t, link.source, 0, 8);
	struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
	int round;

	mr_map(t, mr, link.target, 0, SZ_4K);
	for (round = 0; round <= 300; round++) {
		struct ib_send_wr invalidate = invalidation(mr->rkey);
		struct ib_reg_wr reg;

		ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
		reg = registration(mr, round % 2 ? ALL_ACCESS : IB_ACCESS_REMOTE_READ);
		invalidate.send_flags = 0;
		invalidate.next = &reg.wr;
		must(t, ib_post_send(link.b->qp, &invalidate, NULL));
		await(t, link.b, IB_WC_REG_MR);
		wr.rkey = mr->rkey;
		wr.wr.opcode = round % 2 || round == 300 ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ;
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await_status(t, link.a, round < 300 ? IB_WC_SUCCESS : IB_WC_REM_ACCESS_ERR);
	}
}

const struct test_case trouble_cases[] = {
	CASE(bad_network),
	CASE(events_race_destroy),
	CASE(key_outlives_its_tags),
	{}
};

/* These leave objects set aside. */
const struct test_case refusing_cases[] = {
	CASE(refused_qp_takes_no_more),
	CASE(refused_key_is_revoked),
	{}
};
