// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device advertises can be created, and what a QP is granted can be posted. */
#include "link.h"

#define OVERSTATED "mlx5_ib refuses with other errors, and on Linux 6.1 overstates its limits"
#define MOST_SGES 30

static int try_qp(struct test *t, struct ib_qp_init_attr wish)
{
	struct ib_qp *qp = ib_create_qp(t->pd, &wish);

	return IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp);
}

static void advertised_limits_hold(struct test *t)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	const struct ib_device_attr *limits = &t->device->attrs;
	struct ib_cq *cq = cq_new(t, NULL, 1);
	struct ib_cq_init_attr too_long = { .cqe = limits->max_cqe + 1 };
	int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp_init_attr wish = { .qp_type = types[i], .send_cq = cq, .recv_cq = cq };

		must(t, try_qp(t, wish));
		wish.cap = (struct ib_qp_cap){ limits->max_qp_wr, limits->max_qp_wr, 1, 1 };
		must(t, try_qp(t, wish));
		wish.cap = (struct ib_qp_cap){ 1, 1, limits->max_send_sge, limits->max_recv_sge };
		must(t, try_qp(t, wish));
		/* Lustre asks again for less after this error, and after no other. */
		wish.cap.max_send_wr = limits->max_qp_wr;
		require_eq(t, try_qp(t, wish), -ENOMEM);
		wish.cap = (struct ib_qp_cap){ 1, 1, MOST_SGES + 1, 1 };
		require_eq(t, try_qp(t, wish), -EINVAL);
	}

	mr_new(t, IB_MR_TYPE_MEM_REG, limits->max_fast_reg_page_list_len);
	mr_new(t, IB_MR_TYPE_SG_GAPS, limits->max_fast_reg_page_list_len);
	require_eq(t, PTR_ERR(ib_alloc_mr(t->pd, IB_MR_TYPE_MEM_REG,
					  limits->max_fast_reg_page_list_len + 1)), -EINVAL);
	require_eq(t, PTR_ERR(ib_create_cq(t->device, NULL, NULL, NULL, &too_long)), -EINVAL);
}

/* Each request has room for the largest, which on these QPs is 9 blocks of the 32,768. */
static void large_requests_lower_the_limit(struct test *t)
{
	struct ib_cq *cq = cq_new(t, NULL, 1);
	const struct ib_qp_init_attr wishes[] = {
		{ .qp_type = IB_QPT_RC, .create_flags = IB_QP_CREATE_INTEGRITY_EN },
		{ .qp_type = IB_QPT_UD, .create_flags = IB_QP_CREATE_IPOIB_UD_LSO },
	};
	int i;

	if (!(t->device->attrs.kernel_cap_flags & IBK_UD_TSO))
		skip(t, "the card has no IPoIB offloads");
	for (i = 0; i < ARRAY_SIZE(wishes); i++) {
		struct ib_qp_init_attr wish = wishes[i];

		wish.send_cq = cq;
		wish.recv_cq = cq;
		/* IPoIB asks for this many SGEs. */
		wish.cap = (struct ib_qp_cap){ 3640, 1, 18, 1 };
		must(t, try_qp(t, wish));
		wish.cap.max_send_wr++;
		require_eq(t, try_qp(t, wish), is_on_stock(t) ? 0 : -ENOMEM);
	}
}

/* The peer has no receives yet, so the queue fills with its largest WQEs. */
static void granted_requests_fit(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_sge *sges = test_alloc(t, t->device->attrs.max_send_sge * sizeof(*sges));
	struct ib_recv_wr extra = {};
	struct ib_rdma_wr wr;
	struct link link;
	int i;

	wish.cap.max_send_wr = 21;
	wish.cap.max_send_sge = 13;
	link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_4K);
	wr = request(&link, IB_WR_RDMA_WRITE_WITH_IMM, sges, link.a->granted.max_send_sge);
	for (i = 0; i < wr.wr.num_sge; i++)
		sges[i] = sge_of(t, link.source, 10 * i, 10);

	for (wr.wr.wr_id = 0; wr.wr.wr_id < link.a->granted.max_send_wr; wr.wr.wr_id++)
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	require_eq(t, ib_post_send(link.a->qp, &wr.wr, NULL), -ENOMEM);
	for (i = 0; i < link.b->granted.max_recv_wr; i++)
		post_receive(t, link.b, (struct ib_sge){}, i);
	require_eq(t, ib_post_recv(link.b->qp, &extra, NULL), -ENOMEM);

	for (i = 0; i < link.a->granted.max_send_wr; i++)
		require_eq(t, await(t, link.a, IB_WC_RDMA_WRITE).wr_id, i);
	require_arrived(t, &link, 0, 10 * wr.wr.num_sge);
}

/* Consumers choose their methods by these, so they are the same on both drivers. */
static void limits_that_steer(struct test *t)
{
	const struct ib_device_attr *limits = &t->device->attrs;
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);

	require_eq(t, limits->max_send_sge, 30);
	require_eq(t, limits->max_sge_rd, 30);
	require(t, limits->max_fast_reg_page_list_len >= 2048);

	/* SMC-R asks for no inline data, and then sends 44 bytes so if it may. */
	wish.cap = (struct ib_qp_cap){ 48, 48, 2, 1 };
	require(t, end_new(t, wish)->granted.max_inline_data > 44);
}

const struct test_case limit_cases[] = {
	CASE(advertised_limits_hold, OVERSTATED),
	CASE(large_requests_lower_the_limit),
	CASE(granted_requests_fit),
	CASE(limits_that_steer),
	{}
};
