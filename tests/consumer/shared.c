// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared receive queues. */
#include "link.h"

#define MESSAGE 64

struct sharing {
	struct ib_srq *srq;
	struct end *owner;
	u32 depth;
	struct link links[2];
};

static struct sharing sharing_new(struct test *t)
{
	struct sharing s = { .owner = test_alloc(t, sizeof(*s.owner)) };
	struct ib_srq_init_attr init = {
		.event_handler = note_event,
		.srq_context = s.owner,
		.attr = { .max_wr = 7, .max_sge = 2 },
	};
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	int i;

	s.srq = must_get(t, ib_create_srq(t->pd, &init));
	defer(t, free_srq, s.srq);
	s.depth = init.attr.max_wr;
	wish.srq = s.srq;
	for (i = 0; i < ARRAY_SIZE(s.links); i++)
		s.links[i] = link_of(t, end_new(t, qp_wish(IB_QPT_RC)), end_new(t, wish), SZ_4K);
	return s;
}

/* Every receive lands in the first link's target. */
static void offer(struct test *t, struct sharing *s, u64 slot)
{
	post_receive(t, s->links[0].b, sge_of(t, s->links[0].target, slot * MESSAGE, MESSAGE),
		     slot);
}

static void send_one(struct test *t, struct link *link)
{
	struct ib_sge sge = sge_of(t, link->source, 0, MESSAGE);
	struct ib_rdma_wr wr = request(link, IB_WR_SEND, &sge, 1);

	prandom_bytes_state(&t->random, link->source->bytes, MESSAGE);
	must(t, ib_post_send(link->a->qp, &wr.wr, NULL));
	await(t, link->a, IB_WC_SEND);
}

static void srq_completes_out_of_order(struct test *t)
{
	struct ib_recv_wr extra = {};
	struct sharing s = sharing_new(t);
	int round, i;

	for (i = 0; i < s.depth; i++)
		offer(t, &s, i);
	require_eq(t, ib_post_srq_recv(s.srq, &extra, NULL), -ENOMEM);

	for (round = 0; round < 40; round++) {
		int first = random_below(t, 2);

		send_one(t, &s.links[0]);
		send_one(t, &s.links[1]);
		for (i = 0; i < 2; i++) {
			struct link *link = &s.links[i ^ first];
			u64 slot = await(t, link->b, IB_WC_RECV).wr_id;

			require(t, slot < s.depth);
			must(t, memcmp(s.links[0].target->bytes + slot * MESSAGE,
				       link->source->bytes, MESSAGE));
			offer(t, &s, slot);
		}
	}
}

static void srq_events(struct test *t)
{
	struct ib_srq_attr attr = { .srq_limit = 2 };
	struct sharing s = sharing_new(t);
	int i;

	for (i = 0; i < 3; i++)
		offer(t, &s, i);
	must(t, ib_modify_srq(s.srq, &attr, IB_SRQ_LIMIT));
	send_one(t, &s.links[0]);
	must(t, ib_query_srq(s.srq, &attr));
	require_eq(t, attr.srq_limit, 2);
	require_eq(t, attr.max_wr, s.depth);
	require_eq(t, s.owner->events, 0);
	send_one(t, &s.links[0]);
	await_event(t, s.owner, IB_EVENT_SRQ_LIMIT_REACHED);

	end_move(t, s.links[1].b, IB_QPS_ERR);
	await_event(t, s.links[1].b, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void srq_regains_unpolled_entries(struct test *t)
{
	struct sharing s = sharing_new(t);
	int i;

	for (i = 0; i < s.depth; i++) {
		offer(t, &s, i);
		send_one(t, &s.links[1]);
	}
	undo_now(t, s.links[1].b->qp);
	for (i = 0; i < s.depth; i++) {
		offer(t, &s, i);
		send_one(t, &s.links[0]);
	}
	for (i = 0; i < s.depth; i++)
		require_eq(t, await(t, s.links[0].b, IB_WC_RECV).wr_id, i);
}

const struct test_case shared_cases[] = {
	CASE(srq_completes_out_of_order),
	CASE(srq_events),
	CASE(srq_regains_unpolled_entries),
	{}
};
