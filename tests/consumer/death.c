// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The card dies under traffic, on a CQ of each polling context. Each case costs the device. */
#include <linux/delay.h>
#include <linux/mlx5/device.h>

#include "link.h"

#define DEPTH 32
#define RECEIVES 8
#define SIGNAL_EVERY 4
#define BYTES 64

struct work {
	struct ib_cqe cqe;
	struct stream *stream;
	u32 number;
};

/* A QP that writes to itself. Its requests are numbered from 1. */
struct stream {
	struct end *end;
	struct link link;
	struct work sends[DEPTH], receives[RECEIVES];
	u32 posted, completed, flushed, received, mistakes;
	bool is_refused;
};

struct scene {
	struct ib_event_handler handler;
	struct completion fatal;
	struct stream streams[4];
};

/* A success covers the unsignalled requests before it. Each flush is for the very next one. */
static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	const struct work *work = container_of(wc->wr_cqe, struct work, cqe);
	struct stream *s = work->stream;
	bool is_flush = wc->status == IB_WC_WR_FLUSH_ERR;

	s->mistakes += wc->qp != s->end->qp ||
		       work->number != s->completed + (is_flush ? 1 : SIGNAL_EVERY) ||
		       (!is_flush && (wc->status != IB_WC_SUCCESS || s->flushed));
	s->flushed += is_flush;
	/* Pairs with post_more(). */
	smp_store_release(&s->completed, work->number);
}

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	const struct work *work = container_of(wc->wr_cqe, struct work, cqe);
	struct stream *s = work->stream;

	s->mistakes += wc->status != IB_WC_WR_FLUSH_ERR || work->number != s->received++;
}

static void free_polled_cq(void *cq)
{
	ib_free_cq(cq);
}

static void stream_start(struct test *t, struct stream *s, enum ib_poll_context context,
			 const struct link *buffers)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_sge sge = sge_of(t, buffers->source, 0, BYTES);
	int i;

	wish.send_cq = must_get(t, ib_alloc_cq(t->device, NULL, 256, 0, context));
	defer(t, free_polled_cq, wish.send_cq);
	s->end = end_new(t, wish);
	s->link = *buffers;
	end_raise(t, s->end, s->end, IB_QPS_RTS);
	for (i = 0; i < RECEIVES; i++) {
		s->receives[i] = (struct work){ { receive_done }, s, i };
		post_receive(t, s->end, sge, (uintptr_t)&s->receives[i].cqe);
	}
}

static void post_more(struct test *t, struct stream *s)
{
	struct ib_sge sge = sge_of(t, s->link.source, 0, BYTES);
	struct ib_rdma_wr wr = request(&s->link, IB_WR_RDMA_WRITE, &sge, 1);
	struct work *work = &s->sends[s->posted % DEPTH];
	int err;

	if (s->end->cq->poll_ctx == IB_POLL_DIRECT)
		ib_process_cq_direct(s->end->cq, 16);
	/* Pairs with send_done(). */
	if (s->is_refused || s->posted - smp_load_acquire(&s->completed) == DEPTH)
		return;
	*work = (struct work){ { send_done }, s, s->posted + 1 };
	wr.wr.wr_cqe = &work->cqe;
	wr.wr.send_flags = work->number % SIGNAL_EVERY ? 0 : IB_SEND_SIGNALED;
	err = ib_post_send(s->end->qp, &wr.wr, NULL);
	s->posted += !err;
	s->is_refused = err;
	require(t, !err || err == -EIO);
}

/* Returns whether every stream has been refused. */
static bool run_streams(struct test *t, struct scene *scene, u32 ms)
{
	unsigned long end = jiffies + msecs_to_jiffies(ms);
	int i, refused;

	do {
		for (i = 0, refused = 0; i < ARRAY_SIZE(scene->streams); i++) {
			post_more(t, &scene->streams[i]);
			refused += scene->streams[i].is_refused;
		}
		fsleep(200);
	} while (refused < i && time_before(jiffies, end));
	return refused == i;
}

static void note_death(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_DEVICE_FATAL)
		complete(&container_of(handler, struct scene, handler)->fatal);
}

static void stop_listening(void *handler)
{
	ib_unregister_event_handler(handler);
}

static struct end *on_shared_queue(struct test *t)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1 } };
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct end *end;

	wish.srq = must_get(t, ib_create_srq(t->pd, &init));
	defer(t, free_srq, wish.srq);
	end = end_new(t, wish);
	end_raise(t, end, end, IB_QPS_RTS);
	return end;
}

static void require_flushed(struct test *t, struct stream *s)
{
	struct ib_recv_wr receive = { .sg_list = &(struct ib_sge){ 0, 1 }, .num_sge = 1 };

	require_eq(t, ib_post_recv(s->end->qp, &receive, NULL), -EIO);
	ib_drain_qp(s->end->qp);
	require_eq(t, s->mistakes, 0);
	require_eq(t, s->completed, s->posted);
	require_eq(t, s->received, RECEIVES);
	require(t, s->posted > s->flushed);
}

static void suffer(struct test *t, const char *how)
{
	static const enum ib_poll_context contexts[] = {
		IB_POLL_DIRECT, IB_POLL_SOFTIRQ, IB_POLL_WORKQUEUE, IB_POLL_UNBOUND_WORKQUEUE,
	};
	struct scene *scene = test_alloc(t, sizeof(*scene));
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct end *shared = on_shared_queue(t);
	unsigned long start;
	int i;

	init_completion(&scene->fatal);
	INIT_IB_EVENT_HANDLER(&scene->handler, t->device, note_death);
	ib_register_event_handler(&scene->handler);
	defer(t, stop_listening, &scene->handler);
	for (i = 0; i < ARRAY_SIZE(contexts); i++)
		stream_start(t, &scene->streams[i], contexts[i], &link);
	while (scene->streams[3].completed < 2 * DEPTH)
		require(t, !run_streams(t, scene, 100 + random_below(t, 100)));

	order(t, "%s", how);
	require(t, run_streams(t, scene, 30000));
	require(t, wait_for_completion_timeout(&scene->fatal, WAIT));

	/* What has been flushed is the consumer's again. */
	start = jiffies;
	memset(link.target->bytes, 0, BYTES);
	for (i = 0; i < ARRAY_SIZE(contexts); i++)
		require_flushed(t, &scene->streams[i]);
	require(t, time_before(jiffies, start + 10 * HZ));
	if (!is_on_stock(t))
		await_event(t, shared, IB_EVENT_QP_LAST_WQE_REACHED);
	msleep(50);
	require(t, !memchr_inv(link.target->bytes, 0, BYTES));
	if (!strcmp(how, "vanish"))
		order(t, "die");
}

static void death_in_silence(struct test *t)
{
	suffer(t, "die");
}

static void death_with_late_completions(struct test *t)
{
	suffer(t, "linger");
}

static void death_by_vanishing(struct test *t)
{
	suffer(t, "vanish");
}

/* When firmware will not stop a QP by any command, nothing but the card's end protects memory. */
static void death_as_last_resort(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_4K);
	struct ib_rdma_wr send = request(&link, IB_WR_SEND, &sge, 1);

	memset(link.target->bytes, 0, SZ_4K);
	post_receive(t, link.b, sge_of(t, link.target, 0, SZ_4K), 0);
	order(t, "refuse %u", MLX5_CMD_OP_2RST_QP);
	order(t, "refuse %u", MLX5_CMD_OP_2ERR_QP);
	order(t, "refuse %u", MLX5_CMD_OP_DESTROY_QP);
	undo_now(t, link.b->qp);
	if (!ib_post_send(link.a->qp, &send.wr, NULL))
		msleep(500);
	/* mlx5_ib leaves the card running, so there is no recovery to wait for without this. */
	order(t, is_on_stock(t) ? "die" : "behave");
	require(t, !memchr_inv(link.target->bytes, 0, SZ_4K));
}

struct dawdler {
	struct ib_cqe cqe;
	atomic_t flushed;
};

static void dawdle(struct ib_cq *cq, struct ib_wc *wc)
{
	fsleep(10 * USEC_PER_MSEC);
	atomic_inc(&container_of(wc->wr_cqe, struct dawdler, cqe)->flushed);
}

/* Even a slow consumer has polled its flushed work when it hears that the device is leaving. */
static void death_before_removal(struct test *t)
{
	struct dawdler *dawdler = test_alloc(t, sizeof(*dawdler));
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct end *end;
	int i;

	dawdler->cqe.done = dawdle;
	wish.cap.max_recv_wr = DEPTH;
	wish.send_cq = must_get(t, ib_alloc_cq(t->device, NULL, 256, 0, IB_POLL_WORKQUEUE));
	defer(t, free_polled_cq, wish.send_cq);
	end = end_new(t, wish);
	end_raise(t, end, end, IB_QPS_RTS);
	for (i = 0; i < DEPTH; i++)
		post_receive(t, end, sge_of(t, link.target, 0, BYTES), (uintptr_t)&dawdler->cqe);
	order(t, "die");
	await_removal(t);
	require_eq(t, atomic_read(&dawdler->flushed), DEPTH);
}

const struct test_case death_cases[] = {
	CASE(death_in_silence),
	CASE(death_with_late_completions),
	CASE(death_by_vanishing),
	CASE(death_as_last_resort),
	CASE(death_before_removal),
	{}
};
