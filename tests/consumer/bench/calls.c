// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Single calls. Every request is checked to have done its work. */
#include "meter.h"

#define SAMPLES 127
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
	ROW_MAP,
	/* These are not single-stepped. */
	ROW_CHAINED,
	ROW_POLL_SENDS,
	ROW_POLL_RECVS,
	ROW_MAP_MANY,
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
	[ROW_MAP] = "map_mr_sg, one page",
	[ROW_CHAINED] = "post_send, each further WRITE",
	[ROW_POLL_SENDS] = "poll_cq, each of 16 sends",
	[ROW_POLL_RECVS] = "poll_cq, each of 16 receives",
	[ROW_MAP_MANY] = "map_mr_sg, 32 pages",
};

struct bench {
	struct test *t;
	struct meter meter;
	struct link link;
	struct ib_mr *mr;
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

static void sample_send(struct bench *b, enum row which, struct ib_sge from)
{
	struct link *link = &b->link;
	struct ib_sge to = sge_of(b->t, link->target, 0, LENGTH);
	struct ib_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	struct ib_rdma_wr send = request(link, IB_WR_SEND, &from, 1);

	send.wr.send_flags |= which == ROW_SEND_INLINE ? IB_SEND_INLINE : 0;
	prandom_bytes_state(&b->t->random, link->source->bytes, LENGTH);
	meter_post_recv(&b->meter, link->b->qp, &receive);
	record(b, ROW_POST_RECV);
	post(b, which, &send.wr);
	await(b->t, link->a, IB_WC_SEND);
	collect(b, ROW_POLL_RECV, link->b, 1);
	require_arrived(b->t, link, 0, from.length);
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
		sample_send(b, ROW_SEND, sge_of(b->t, b->link.source, 0, LENGTH));
		sample_send(b, ROW_SEND_INLINE, inline_sge_of(b->link.source, 0, 32));
		sample_receives(b);
		sample_keys(b);
		require_eq(b->t, meter_poll(&b->meter, b->link.a->cq, 1), 0);
		record(b, ROW_POLL_EMPTY);
	} while (!b->is_good);
}

static struct bench *bench_new(struct test *t)
{
	struct bench *b = test_alloc(t, sizeof(*b));

	b->t = t;
	b->wait_us = 500;
	b->link = link_new(t, IB_QPT_RC, SZ_4K);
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
		take_sample(links[i]);
		seq_puts(t->out, "link\n");
		links[i]->wait_us = 50000;
		links[i]->meter.stepping = true;
		take_sample(links[i]);
	}
}
