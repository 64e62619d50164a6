// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>
#include <linux/sort.h>

#include "meter.h"

noinline void meter_begin(struct meter *meter)
{
	if (meter->stepping)
		steps_begin();
}

noinline void meter_end(struct meter *meter, u32 ticks)
{
	if (meter->stepping)
		steps_end();
	meter->ticks += ticks - min(ticks, meter->overhead);
}

u32 meter_take(struct meter *meter)
{
	u32 ticks = meter->ticks;

	meter->ticks = 0;
	return ticks;
}

void meter_start(struct meter *meter, struct test *t)
{
	u32 samples[63];
	int i;

	meter->t = t;
	meter->overhead = 0;
	meter->ticks = 0;
	meter->stepping = false;
	for (i = 0; i < ARRAY_SIZE(samples); i++) {
		timed(meter, 0);
		samples[i] = meter_take(meter);
	}
	meter->overhead = median(samples, ARRAY_SIZE(samples));
}

void meter_post_send(struct meter *meter, struct ib_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_send_wr *bad;

	must(meter->t, timed(meter, ib_post_send(qp, wr, &bad)));
}

void meter_post_recv(struct meter *meter, struct ib_qp *qp, const struct ib_recv_wr *wr)
{
	const struct ib_recv_wr *bad;

	if (qp->srq)
		must(meter->t, timed(meter, ib_post_srq_recv(qp->srq, wr, &bad)));
	else
		must(meter->t, timed(meter, ib_post_recv(qp, wr, &bad)));
}

void meter_arm(struct meter *meter, struct ib_cq *cq)
{
	must(meter->t, timed(meter, ib_req_notify_cq(cq, IB_CQ_NEXT_COMP |
							 IB_CQ_REPORT_MISSED_EVENTS)));
}

int meter_map(struct meter *meter, struct ib_mr *mr, struct scatterlist *sgl, int count)
{
	return timed(meter, ib_map_mr_sg(mr, sgl, count, NULL, SZ_4K));
}

noinline int meter_poll(struct meter *meter, struct ib_cq *cq, int budget)
{
	return timed(meter, ib_poll_cq(cq, budget, meter->wcs));
}

bool meter_collect(struct meter *meter, struct ib_cq *cq, int count, int budget, u32 *wait_us)
{
	unsigned long deadline = jiffies + WAIT;
	bool whole = true;

	if (count)
		fsleep(*wait_us);
	while (count) {
		int polled = meter_poll(meter, cq, budget);

		require(meter->t, polled <= count && time_before(jiffies, deadline));
		if (polled < min(count, budget)) {
			whole = false;
			fsleep(*wait_us);
		}
		for (count -= polled; polled--;)
			require_eq(meter->t, meter->wcs[polled].status, IB_WC_SUCCESS);
	}
	if (!whole)
		*wait_us = min(*wait_us + *wait_us / 2, 100000U);
	return whole;
}

static int compare(const void *left, const void *right)
{
	return *(const u32 *)left - *(const u32 *)right;
}

u32 median(u32 *samples, int count)
{
	sort(samples, count, sizeof(*samples), compare, NULL);
	return samples[count / 2];
}

void report(struct test *t, const char *measure, const char *work, u64 value)
{
	seq_printf(t->out, "%s\t%s\t%llu\n", measure, work, value);
}

const struct test_case bench_cases[] = {
	CASE(bench_calls),
	CASE(bench_steps, NULL, SZ_16M),
	CASE(bench_shapes),
	CASE(bench_objects),
	CASE(bench_scale),
	CASE(bench_watch),
	{}
};
