// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting, polling and arming work from every CPU at once, with interrupts off. */
#include <linux/smp.h>

#include "link.h"

#define BURST 4

struct crowd {
	struct link link;
	u32 lkey;
	atomic_t posted, completed, errors;
	atomic64_t id_sum;
};

static void post_and_poll(void *data)
{
	struct crowd *crowd = data;
	struct ib_cq *cq = crowd->link.a->cq;
	struct ib_wc wc;
	int i, err;

	for (i = 0; i < BURST; i++) {
		struct ib_sge sge = { crowd->link.source->dma, SZ_256, crowd->lkey };
		struct ib_rdma_wr wr = request(&crowd->link, IB_WR_RDMA_WRITE, &sge, 1);

		wr.wr.wr_id = get_random_u32();
		err = ib_post_send(crowd->link.a->qp, &wr.wr, NULL);
		if (!err) {
			atomic_inc(&crowd->posted);
			atomic64_add(wr.wr.wr_id, &crowd->id_sum);
		}
		atomic_add(err && err != -ENOMEM, &crowd->errors);
		if (ib_poll_cq(cq, 1, &wc)) {
			atomic_inc(&crowd->completed);
			atomic64_sub(wc.wr_id, &crowd->id_sum);
			atomic_add(wc.status != IB_WC_SUCCESS, &crowd->errors);
		}
	}
	atomic_add(ib_req_notify_cq(cq, IB_CQ_NEXT_COMP) < 0, &crowd->errors);
}

static void every_cpu_at_once(struct test *t)
{
	struct crowd *crowd = test_alloc(t, sizeof(*crowd));

	crowd->link = link_new(t, IB_QPT_RC, SZ_4K);
	crowd->lkey = t->pd->local_dma_lkey;
	while (atomic_read(&crowd->posted) < scaled(3000) && !atomic_read(&crowd->errors)) {
		on_each_cpu(post_and_poll, crowd, true);
		cond_resched();
	}
	require_eq(t, atomic_read(&crowd->errors), 0);
	while (atomic_inc_return(&crowd->completed) <= atomic_read(&crowd->posted))
		atomic64_sub(await(t, crowd->link.a, IB_WC_RDMA_WRITE).wr_id, &crowd->id_sum);
	require_eq(t, atomic64_read(&crowd->id_sum), 0);
	require_idle(t, crowd->link.a);
	require_arrived(t, &crowd->link, 0, SZ_256);
}

static void note_cpu(struct ib_cq *cq, void *end)
{
	((struct end *)end)->events |= BIT(smp_processor_id());
	atomic_inc(&((struct end *)end)->notifications);
}

/* mlx5_core binds each vector's interrupt to a CPU of its own. */
static void vectors_are_distinct(struct test *t)
{
	struct end *heard = test_alloc(t, sizeof(*heard));
	struct ib_cq_init_attr attr = { .cqe = 256 };
	int vectors = t->device->num_comp_vectors;

	for (; attr.comp_vector < vectors; attr.comp_vector++) {
		struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
		struct end *end;

		wish.send_cq = must_get(t, ib_create_cq(t->device, note_cpu, NULL, heard, &attr));
		defer(t, free_cq, wish.send_cq);
		end = end_new(t, wish);
		end_raise(t, end, end, IB_QPS_INIT);
		post_receive(t, end, (struct ib_sge){}, 0);
		must(t, ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP));
		end_move(t, end, IB_QPS_ERR);
		require_notifications(t, heard, attr.comp_vector + 1);
	}
	require_eq(t, hweight_long(heard->events), vectors);
}

const struct test_case context_cases[] = {
	CASE(every_cpu_at_once),
	CASE(vectors_are_distinct),
	{}
};
