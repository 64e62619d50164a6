// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Single calls. Every request is checked to have done its work. Two links share their CQs and take
 * turns, so no completion is of the same QP as the last poll's.
 */
#include "meter.h"

#define SAMPLES 63
#define LENGTH 64
#define MANY_PAGES 32

enum row {
	ROW_WRITE,
	ROW_READ,
	ROW_SEND,
	ROW_SEND_INLINE,
	ROW_REG_MR,
	ROW_LOCAL_INV,
	ROW_POST_RECV,
	ROW_POLL_EMPTY,
	ROW_POLL_SEND,
	ROW_POLL_RECV,
	ROW_POLL_BOTH,
	ROW_ARM,
	ROW_MAP,
	ROW_POST_SHARED,
	ROW_POLL_SHARED,
	ROW_SEND_DATAGRAM,
	ROW_POLL_DATAGRAM,
	/* These are not single-stepped. */
	ROW_CHAINED,
	ROW_POLL_SENDS,
	ROW_POLL_RECVS,
	ROW_MAP_MANY,
	ROW_MAP_GAPS,
	ROWS,
};

static const char *const names[ROWS] = {
	[ROW_WRITE] = "post_send WRITE",
	[ROW_READ] = "post_send READ",
	[ROW_SEND] = "post_send SEND",
	[ROW_SEND_INLINE] = "post_send SEND, 32 bytes inline",
	[ROW_REG_MR] = "post_send REG_MR",
	[ROW_LOCAL_INV] = "post_send LOCAL_INV",
	[ROW_POST_RECV] = "post_recv",
	[ROW_POLL_EMPTY] = "poll_cq, empty",
	[ROW_POLL_SEND] = "poll_cq, one send",
	[ROW_POLL_RECV] = "poll_cq, one receive",
	[ROW_POLL_BOTH] = "poll_cq, a send and a receive",
	[ROW_ARM] = "req_notify_cq",
	[ROW_MAP] = "map_mr_sg, one page",
	[ROW_POST_SHARED] = "post_srq_recv",
	[ROW_POLL_SHARED] = "poll_cq, one SRQ receive",
	[ROW_SEND_DATAGRAM] = "post_send UD SEND",
	[ROW_POLL_DATAGRAM] = "poll_cq, one UD receive",
	[ROW_CHAINED] = "post_send, each further WRITE",
	[ROW_POLL_SENDS] = "poll_cq, each of 16 sends",
	[ROW_POLL_RECVS] = "poll_cq, each of 16 receives",
	[ROW_MAP_MANY] = "map_mr_sg, 32 pages",
	[ROW_MAP_GAPS] = "map_mr_sg, 32 pages, SG_GAPS",
};

struct bench {
	struct test *t;
	struct meter meter;
	/* The link whose turn it is, and the other. */
	struct link link, resting;
	struct link shared, datagram;
	struct ib_ah *ah;
	struct ib_mr *mr, *gaps;
	struct scatterlist sgl[MANY_PAGES];
	struct ib_sge sges[BATCH];
	struct ib_rdma_wr chain[BATCH];
	u32 wait_us;
	/* False once a poll has come too early, and the sample is taken again. */
	bool is_good;
	int sample;
	u32 ticks[ROWS][SAMPLES];
};

static void record(struct bench *b, enum row which)
{
	b->ticks[which][b->sample] = meter_take(&b->meter);
	if (b->meter.stepping && which < ROW_CHAINED)
		steps_print(b->t, names[which]);
}

static void post(struct bench *b, enum row which, const struct ib_send_wr *wr)
{
	meter_post_send(&b->meter, b->link.a->qp, wr);
	record(b, which);
}

static void collect(struct bench *b, enum row which, struct end *end, int count)
{
	b->is_good &= meter_collect(&b->meter, end->cq, count, count, &b->wait_us);
	record(b, which);
	b->ticks[which][b->sample] /= count;
}

static void prepare_chain(struct bench *b, enum ib_wr_opcode opcode)
{
	int i;

	swap(b->link, b->resting);
	prandom_bytes_state(&b->t->random, b->link.source->bytes, BATCH * LENGTH);
	for (i = 0; i < BATCH; i++) {
		b->sges[i] = sge_of(b->t, b->link.source, i * LENGTH, LENGTH);
		b->chain[i] = request(&b->link, opcode, &b->sges[i], 1);
		b->chain[i].remote_addr += i * LENGTH;
		b->chain[i].wr.next = i + 1 < BATCH ? &b->chain[i + 1].wr : NULL;
	}
}

static void sample_rdma(struct bench *b)
{
	struct ib_send_wr *last = &b->chain[BATCH - 1].wr;
	u32 *further = &b->ticks[ROW_CHAINED][b->sample];

	prepare_chain(b, IB_WR_RDMA_READ);
	post(b, ROW_READ, last);
	await(b->t, b->link.a, IB_WC_RDMA_READ);
	require_arrived(b->t, &b->link, (BATCH - 1) * LENGTH, LENGTH);

	prepare_chain(b, IB_WR_RDMA_WRITE);
	post(b, ROW_WRITE, last);
	collect(b, ROW_POLL_SEND, b->link.a, 1);
	require_arrived(b->t, &b->link, (BATCH - 1) * LENGTH, LENGTH);

	prepare_chain(b, IB_WR_RDMA_WRITE);
	post(b, ROW_CHAINED, &b->chain->wr);
	*further = (*further - min(*further, b->ticks[ROW_WRITE][b->sample])) / (BATCH - 1);
	collect(b, ROW_POLL_SENDS, b->link.a, BATCH);
	require_arrived(b->t, &b->link, 0, BATCH * LENGTH);
}

static void post_metered_receive(struct bench *b, enum row which, const struct link *link)
{
	struct ib_sge to = sge_of(b->t, link->target, 0, GRH_BYTES + LENGTH);
	struct ib_recv_wr receive = { .sg_list = &to, .num_sge = 1 };

	prandom_bytes_state(&b->t->random, link->source->bytes, LENGTH);
	meter_post_recv(&b->meter, link->b->qp, &receive);
	record(b, which);
}

static void sample_send(struct bench *b, enum row which)
{
	struct link *link = &b->link;
	struct ib_rdma_wr send;
	struct ib_sge from;

	swap(b->link, b->resting);
	from = sge_of(b->t, link->source, 0, LENGTH);
	send = request(link, IB_WR_SEND, &from, 1);
	if (which == ROW_SEND_INLINE) {
		from = inline_sge_of(link->source, 0, 32);
		send.wr.send_flags |= IB_SEND_INLINE;
	}
	post_metered_receive(b, ROW_POST_RECV, link);
	post(b, which, &send.wr);
	await(b->t, link->a, IB_WC_SEND);
	collect(b, ROW_POLL_RECV, link->b, 1);
	require_arrived(b->t, link, 0, from.length);
}

/* As a host finds its command's completion and the response. */
static void sample_exchange(struct bench *b)
{
	struct link *link = &b->link;
	struct ib_rdma_wr write, send;

	swap(b->link, b->resting);
	write = request(link, IB_WR_RDMA_WRITE, NULL, 0);
	send = request(link, IB_WR_SEND, NULL, 0);
	post_receive(b->t, link->a, (struct ib_sge){}, 0);
	must(b->t, ib_post_send(link->a->qp, &write.wr, NULL));
	must(b->t, ib_post_send(link->b->qp, &send.wr, NULL));
	await(b->t, link->b, IB_WC_SEND);
	b->is_good &= meter_collect(&b->meter, link->a->cq, 2, BATCH, &b->wait_us);
	record(b, ROW_POLL_BOTH);
	meter_arm(&b->meter, link->a->cq);
	record(b, ROW_ARM);
}

static void sample_shared(struct bench *b)
{
	struct link *link = &b->shared;
	struct ib_sge from = sge_of(b->t, link->source, 0, LENGTH);
	struct ib_rdma_wr send = request(link, IB_WR_SEND, &from, 1);

	post_metered_receive(b, ROW_POST_SHARED, link);
	must(b->t, ib_post_send(link->a->qp, &send.wr, NULL));
	await(b->t, link->a, IB_WC_SEND);
	collect(b, ROW_POLL_SHARED, link->b, 1);
	require_arrived(b->t, link, 0, LENGTH);
}

static void sample_datagram(struct bench *b)
{
	struct link *link = &b->datagram;
	struct ib_sge from = sge_of(b->t, link->source, 0, LENGTH);
	struct ib_ud_wr send = datagram(link, b->ah, &from);

	prandom_bytes_state(&b->t->random, link->source->bytes, LENGTH);
	post_receive(b->t, link->b, sge_of(b->t, link->target, 0, GRH_BYTES + LENGTH), 0);
	meter_post_send(&b->meter, link->a->qp, &send.wr);
	record(b, ROW_SEND_DATAGRAM);
	await(b->t, link->a, IB_WC_SEND);
	collect(b, ROW_POLL_DATAGRAM, link->b, 1);
	must(b->t, memcmp(link->target->bytes + GRH_BYTES, link->source->bytes, LENGTH));
}

static void sample_receives(struct bench *b)
{
	int i;

	prepare_chain(b, IB_WR_SEND);
	for (i = 0; i < BATCH; i++)
		post_receive(b->t, b->link.b, sge_of(b->t, b->link.target, i * LENGTH, LENGTH), i);
	must(b->t, ib_post_send(b->link.a->qp, &b->chain->wr, NULL));
	for (i = 0; i < BATCH; i++)
		await(b->t, b->link.a, IB_WC_SEND);
	collect(b, ROW_POLL_RECVS, b->link.b, BATCH);
	require_arrived(b->t, &b->link, 0, BATCH * LENGTH);
}

/* Registering a key that is not free fails, so each round proves the last invalidation. */
static void sample_keys(struct bench *b)
{
	struct ib_send_wr invalidate = invalidation(b->mr->rkey);
	struct ib_reg_wr reg = registration(b->mr, ALL_ACCESS);
	int i;

	sg_init_table(b->sgl, MANY_PAGES);
	for (i = 0; i < MANY_PAGES; i++) {
		sg_dma_address(&b->sgl[i]) = b->link.source->dma;
		sg_dma_len(&b->sgl[i]) = SZ_4K;
	}
	require_eq(b->t, meter_map(&b->meter, b->mr, b->sgl, MANY_PAGES), MANY_PAGES);
	record(b, ROW_MAP_MANY);
	require_eq(b->t, meter_map(&b->meter, b->gaps, b->sgl, MANY_PAGES), MANY_PAGES);
	record(b, ROW_MAP_GAPS);
	require_eq(b->t, meter_map(&b->meter, b->mr, b->sgl, 1), 1);
	/* The row for one page is of a key whose last list had one too. */
	meter_take(&b->meter);
	require_eq(b->t, meter_map(&b->meter, b->mr, b->sgl, 1), 1);
	record(b, ROW_MAP);
	post(b, ROW_REG_MR, &reg.wr);
	await(b->t, b->link.a, IB_WC_REG_MR);
	post(b, ROW_LOCAL_INV, &invalidate);
	await(b->t, b->link.a, IB_WC_LOCAL_INV);
}

static void take_sample(struct bench *b)
{
	do {
		b->is_good = true;
		sample_rdma(b);
		sample_send(b, ROW_SEND);
		sample_send(b, ROW_SEND_INLINE);
		sample_exchange(b);
		sample_shared(b);
		sample_datagram(b);
		sample_receives(b);
		sample_keys(b);
		require_eq(b->t, meter_poll(&b->meter, b->link.a->cq, 1), 0);
		record(b, ROW_POLL_EMPTY);
	} while (!b->is_good);
}

static struct bench *bench_new(struct test *t)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 63, .max_sge = 1 } };
	struct ib_qp_init_attr a = qp_wish(IB_QPT_RC), other = a;
	struct bench *b = test_alloc(t, sizeof(*b));

	b->t = t;
	b->wait_us = 500;
	b->link = link_new(t, IB_QPT_RC, SZ_4K);
	a.send_cq = b->link.a->cq;
	other.send_cq = b->link.b->cq;
	b->resting = link_of(t, end_new(t, a), end_new(t, other), SZ_4K);
	other.srq = must_get(t, ib_create_srq(t->pd, &init));
	defer(t, free_srq, other.srq);
	b->shared = link_of(t, end_new(t, a), end_new(t, other), SZ_4K);
	b->datagram = link_new(t, IB_QPT_UD, SZ_4K);
	b->ah = ah_new(t, own_address(t, GID_V2_IPV4));
	b->gaps = mr_new(t, IB_MR_TYPE_SG_GAPS, MANY_PAGES);
	b->mr = mr_new(t, IB_MR_TYPE_MEM_REG, MANY_PAGES);
	meter_start(&b->meter, t);
	return b;
}

void bench_calls(struct test *t)
{
	struct bench *b = bench_new(t);
	enum row which;

	for (b->sample = 0; b->sample < SAMPLES; b->sample++)
		take_sample(b);
	for (which = 0; which < ROWS; which++)
		report(t, "call", names[which], median(b->ticks[which], SAMPLES));
}

/* Twice, so that the reader can tell what two links both write. */
void bench_steps(struct test *t)
{
	struct bench *links[] = { bench_new(t), bench_new(t) };
	int i;

	steps_listen(t);
	for (i = 0; i < ARRAY_SIZE(links); i++) {
		/* An odd count of turns, so it takes two samples for each QP to be polled. */
		take_sample(links[i]);
		take_sample(links[i]);
		seq_puts(t->out, "link\n");
		links[i]->wait_us = 50000;
		links[i]->meter.stepping = true;
		take_sample(links[i]);
	}
}
