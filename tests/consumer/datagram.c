// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* UD QPs and address handles. */
#include "link.h"

#define MULTICAST_QPN 0xffffff
#define MULTICAST_LID 0xc123

static struct ib_wc deliver(struct test *t, const struct link *link, const struct ib_ud_wr *wr)
{
	u32 length = wr->wr.sg_list->length;
	struct ib_wc wc;

	buffer_scramble(t, link->target);
	post_receive(t, link->b, sge_of(t, link->target, 0, link->target->size), 0);
	must(t, ib_post_send(link->a->qp, &wr->wr, NULL));
	await(t, link->a, IB_WC_SEND);
	wc = await(t, link->b, IB_WC_RECV);
	require_eq(t, wc.byte_len, GRH_BYTES + length);
	require_eq(t, wc.src_qp, link->a->qp->qp_num);
	require_arrived(t, link, GRH_BYTES, length);
	return wc;
}

static void ud_on_every_gid(struct test *t)
{
	static const u8 networks[] = {
		[GID_ROCE_V1] = RDMA_NETWORK_ROCE_V1,
		[GID_V2_IPV6] = RDMA_NETWORK_IPV6,
		[GID_V1_IPV4] = RDMA_NETWORK_ROCE_V1,
		[GID_V2_IPV4] = RDMA_NETWORK_IPV4,
	};
	struct link link = link_new(t, IB_QPT_UD, SZ_4K);
	int gid;

	need_roce(t);
	for (gid = 0; gid < ARRAY_SIZE(networks); gid++) {
		struct ib_sge sge = sge_of(t, link.source, GRH_BYTES, 1000);
		struct ib_ud_wr wr = datagram(&link, ah_new(t, own_address(t, gid)), &sge);
		struct ib_wc wc = deliver(t, &link, &wr);

		require(t, wc.wc_flags & IB_WC_GRH && wc.wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE);
		require_eq(t, wc.network_hdr_type, networks[gid]);

		sge = inline_sge_of(link.source, GRH_BYTES, 60);
		wr.wr.opcode = IB_WR_SEND_WITH_IMM;
		wr.wr.ex.imm_data = cpu_to_be32(gid);
		wr.wr.send_flags |= IB_SEND_INLINE;
		require_eq(t, be32_to_cpu(deliver(t, &link, &wr).ex.imm_data), gid);
	}
}

static void ud_opcodes(struct test *t)
{
	struct link link = link_new(t, IB_QPT_UD, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, GRH_BYTES, 200);
	struct ib_ud_wr wr = datagram(&link, ah_new(t, own_address(t, GID_V2_IPV4)), &sge);

	deliver(t, &link, &wr);
	wr.wr.opcode = IB_WR_SEND_WITH_IMM;
	wr.wr.ex.imm_data = cpu_to_be32(77);
	require_eq(t, be32_to_cpu(deliver(t, &link, &wr).ex.imm_data), 77);
}

static void ah_reads_back(struct test *t)
{
	struct rdma_ah_attr address = own_address(t, GID_V2_IPV6), read;

	address.grh.flow_label = 0xabcde;
	address.grh.hop_limit = 9;
	address.sl = 5;
	must(t, rdma_query_ah(ah_new(t, address), &read));
	require_eq(t, read.grh.flow_label, 0xabcde);
	require_eq(t, read.grh.hop_limit, 9);
	require_eq(t, read.grh.sgid_index, address.grh.sgid_index);
	require_eq(t, read.sl, 5);
	must(t, memcmp(&read.grh.dgid, &address.grh.dgid, sizeof(read.grh.dgid)));
}

/* A failed datagram stops only the send queue, and the consumer can start it again. */
static void ud_recovers_from_send_error(struct test *t)
{
	struct link link = link_new(t, IB_QPT_UD, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, GRH_BYTES, 100);
	struct ib_ud_wr wr = datagram(&link, ah_new(t, own_address(t, GID_V2_IPV4)), &sge);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	sge.lkey ^= 1;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await_status(t, link.a, IB_WC_LOC_PROT_ERR);
	must(t, ib_query_qp(link.a->qp, &attr, IB_QP_STATE, &init));
	require_eq(t, attr.qp_state, IB_QPS_SQE);

	end_move(t, link.a, IB_QPS_RTS);
	sge.lkey ^= 1;
	deliver(t, &link, &wr);
}

static union ib_gid group = { .raw = { 0xff, 0x0e, [15] = 0x42 } };

static void leave_group(void *qp)
{
	ib_detach_mcast(qp, &group, MULTICAST_LID);
}

/* Every member gets a copy. The sender does too, unless it blocks its own. */
static void multicast(struct test *t)
{
	struct rdma_ah_attr address = own_address(t, GID_V2_IPV6);
	int blocks;

	address.grh.dgid = group;
	rdma_ah_set_dlid(&address, MULTICAST_LID);
	for (blocks = 0; blocks < 2; blocks++) {
		struct ib_qp_init_attr wish = qp_wish(IB_QPT_UD);
		struct ib_ud_wr wr;
		struct ib_sge sge;
		struct link link;

		wish.create_flags = blocks ? IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK : 0;
		link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_4K);
		sge = sge_of(t, link.source, GRH_BYTES, 100);
		wr = datagram(&link, ah_new(t, address), &sge);
		wr.remote_qpn = MULTICAST_QPN;
		wr.wr.send_flags = 0;
		must(t, ib_attach_mcast(link.a->qp, &group, MULTICAST_LID));
		defer(t, leave_group, link.a->qp);
		must(t, ib_attach_mcast(link.b->qp, &group, MULTICAST_LID));
		defer(t, leave_group, link.b->qp);
		post_receive(t, link.a, sge_of(t, link.target, SZ_2K, SZ_2K), 0);
		post_receive(t, link.b, sge_of(t, link.target, 0, SZ_2K), 0);

		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await(t, link.b, IB_WC_RECV);
		require_arrived(t, &link, GRH_BYTES, 100);
		if (!blocks)
			await(t, link.a, IB_WC_RECV);
		require_idle(t, link.a);
	}
}

const struct test_case datagram_cases[] = {
	CASE(ud_opcodes),
	CASE(ud_on_every_gid),
	CASE(ah_reads_back, "mlx5_ib reads the service level from the InfiniBand field"),
	CASE(ud_recovers_from_send_error),
	CASE(multicast),
	{}
};
