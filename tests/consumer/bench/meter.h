/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The cost of a call, in ticks of the cycle counter, with interrupts off. Under QEMU's -icount a
 * tick is an instruction.
 */
#ifndef CONSUMER_BENCH_METER_H
#define CONSUMER_BENCH_METER_H

#include <linux/timex.h>

#include "../link.h"

#define BATCH 16

struct meter {
	struct test *t;
	/* What reading the counter costs, which is left out. */
	u32 overhead;
	u64 ticks;
	/* Whether each instruction is also written to the case's output. */
	bool stepping;
	struct ib_wc wcs[BATCH] ____cacheline_aligned;
};

static __always_inline cycles_t ordered_cycles(void)
{
	/* A CPU would otherwise read the counter early. */
	rmb();
	return get_cycles();
}

#define timed(with, call) ({ \
	struct meter *used = (with); \
	unsigned long flags; \
	cycles_t start; \
	int result; \
	local_irq_save(flags); \
	meter_begin(used); \
	start = ordered_cycles(); \
	result = (call); \
	meter_end(used, ordered_cycles() - start); \
	local_irq_restore(flags); \
	result; \
})

void meter_begin(struct meter *meter);
void meter_end(struct meter *meter, u32 ticks);
void meter_start(struct meter *meter, struct test *t);
/* Returns the ticks since the last time. */
u32 meter_take(struct meter *meter);
void meter_post_send(struct meter *meter, struct ib_qp *qp, const struct ib_send_wr *wr);
/* On the QP's SRQ, if it has one. */
void meter_post_recv(struct meter *meter, struct ib_qp *qp, const struct ib_recv_wr *wr);
void meter_arm(struct meter *meter, struct ib_cq *cq);
int meter_map(struct meter *meter, struct ib_mr *mr, struct scatterlist *sgl, int count);
/*
 * Waits, and polls for @count good completions, @budget at a time. Returns false when some had
 * yet to come, which has split a batch. @wait_us then grows.
 */
bool meter_collect(struct meter *meter, struct ib_cq *cq, int count, int budget, u32 *wait_us);
int meter_poll(struct meter *meter, struct ib_cq *cq, int budget);

u32 median(u32 *samples, int count);
void report(struct test *t, const char *measure, const char *work, u64 value);

/* Single-stepping, on x86 only. */
void steps_listen(struct test *t);
void steps_begin(void);
void steps_end(void);
void steps_print(struct test *t, const char *work);

void bench_calls(struct test *t);
void bench_steps(struct test *t);
void bench_shapes(struct test *t);
void bench_objects(struct test *t);
void bench_scale(struct test *t);
void bench_watch(struct test *t);

#endif
