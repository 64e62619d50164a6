// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checksum offload and LSO, on frames as IPoIB builds them. */
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/tcp.h>
#include <net/checksum.h>

#include "link.h"

#define MSS 300
#define FIRST_SEQUENCE 0xffffff00

struct frame {
	__be16 type, reserved;
	struct iphdr ip;
	struct tcphdr tcp;
	u8 rest[];
};

static struct link offloading_link(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_UD);

	if (!(t->device->attrs.kernel_cap_flags & IBK_UD_TSO))
		skip(t, "the card has no IPoIB offloads");
	wish.create_flags = IB_QP_CREATE_IPOIB_UD_LSO;
	return link_of(t, end_new(t, wish), end_new(t, wish), SZ_4K);
}

u32 write_tcp_headers(void *at, u32 option_bytes, u32 payload)
{
	struct frame *frame = at;

	*frame = (struct frame){
		.type = htons(ETH_P_IP),
		.ip = { .version = 4, .ihl = 5, .ttl = 64, .protocol = IPPROTO_TCP,
			.tot_len = htons(40 + option_bytes + payload) },
		.tcp = { .seq = htonl(FIRST_SEQUENCE), .doff = 5 + option_bytes / 4 },
	};
	return sizeof(*frame) + option_bytes;
}

static bool checksums_are_good(const struct frame *frame)
{
	u32 length = ntohs(frame->ip.tot_len) - sizeof(frame->ip);

	return !ip_compute_csum(&frame->ip, sizeof(frame->ip)) &&
	       !csum_tcpudp_magic(frame->ip.saddr, frame->ip.daddr, length, IPPROTO_TCP,
				  csum_partial(&frame->tcp, length, 0));
}

static void checksum_offload(struct test *t)
{
	struct link link = offloading_link(t);
	struct ib_sge sge = sge_of(t, link.source, 0, sizeof(struct frame) + 501);
	struct ib_ud_wr wr = datagram(&link, ah_new(t, own_address(t, GID_V2_IPV4)), &sge);
	int asked;

	write_tcp_headers(link.source->bytes, 0, 501);
	for (asked = 0; asked < 2; asked++) {
		wr.wr.send_flags |= asked ? IB_SEND_IP_CSUM : 0;
		post_receive(t, link.b, sge_of(t, link.target, 0, SZ_1K), 0);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await(t, link.a, IB_WC_SEND);
		require_eq(t, !!(await(t, link.b, IB_WC_RECV).wc_flags & IB_WC_IP_CSUM_OK), asked);
		require_eq(t, checksums_are_good((void *)link.target->bytes + GRH_BYTES), asked);
	}
}

/* Headers of each length meet the queue's edges on the way. */
static void large_send(struct test *t)
{
	struct link link = offloading_link(t);
	struct ib_sge sge = sge_of(t, link.source, SZ_1K, 2 * MSS + 7);
	struct ib_ud_wr wr = datagram(&link, ah_new(t, own_address(t, GID_V2_IPV4)), &sge);
	int round, i;

	wr.wr.opcode = IB_WR_LSO;
	wr.wr.send_flags |= IB_SEND_IP_CSUM;
	wr.mss = MSS;
	for (round = 0; round < 66; round++) {
		u32 options = round % 11 * 4;

		wr.header = link.source->bytes;
		wr.hlen = write_tcp_headers(wr.header, options, 0);
		for (i = 0; i < 3; i++)
			post_receive(t, link.b, sge_of(t, link.target, i * SZ_1K, SZ_1K), i);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await_status(t, link.a, IB_WC_SUCCESS);

		for (i = 0; i < 3; i++) {
			struct frame *frame = (void *)link.target->bytes + i * SZ_1K + GRH_BYTES;
			u32 length = i < 2 ? MSS : 7;

			require_eq(t, await(t, link.b, IB_WC_RECV).byte_len,
				   GRH_BYTES + wr.hlen + length);
			require(t, checksums_are_good(frame));
			require_eq(t, ntohl(frame->tcp.seq), (u32)(FIRST_SEQUENCE + i * MSS));
			must(t, memcmp(frame->rest, ((struct frame *)wr.header)->rest, options));
			must(t, memcmp(frame->rest + options, link.source->bytes + SZ_1K + i * MSS,
				       length));
		}
	}
}

const struct test_case offload_cases[] = {
	CASE(checksum_offload),
	CASE(large_send),
	{}
};
