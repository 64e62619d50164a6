// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The cost of each call, in ticks of the cycle counter, with interrupts off. Under QEMU's
 * -icount a tick is an instruction. Every request is checked to have done its work.
 */
#include <linux/sort.h>
#include <linux/timex.h>

#include "link.h"

#define SAMPLES 512
#define CHAIN 16
#define LENGTH 64

enum row {
	ROW_NOTHING,
	ROW_WRITE,
	ROW_READ,
	ROW_SEND,
	ROW_SEND_INLINE,
	ROW_WRITE_CHAIN,
	ROW_REG_MR,
	ROW_LOCAL_INV,
	ROW_POST_RECV,
	ROW_POLL_EMPTY,
	ROW_POLL_SEND,
	ROW_POLL_RECV,
	ROWS,
};

static const char *const names[ROWS] = {
	[ROW_WRITE] = "post_send WRITE",
	[ROW_READ] = "post_send READ",
	[ROW_SEND] = "post_send SEND",
	[ROW_SEND_INLINE] = "post_send SEND, 32 bytes inline",
	[ROW_WRITE_CHAIN] = "post_send 16 chained WRITEs",
	[ROW_REG_MR] = "post_send REG_MR, one page",
	[ROW_LOCAL_INV] = "post_send LOCAL_INV",
	[ROW_POST_RECV] = "post_recv",
	[ROW_POLL_EMPTY] = "poll_cq, empty",
	[ROW_POLL_SEND] = "poll_cq, one send completion",
	[ROW_POLL_RECV] = "poll_cq, one receive completion",
};

struct bench {
	struct test *t;
	struct link link;
	struct ib_mr *mr;
	int sample;
	u32 ticks[ROWS][SAMPLES];
};

#define timed(b, which, call) ({ \
	unsigned long flags; \
	cycles_t start; \
	int result; \
	local_irq_save(flags); \
	start = get_cycles(); \
	result = (call); \
	record(b, which, get_cycles() - start); \
	local_irq_restore(flags); \
	result; \
})

static noinline void record(struct bench *b, enum row which, u32 ticks)
{
	b->ticks[which][b->sample] = ticks;
}

static noinline void post(struct bench *b, enum row which, const struct ib_send_wr *wr)
{
	struct ib_qp *qp = b->link.a->qp;

	must(b->t, timed(b, which, ib_post_send(qp, wr, NULL)));
}

static noinline int poll_once(struct bench *b, enum row which, struct ib_cq *cq, struct ib_wc *wc)
{
	return timed(b, which, ib_poll_cq(cq, 1, wc));
}

/* The poll that finds the completion is the last to be recorded. */
static void poll_until(struct bench *b, enum row which, struct end *end, enum ib_wc_opcode opcode)
{
	unsigned long deadline = jiffies + WAIT;
	struct ib_wc wc;

	while (!poll_once(b, which, end->cq, &wc))
		require(b->t, time_before(jiffies, deadline));
	require_eq(b->t, wc.status, IB_WC_SUCCESS);
	require_eq(b->t, wc.opcode, opcode);
}

static void change_source(struct bench *b)
{
	prandom_bytes_state(&b->t->random, b->link.source->bytes, CHAIN * LENGTH);
}

static void sample_rdma(struct bench *b)
{
	struct ib_sge sges[CHAIN];
	struct link *link = &b->link;
	struct ib_rdma_wr *chain = test_alloc(b->t, CHAIN * sizeof(*chain)),
			  *last = chain + CHAIN - 1;
	int i;

	for (i = 0; i < CHAIN; i++) {
		sges[i] = sge_of(b->t, link->source, i * LENGTH, LENGTH);
		chain[i] = request(link, IB_WR_RDMA_WRITE, &sges[i], 1);
		chain[i].remote_addr += i * LENGTH;
		if (&chain[i] != last) {
			chain[i].wr.next = &chain[i + 1].wr;
			chain[i].wr.send_flags = 0;
		}
	}
	change_source(b);
	post(b, ROW_WRITE_CHAIN, &chain->wr);
	await(b->t, link->a, IB_WC_RDMA_WRITE);
	require_arrived(b->t, link, 0, CHAIN * LENGTH);

	change_source(b);
	post(b, ROW_WRITE, &last->wr);
	poll_until(b, ROW_POLL_SEND, link->a, IB_WC_RDMA_WRITE);
	require_arrived(b->t, link, (CHAIN - 1) * LENGTH, LENGTH);

	change_source(b);
	last->wr.opcode = IB_WR_RDMA_READ;
	post(b, ROW_READ, &last->wr);
	await(b->t, link->a, IB_WC_RDMA_READ);
	require_arrived(b->t, link, (CHAIN - 1) * LENGTH, LENGTH);
	undo_now(b->t, chain);
}

static void sample_send(struct bench *b, enum row which, struct ib_sge from)
{
	struct link *link = &b->link;
	struct ib_sge to = sge_of(b->t, link->target, 0, LENGTH);
	struct ib_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	struct ib_rdma_wr send = request(link, IB_WR_SEND, &from, 1);
	struct ib_qp *qp = link->b->qp;

	send.wr.send_flags |= which == ROW_SEND_INLINE ? IB_SEND_INLINE : 0;
	change_source(b);
	must(b->t, timed(b, ROW_POST_RECV, ib_post_recv(qp, &receive, NULL)));
	post(b, which, &send.wr);
	await(b->t, link->a, IB_WC_SEND);
	poll_until(b, ROW_POLL_RECV, link->b, IB_WC_RECV);
	require_arrived(b->t, link, 0, from.length);
}

/* Registering a key that is not free fails, so each round proves the last invalidation. */
static void sample_keys(struct bench *b)
{
	struct ib_reg_wr reg = registration(b->mr, ALL_ACCESS);
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = b->mr->rkey,
	};

	post(b, ROW_REG_MR, &reg.wr);
	await(b->t, b->link.a, IB_WC_REG_MR);
	post(b, ROW_LOCAL_INV, &invalidate);
	await(b->t, b->link.a, IB_WC_LOCAL_INV);
}

static int compare_ticks(const void *left, const void *right)
{
	return *(const u32 *)left - *(const u32 *)right;
}

static u32 median(struct bench *b, enum row which)
{
	sort(b->ticks[which], SAMPLES, sizeof(u32), compare_ticks, NULL);
	return b->ticks[which][SAMPLES / 2];
}

static void bench(struct test *t)
{
	struct bench *b = test_alloc(t, sizeof(*b));
	struct ib_wc wc;
	enum row which;

	b->t = t;
	b->link = link_new(t, IB_QPT_RC, SZ_4K);
	b->mr = mr_new(t, IB_MR_TYPE_MEM_REG, 1);
	mr_map(t, b->mr, b->link.source, 0, SZ_4K);

	for (b->sample = 0; b->sample < SAMPLES; b->sample++) {
		timed(b, ROW_NOTHING, 0);
		sample_rdma(b);
		sample_send(b, ROW_SEND, sge_of(t, b->link.source, 0, LENGTH));
		sample_send(b, ROW_SEND_INLINE, inline_sge_of(b->link.source, 0, 32));
		sample_keys(b);
		require_eq(t, poll_once(b, ROW_POLL_EMPTY, b->link.a->cq, &wc), 0);
	}
	for (which = ROW_WRITE; which < ROWS; which++)
		seq_printf(t->out, "%s\t%u\n", names[which],
			   median(b, which) - median(b, ROW_NOTHING));
}

const struct test_case bench_cases[] = {
	CASE(bench),
	{}
};
