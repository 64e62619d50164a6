// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What QPs and MRs cost to make, keep and destroy. */
#include <linux/mm.h>

#include "meter.h"

#define SAMPLES 63
#define POOL 128

static u64 free_bytes(void)
{
	struct sysinfo memory;

	si_meminfo(&memory);
	return (u64)memory.freeram * memory.mem_unit;
}

/* mlx5_core sends the odd command of its own. */
static void report_commands(struct test *t, const char *name, void (*work)(struct test *t))
{
	u32 samples[3];
	int i;

	for (i = 0; i < ARRAY_SIZE(samples); i++) {
		u32 before = order(t, "count commands");

		work(t);
		samples[i] = order(t, "count commands") - before;
	}
	report(t, "commands", name, median(samples, ARRAY_SIZE(samples)));
}

static void cycle_connection(struct test *t)
{
	struct end *end = end_new(t, qp_wish(IB_QPT_RC));

	end_raise(t, end, end, IB_QPS_RTS);
	undo_now(t, end->qp);
	undo_now(t, end->cq);
}

static void cycle_pool(struct test *t)
{
	struct ib_mr **pool = test_alloc(t, POOL * sizeof(*pool));
	int i;

	for (i = 0; i < POOL; i++)
		pool[i] = mr_new(t, IB_MR_TYPE_MEM_REG, 255);
	for (i = 0; i < POOL; i++)
		undo_now(t, pool[i]);
}

/* An NVMe host's queue, and its MRs. The pool's have another size, so none of those is reused. */
void bench_objects(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	const int qps = 200, mrs = 4000;
	u64 before;
	int i;

	report_commands(t, "a connection, with its CQ", cycle_connection);
	report_commands(t, "a pool of 128 MRs", cycle_pool);

	wish.send_cq = end_new(t, wish)->cq;
	wish.cap = (struct ib_qp_cap){ 385, 129, 5, 1 };
	before = free_bytes();
	for (i = 0; i < qps; i++)
		end_new(t, wish);
	report(t, "host_bytes", "a QP of an NVMe host", (before - free_bytes()) / qps);
	before = free_bytes();
	for (i = 0; i < mrs; i++)
		mr_new(t, IB_MR_TYPE_MEM_REG, 256);
	report(t, "host_bytes", "an MR of 256 pages", (before - free_bytes()) / mrs);
}

/* Under -icount, this thread's instructions. It leaves out the wait for firmware. */
static u32 own_time(void)
{
	schedule_timeout_uninterruptible(1);
	return current->se.sum_exec_runtime;
}

struct kind {
	const char *name;
	void *(*create)(struct test *t, struct ib_cq *cq);
	u32 few;
};

static void *create_qp(struct test *t, struct ib_cq *cq)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);

	wish.cap = (struct ib_qp_cap){ 4, 4, 1, 1 };
	wish.send_cq = cq;
	return end_new(t, wish)->qp;
}

static void *create_mr(struct test *t, struct ib_cq *cq)
{
	return mr_new(t, IB_MR_TYPE_MEM_REG, 1);
}

/* Two new QPs take turns, so that each poll has to look its QP up. */
static u32 cost_of_polling(struct test *t, struct ib_cq *cq)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	u32 samples[SAMPLES], wait_us = 2000;
	struct meter *meter = test_alloc(t, sizeof(*meter));
	struct link link;
	int i = 0;

	wish.send_cq = cq;
	link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_4K);
	meter_start(meter, t);
	while (i < SAMPLES) {
		struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, NULL, 0);
		bool is_good;

		must(t, ib_post_send((i % 2 ? link.a : link.b)->qp, &wr.wr, NULL));
		is_good = meter_collect(meter, cq, 1, 1, &wait_us);
		samples[i] = meter_take(meter);
		i += is_good;
	}
	return median(samples, SAMPLES);
}

static void measure_among(struct test *t, const struct kind *kind, struct ib_cq *cq,
			  const char *crowd)
{
	u32 samples[SAMPLES];
	char work[48];
	int i;

	for (i = 0; i < SAMPLES; i++) {
		u32 start = own_time();

		undo_now(t, kind->create(t, cq));
		samples[i] = own_time() - start;
		/* Otherwise every sample could be the one that needs a new page of records. */
		kind->create(t, cq);
	}
	snprintf(work, sizeof(work), "create and destroy, %s", kind->name);
	report(t, crowd, work, median(samples, SAMPLES));
	snprintf(work, sizeof(work), "poll, %s", kind->name);
	report(t, crowd, work, cost_of_polling(t, cq));
}

void bench_scale(struct test *t)
{
	static const struct kind kinds[] = {
		{ "1,000 QPs", create_qp, 1000 },
		{ "10,000 MRs", create_mr, 10000 },
	};
	struct ib_cq *cq = end_new(t, qp_wish(IB_QPT_RC))->cq;
	const struct kind *kind;
	u32 made;

	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		for (made = 1; made <= 10 * kind->few; made++) {
			kind->create(t, cq);
			if (made == kind->few)
				measure_among(t, kind, cq, "few");
		}
		measure_among(t, kind, cq, "tenfold");
	}
}
