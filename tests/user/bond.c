// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which ports of a bond the first card's QPs send by, as the model counts them. */
#include "link.h"

#define QPS 16
#define MESSAGES 10
#define FRAME_BYTES 64
#define RETURN_SECONDS 30

struct senders {
	struct link link;
	struct ibv_qp *qps[QPS];
	struct ibv_ah *addresses[QPS];
};

static void connect_with_label(struct ibv_qp *qp, const struct end *peer, u32 flow_label)
{
	struct ibv_qp_attr attr = attr_towards(peer);

	attr.ah_attr.grh.flow_label = flow_label;
	/* Two seconds of retries in all, for a port that the other card has yet to take back. */
	attr.timeout = 16;
	attr.retry_cnt = 7;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(ibv_modify_qp(qp, &attr, mask_of_step(qp->qp_type, attr.qp_state - 1)));
}

/* With a flow label, as the connection manager gives one, the bond's hash chooses the port. */
static struct senders senders_new(enum ibv_qp_type type, bool has_labels)
{
	struct senders all = { { end_new(false), end_new(true) } };
	struct end *a = &all.link.a, *b = &all.link.b;

	for (int i = 0; i < QPS; i++) {
		u32 label = has_labels ? 1 + i * 7919 : 0;
		struct ibv_ah_attr address = address_of(b);

		a->qp = qp_new(a, qp_wish(a, type));
		b->qp = qp_new(b, qp_wish(b, type));
		connect_with_label(a->qp, b, label);
		connect_with_label(b->qp, a, label);
		address.grh.flow_label = label;
		all.qps[i] = a->qp;
		if (type == IBV_QPT_UD)
			all.addresses[i] = must_get(ibv_create_ah(a->pd, &address));
	}
	return all;
}

static void send_one(struct senders *all, int i)
{
	struct ibv_sge sge = sge_of(&all->link.a, 0, FRAME_BYTES);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };
	const struct end *b = &all->link.b;

	if (all->addresses[i]) {
		wr.wr.ud.ah = all->addresses[i];
		wr.wr.ud.remote_qpn = b->qp->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (all->qps[i]->qp_type != IBV_QPT_RAW_PACKET) {
		wr.opcode = IBV_WR_RDMA_WRITE;
		wr.wr.rdma.remote_addr = (uintptr_t)b->buffer;
		wr.wr.rdma.rkey = b->mr->rkey;
	}
	post(all->qps[i], wr);
	await(all->link.a.cq);
}

/* The netdevs send a few frames of their own, which the division drops. */
static u64 qps_on_the_quieter_port(struct senders *all)
{
	u64 first = order("count port_1_packets"), second = order("count port_2_packets");

	for (int n = 0; n < QPS * MESSAGES; n++)
		send_one(all, n % QPS);
	first = (order("count port_1_packets") - first) / MESSAGES;
	second = (order("count port_2_packets") - second) / MESSAGES;
	printf("%llu QPs sent by port 1, and %llu by port 2\n", first, second);
	require(first + second >= QPS);
	return first < second ? first : second;
}

static void require_spread(enum ibv_qp_type type, bool has_labels)
{
	struct senders all = senders_new(type, has_labels);

	require(qps_on_the_quieter_port(&all) >= QPS / 8);
}

static void connections_use_both_ports(void)
{
	require_spread(IBV_QPT_RC, true);
}

static void qps_use_both_ports(void)
{
	require_spread(IBV_QPT_RC, true);
	require_spread(IBV_QPT_RC, false);
	require_spread(IBV_QPT_UC, false);
	require_spread(IBV_QPT_UD, true);
	/* Where the card hashes, a raw QP keeps to the first port. */
	if (strcmp(getenv("RDMA_PROFILE"), "roce-hashing"))
		require_spread(IBV_QPT_RAW_PACKET, false);
}

/* Port 1's cable is out when this starts. */
static void connections_leave_the_stand_in(void)
{
	struct senders all = senders_new(IBV_QPT_RC, true);
	double end = seconds() + RETURN_SECONDS;

	order("plug");
	while (qps_on_the_quieter_port(&all) < QPS / 8) {
		require(seconds() < end);
		sleep(1);
	}
}

const struct test_case bond_cases[] = {
	CASE(connections_use_both_ports),
	CASE(qps_use_both_ports),
	CASE(connections_leave_the_stand_in, "a QP made in an outage stays on the other port"),
	{}
};
