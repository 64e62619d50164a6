// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* CQs: arming, poll contexts, draining, purging and overrun. */
#include <linux/delay.h>

#include "link.h"

static void send_empty(struct test *t, struct link *link, int flags)
{
	struct ib_rdma_wr wr = request(link, IB_WR_SEND, NULL, 0);

	wr.wr.send_flags |= flags;
	post_receive(t, link->b, (struct ib_sge){}, 0);
	must(t, ib_post_send(link->a->qp, &wr.wr, NULL));
	await(t, link->a, IB_WC_SEND);
}

static void arming(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);

	must(t, ib_req_notify_cq(link.b->cq, IB_CQ_SOLICITED));
	send_empty(t, &link, 0);
	require_notifications(t, link.b, 0);
	send_empty(t, &link, IB_SEND_SOLICITED);
	require_notifications(t, link.b, 1);
	/* An arm is good for one event. */
	send_empty(t, &link, IB_SEND_SOLICITED);
	require_notifications(t, link.b, 1);

	/* A completion that came before the arm is not lost. */
	if (!ib_req_notify_cq(link.b->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS))
		require_notifications(t, link.b, 2);
}

static void moderation(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);

	require_eq(t, rdma_set_cq_moderation(link.b->cq, 2, 4096), -EINVAL);
	must(t, rdma_set_cq_moderation(link.b->cq, 100, 4095));
	must(t, ib_req_notify_cq(link.b->cq, IB_CQ_NEXT_COMP));
	send_empty(t, &link, 0);
	require_notifications(t, link.b, 1);
}

#ifdef HAVE_RESIZE_CQ
/* Unread completions keep their order, wherever the ring stands. */
static void resize(struct test *t)
{
	static const int sizes[] = { 7, 300, 15, 16, 1000, 7 };
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_rdma_wr wr = request(&link, IB_WR_SEND, NULL, 0);
	u32 sent = 0, read = 0, i;

	for (i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		int size = sizes[i % ARRAY_SIZE(sizes)];

		for (; sent < read + 6; sent++) {
			post_receive(t, link.b, (struct ib_sge){}, sent);
			must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
			await(t, link.a, IB_WC_SEND);
		}
		must(t, ib_resize_cq(link.b->cq, size));
		require(t, link.b->cq->cqe >= size);
		do
			require_eq(t, await(t, link.b, IB_WC_RECV).wr_id, read++);
		while (read < sent && random_below(t, 4));
	}

	/* A ring that is too small for what is unread loses nothing. */
	for (; sent < read + 6; sent++) {
		post_receive(t, link.b, (struct ib_sge){}, sent);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await(t, link.a, IB_WC_SEND);
	}
	require(t, ib_resize_cq(link.b->cq, 1));
	while (read < sent)
		require_eq(t, await(t, link.b, IB_WC_RECV).wr_id, read++);
}
#else
static void resize(struct test *t)
{
	skip(t, "this kernel has no ib_resize_cq()");
}
#endif

struct tally {
	struct ib_cqe cqe;
	atomic_t good, flushed;
};

static void count_completion(struct ib_cq *cq, struct ib_wc *wc)
{
	struct tally *tally = container_of(wc->wr_cqe, struct tally, cqe);

	if (wc->status == IB_WC_SUCCESS)
		atomic_inc(&tally->good);
	else if (wc->status == IB_WC_WR_FLUSH_ERR)
		atomic_inc(&tally->flushed);
}

static void free_polled_cq(void *cq)
{
	ib_free_cq(cq);
}

static struct end *polled_end(struct test *t, enum ib_qp_type type, enum ib_poll_context context)
{
	struct ib_qp_init_attr wish = qp_wish(type);

	wish.send_cq = must_get(t, ib_alloc_cq_any(t->device, NULL, 256, context));
	defer(t, free_polled_cq, wish.send_cq);
	return end_new(t, wish);
}

static void drain_in_context(struct test *t, enum ib_qp_type type, enum ib_poll_context context)
{
	struct tally *tally = test_alloc(t, sizeof(*tally));
	struct ib_recv_wr receive = { .wr_cqe = &tally->cqe };
	struct ib_send_wr send = { .wr_cqe = &tally->cqe, .opcode = IB_WR_SEND };
	struct end *end = polled_end(t, type, context);
	unsigned long deadline = jiffies + WAIT;
	int sends = type == IB_QPT_UD ? 0 : 20, i;

	tally->cqe.done = count_completion;
	end_raise(t, end, end, IB_QPS_RTS);
	for (i = 0; i < 30; i++)
		must(t, ib_post_recv(end->qp, &receive, NULL));
	for (i = 0; i < sends; i++)
		must(t, ib_post_send(end->qp, &send, NULL));
	while (atomic_read(&tally->good) < sends) {
		require(t, time_before(jiffies, deadline));
		if (context == IB_POLL_DIRECT)
			ib_process_cq_direct(end->cq, -1);
		fsleep(1000);
	}

	ib_drain_qp(end->qp);
	require_eq(t, atomic_read(&tally->good), sends);
	require_eq(t, atomic_read(&tally->flushed), 30 - sends);
}

static void every_poll_context(struct test *t)
{
	drain_in_context(t, IB_QPT_RC, IB_POLL_SOFTIRQ);
	drain_in_context(t, IB_QPT_RC, IB_POLL_WORKQUEUE);
	drain_in_context(t, IB_QPT_RC, IB_POLL_UNBOUND_WORKQUEUE);
	drain_in_context(t, IB_QPT_RC, IB_POLL_DIRECT);
	drain_in_context(t, IB_QPT_UC, IB_POLL_SOFTIRQ);
}

static void ud_drains(struct test *t)
{
	drain_in_context(t, IB_QPT_UD, IB_POLL_WORKQUEUE);
}

/* The peer has no receives, so the sends wait. Then every one flushes, in order. */
static void flush_covers_unsignalled(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	int i;

	for (send.wr_id = 0; send.wr_id < 10; send.wr_id++) {
		if (send.wr_id == 7)
			end_move(t, link.a, IB_QPS_ERR);
		must(t, ib_post_send(link.a->qp, &send, NULL));
	}
	for (i = 0; i < 10; i++)
		require_eq(t, await_status(t, link.a, IB_WC_WR_FLUSH_ERR).wr_id, i);
	require_idle(t, link.a);
}

/* Two QPs leave completions on one CQ. One QP is reset or destroyed, and its number is reused. */
static void purge_spares_neighbours(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct link keeper, leaver;
	int round, i;

	keeper = link_of(t, end_new(t, qp_wish(IB_QPT_RC)), end_new(t, wish), SZ_4K);
	wish.send_cq = keeper.b->cq;
	leaver = link_of(t, end_new(t, qp_wish(IB_QPT_RC)), end_new(t, wish), SZ_4K);

	for (round = 0; round < 24; round++) {
		int kept = 0;

		for (i = 0; i < 30; i++) {
			bool keeps = random_below(t, 2);

			send_empty(t, keeps ? &keeper : &leaver, 0);
			kept += keeps;
		}
		end_move(t, leaver.a, IB_QPS_RESET);
		if (round % 2) {
			end_move(t, leaver.b, IB_QPS_RESET);
		} else {
			undo_now(t, leaver.b->qp);
			leaver.b = end_new(t, wish);
		}
		end_raise(t, leaver.a, leaver.b, IB_QPS_RTS);
		end_raise(t, leaver.b, leaver.a, IB_QPS_RTS);

		while (kept--)
			await(t, keeper.b, IB_WC_RECV);
		send_empty(t, &leaver, 0);
		await(t, leaver.b, IB_WC_RECV);
	}
	require_idle(t, keeper.b);
}

static void overrun_is_reported(struct test *t)
{
	struct end *owner = test_alloc(t, sizeof(*owner));
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_rdma_wr write;
	struct link link;
	int i;

	wish.send_cq = cq_new(t, owner, 3);
	link = link_of(t, end_new(t, wish), end_new(t, qp_wish(IB_QPT_RC)), SZ_4K);
	write = request(&link, IB_WR_RDMA_WRITE, NULL, 0);
	for (i = 0; i < wish.send_cq->cqe + 2; i++)
		must(t, ib_post_send(link.a->qp, &write.wr, NULL));
	await_event(t, owner, IB_EVENT_CQ_ERR);
	await_event(t, link.a, IB_EVENT_QP_FATAL);
}

static atomic_t late_calls;

static void count_late_call(struct ib_cq *cq, void *context)
{
	atomic_inc(&late_calls);
}

static void end_qp_before_its_event(struct test *t, struct ib_cq *cq)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_rdma_wr wr = { .wr.opcode = IB_WR_SEND, .wr.send_flags = IB_SEND_SIGNALED };
	struct end *end;

	wish.send_cq = cq;
	end = end_new(t, wish);
	end_raise(t, end, end, IB_QPS_RTS);
	must(t, ib_req_notify_cq(cq, IB_CQ_NEXT_COMP));
	order(t, "delay-event 100");
	post_receive(t, end, (struct ib_sge){}, 0);
	must(t, ib_post_send(end->qp, &wr.wr, NULL));
	await(t, end, IB_WC_RECV);
	undo_now(t, end->qp);
}

/* ib_free_cq() has stopped its work by the time that it destroys a CQ, so no handler may come. */
static void no_event_outlives_the_last_qp(struct test *t)
{
	struct end *owner = test_alloc(t, sizeof(*owner)), *end;
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_cq *cq = cq_new(t, owner, 256);
	ib_comp_handler handler = cq->comp_handler;

	end_qp_before_its_event(t, cq);
	atomic_set(&late_calls, 0);
	WRITE_ONCE(cq->comp_handler, count_late_call);
	msleep(200);
	WRITE_ONCE(cq->comp_handler, handler);
	require_eq(t, atomic_read(&late_calls), 0);

	/* A consumer that has had no event is still armed for the next QP. */
	if (atomic_xchg(&owner->notifications, 0))
		must(t, ib_req_notify_cq(cq, IB_CQ_NEXT_COMP));
	wish.send_cq = cq;
	end = end_new(t, wish);
	end_raise(t, end, end, IB_QPS_INIT);
	post_receive(t, end, (struct ib_sge){}, 0);
	end_move(t, end, IB_QPS_ERR);
	require_notifications(t, owner, 1);
}

/* The event is due at about the time that the CQ is freed. */
static void free_races_an_event(struct test *t)
{
	struct tally *tally = test_alloc(t, sizeof(*tally));
	struct ib_recv_wr receive = { .wr_cqe = &tally->cqe };
	u32 round;

	tally->cqe.done = count_completion;
	for (round = 0; round < scaled(100); round++) {
		struct end *end = polled_end(t, IB_QPT_RC, IB_POLL_WORKQUEUE);

		must(t, rdma_set_cq_moderation(end->cq, 100, 4000));
		end_raise(t, end, end, IB_QPS_INIT);
		must(t, ib_post_recv(end->qp, &receive, NULL));
		end_move(t, end, IB_QPS_ERR);
		undo_now(t, end->qp);
		udelay(random_below(t, 2000));
		undo_now(t, end->cq);
	}
	msleep(50);
	require_eq(t, atomic_read(&tally->good), 0);
}

/* More QPs than a driver would keep at hand, some of which give way to others. */
static void crowded_cq(struct test *t)
{
	enum { CROWD = 72 };
	struct end **ends = test_alloc(t, CROWD * sizeof(*ends));
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_SIGNALED }
	};
	int round;

	wish.send_cq = end_new(t, wish)->cq;
	wish.cap = (struct ib_qp_cap){ 1, 1, 1, 1 };
	for (round = 0; round < 3 * CROWD; round++) {
		struct end **end = &ends[round < CROWD ? round : random_below(t, CROWD)];

		if (*end && !random_below(t, 4)) {
			undo_now(t, (*end)->qp);
			*end = NULL;
		}
		if (!*end) {
			*end = end_new(t, wish);
			end_raise(t, *end, *end, IB_QPS_RTS);
		}
		write.wr.wr_id = round;
		must(t, ib_post_send((*end)->qp, &write.wr, NULL));
		require_eq(t, await(t, *end, IB_WC_RDMA_WRITE).wr_id, round);
	}
}

const struct test_case completion_cases[] = {
	CASE(crowded_cq),
	CASE(arming),
	CASE(moderation),
	CASE(resize),
	CASE(every_poll_context),
	CASE(ud_drains, "mlx5_ib dereferences a null address handle"),
	CASE(flush_covers_unsignalled),
	CASE(purge_spares_neighbours),
	CASE(overrun_is_reported),
	CASE(no_event_outlives_the_last_qp, "mlx5_ib is silent only from pre_destroy_cq on"),
	CASE(free_races_an_event, "mlx5_ib may arm a CQ that its pre_destroy_cq has destroyed"),
	{}
};
