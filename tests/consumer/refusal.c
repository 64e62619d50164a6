// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A refused request changes nothing, and the requests before it still run. */
#include "link.h"

#define UNCHECKED "mlx5_ib posts some of these, and rings a stale WQE after the rest"

static void refuse_in_mid_chain(struct test *t, struct link *link, struct ib_send_wr *bad, int err)
{
	struct ib_sge sge = sge_of(t, link->source, 0, 64);
	struct ib_rdma_wr before = request(link, IB_WR_RDMA_WRITE, &sge, 1), after = before;
	const struct ib_send_wr *bad_wr = NULL;

	buffer_scramble(t, link->target);
	before.wr.next = bad;
	bad->next = &after.wr;
	require_eq(t, ib_post_send(link->a->qp, &before.wr, &bad_wr), err);
	require(t, bad_wr == bad);
	await(t, link->a, IB_WC_RDMA_WRITE);
	require_arrived(t, link, 0, 64);
	require_idle(t, link->a);

	bad_wr = NULL;
	must(t, ib_post_send(link->a->qp, &after.wr, &bad_wr));
	require(t, !bad_wr);
	await(t, link->a, IB_WC_RDMA_WRITE);
}

static void bad_sends(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = inline_sge_of(link.source, 0, link.a->granted.max_inline_data + 1);
	struct ib_rdma_wr bad = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
	struct ib_reg_wr reg = registration(mr_new(t, IB_MR_TYPE_MEM_REG, 1), 0);

	bad.wr.send_flags |= IB_SEND_INLINE;
	refuse_in_mid_chain(t, &link, &bad.wr, -ENOMEM);

	bad = request(&link, IB_WR_RDMA_WRITE, &sge, link.a->granted.max_send_sge + 1);
	refuse_in_mid_chain(t, &link, &bad.wr, -EINVAL);

	bad = request(&link, IB_WR_RDMA_READ_WITH_INV, &sge, 1);
	refuse_in_mid_chain(t, &link, &bad.wr, -EINVAL);

	sge.length = SZ_2G;
	bad = request(&link, IB_WR_SEND, &sge, 1);
	refuse_in_mid_chain(t, &link, &bad.wr, -EINVAL);

	reg.key = link.rkey;
	refuse_in_mid_chain(t, &link, &reg.wr, -EINVAL);
}

static void posts_wait_for_their_state(struct test *t)
{
	struct end *end = end_new(t, qp_wish(IB_QPT_RC));
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct ib_recv_wr receive = {};

	require_eq(t, ib_post_recv(end->qp, &receive, NULL), -EINVAL);
	require_eq(t, ib_post_send(end->qp, &send, NULL), -EINVAL);
	end_raise(t, end, end, IB_QPS_RTR);
	must(t, ib_post_recv(end->qp, &receive, NULL));
	require_eq(t, ib_post_send(end->qp, &send, NULL), -EINVAL);
	require_idle(t, end);
}

static void bad_modify_changes_nothing(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, NULL, 0);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .min_rnr_timer = 32 };

	require_eq(t, ib_modify_qp(link.b->qp, &attr, IB_QP_STATE), -EINVAL);
	require_eq(t, ib_modify_qp(link.b->qp, &attr, IB_QP_ACCESS_FLAGS | IB_QP_MIN_RNR_TIMER),
		   -EINVAL);
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
}

/* A kernel request has no field for the remote SRQ. */
static void xrc_is_refused(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_XRC_INI);

	wish.send_cq = cq_new(t, NULL, 1);
	require_eq(t, PTR_ERR(ib_create_qp(t->pd, &wish)), -EOPNOTSUPP);
}

const struct test_case refusal_cases[] = {
	CASE(bad_sends, UNCHECKED),
	CASE(posts_wait_for_their_state, UNCHECKED),
	CASE(bad_modify_changes_nothing, "mlx5_ib cuts a value to its field's width"),
	CASE(xrc_is_refused, "mlx5_ib asks firmware for the QP, with no CQ"),
	{}
};
