// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* QPs, CQs and SRQs of a process. */
#include <fcntl.h>

#include "link.h"

#define GRH_BYTES sizeof(struct ibv_grh)

static void require_message(struct link *link, u32 length)
{
	scramble(link->b.buffer, length);
	post_receive(&link->a, sge_of(&link->a, 0, BUFFER_BYTES));
	post_send(&link->b, sge_of(&link->b, 0, length));
	await(link->b.cq);
	require_eq(await(link->a.cq).byte_len, length);
	must(memcmp(link->a.buffer, link->b.buffer, length));
}

/* Up to 32 or 64 bytes arrive in the CQE, depending on its size. */
static const u32 lengths[] = { 1, 32, 33, 64, 65, 1024, 1025, BUFFER_BYTES };

static void messages(void)
{
	for (int kind = 0; kind < 4; kind++) {
		struct link link;

		setenv("MLX5_CQE_SIZE", kind & 1 ? "128" : "64", true);
		link = link_new(kind & 2 ? IBV_QPT_UC : IBV_QPT_RC);
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			require_message(&link, lengths[i]);
	}
}

static void rdma(void)
{
	struct link link = link_new(IBV_QPT_RC);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		require_reachable(&link, link.a.mr->rkey, (uintptr_t)link.a.buffer, link.a.buffer,
				  lengths[i]);
}

static void rdma_with_wide_cqes(void)
{
	setenv("MLX5_CQE_SIZE", "128", true);
	rdma();
}

/* The card would refuse this key, so the message can only have come through the CQE. */
static void short_messages_arrive_in_the_cqe(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_sge inbox = sge_of(&link.a, 0, PAGE);

	inbox.lkey++;
	post_receive(&link.a, inbox);
	post_send(&link.b, sge_of(&link.b, 0, 32));
	await(link.a.cq);
	must(memcmp(link.a.buffer, link.b.buffer, 32));
}

static void resize_keeps_completions(void)
{
	struct link link = link_new(IBV_QPT_RC);

	for (int size = 2000; size > 20; size /= 3) {
		for (int i = 0; i < 10; i++) {
			post_receive(&link.a, sge_of(&link.a, 100 * i, 100));
			post_send(&link.b, sge_of(&link.b, 100 * i, 100));
			await(link.b.cq);
		}
		must(ibv_resize_cq(link.a.cq, size));
		require(link.a.cq->cqe >= size && link.a.cq->cqe <= 2 * size);
		for (int i = 0; i < 10; i++)
			require_eq(await(link.a.cq).wr_id, (uintptr_t)link.a.buffer + 100 * i);
	}
}

static u64 card_clock(struct ibv_context *context)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	must(ibv_query_rt_values_ex(context, &values));
	return values.raw_clock.tv_nsec;
}

static void timestamps_follow_the_clock(void)
{
	struct ibv_cq_init_attr_ex wish = { .cqe = 8,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct link link = { end_new(false), end_new(true) };
	struct ibv_cq_ex *cq = must_get(ibv_create_cq_ex(link.a.context, &wish));
	u64 before = card_clock(link.a.context), stamp;

	link.a.cq = ibv_cq_ex_to_cq(cq);
	link.a.qp = qp_new(&link.a, qp_wish(&link.a, IBV_QPT_RC));
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&link);
	post_receive(&link.a, sge_of(&link.a, 0, PAGE));
	post_send(&link.b, sge_of(&link.b, 0, 100));
	await(link.b.cq);

	must(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	stamp = ibv_wc_read_completion_ts(cq);
	require(before < stamp && stamp < card_clock(link.a.context));
}

static void post_shared(struct ibv_srq *srq, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	must(ibv_post_srq_recv(srq, &wr, &bad));
}

static void arm(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr = { .srq_limit = 1 };

	must(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	attr.srq_limit = 0;
	must(ibv_query_srq(srq, &attr));
	require_eq(attr.srq_limit, 1);
}

static void srq_and_its_events(void)
{
	struct link link = { end_new(false), end_new(true) };
	struct ibv_qp_init_attr_ex wish = qp_wish(&link.a, IBV_QPT_RC);

	wish.srq = srq_new(&link.a);
	link.a.qp = qp_new(&link.a, wish);
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&link);
	post_shared(wish.srq, sge_of(&link.a, 0, PAGE));
	arm(wish.srq);
	post_send(&link.b, sge_of(&link.b, 0, PAGE));
	await(link.a.cq);
	must(memcmp(link.a.buffer, link.b.buffer, PAGE));
	await_event(link.a.context, IBV_EVENT_SRQ_LIMIT_REACHED);

	must(ibv_modify_qp(link.a.qp, &(struct ibv_qp_attr){ IBV_QPS_ERR }, IBV_QP_STATE));
	await_event(link.a.context, IBV_EVENT_QP_LAST_WQE_REACHED);
}

static void send_to_srq(struct link *link, struct ibv_srq *srq, enum ibv_wc_status status)
{
	struct ibv_sge sge = sge_of(&link->b, 0, 3000);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	must(ibv_get_srq_num(srq, &wr.qp_type.xrc.remote_srqn));
	post(link->b.qp, wr);
	await_status(link->b.cq, status);
}

static void xrc_stays_within_its_domain(void)
{
	struct link link = { end_new(false), end_new(true) };
	struct ibv_qp_init_attr_ex target = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = xrcd_new(&link.a),
	};
	struct ibv_qp_init_attr_ex initiator = qp_wish(&link.b, IBV_QPT_XRC_SEND);

	initiator.cap.max_recv_wr = 0;
	link.a.qp = qp_new(&link.a, target);
	link.b.qp = qp_new(&link.b, initiator);
	link_connect(&link);
	for (int i = 0; i < 2; i++) {
		struct ibv_srq *srq = xrc_srq_new(&link.a, target.xrcd);

		post_shared(srq, sge_of(&link.a, i * PAGE, PAGE));
		arm(srq);
		send_to_srq(&link, srq, IBV_WC_SUCCESS);
		require_eq(await(link.a.cq).byte_len, 3000);
		must(memcmp(link.a.buffer + i * PAGE, link.b.buffer, 3000));
		await_event(link.a.context, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	send_to_srq(&link, xrc_srq_new(&link.a, xrcd_new(&link.a)), IBV_WC_REM_INV_REQ_ERR);
}

static void datagrams_and_multicast(void)
{
	static const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 1, 1 } };
	struct link link = link_new(IBV_QPT_UD);
	struct ibv_ah_attr address = address_of(&link.a);
	struct ibv_sge sge = sge_of(&link.b, 0, 1000);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	must(ibv_attach_mcast(link.a.qp, &group, 0));
	for (int multicast = 0; multicast < 2; multicast++) {
		wr.wr.ud.ah = must_get(ibv_create_ah(link.b.pd, &address));
		wr.wr.ud.remote_qpn = multicast ? 0xffffff : link.a.qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
		post_receive(&link.a, sge_of(&link.a, multicast * PAGE, PAGE));
		post(link.b.qp, wr);
		require_eq(await(link.a.cq).src_qp, link.b.qp->qp_num);
		must(memcmp(link.a.buffer + multicast * PAGE + GRH_BYTES, link.b.buffer, 1000));
		address.grh.dgid = group;
	}
}

const struct test_case queue_cases[] = {
	CASE(messages),
	CASE(rdma),
	CASE(rdma_with_wide_cqes, "mlx5_ib puts short responses where libmlx5 misreads them"),
	CASE(short_messages_arrive_in_the_cqe),
	CASE(resize_keeps_completions),
	CASE(timestamps_follow_the_clock),
	CASE(srq_and_its_events),
	CASE(xrc_stays_within_its_domain),
	CASE(datagrams_and_multicast),
	{}
};
