// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw packet QPs: steering, offloads and RSS. `b` sends, and `a` receives. */
#include <infiniband/mlx5dv.h>
#include <netinet/in.h>

#include "frame.h"
#include "link.h"

#define SLOT 2048
#define SLOTS 16
#define PAYLOAD_AT (BUFFER_BYTES / 2)
#define SOURCE_MAC_AT 6

/* A widely used key. Its hash of one published vector checks toeplitz() below. */
static u8 hash_key[40] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct frame_wish plain = { 1, 1, .protocol = IPPROTO_UDP, .port = 7000 };

struct rule {
	struct ibv_flow_attr attr;
	u8 specs[256];
};

static struct ibv_qp_init_attr_ex raw_wish(const struct end *end)
{
	struct ibv_qp_init_attr_ex wish = qp_wish(end, IBV_QPT_RAW_PACKET);
	struct ibv_qp *trial = ibv_create_qp_ex(end->context, &wish);
	struct mlx5dv_context device = {};

	must(mlx5dv_query_device(end->context, &device));
	if (!trial && !(device.flags & MLX5DV_CONTEXT_FLAGS_CQE_V1))
		skip("raw packet QPs need CQE version 1");
	must(ibv_destroy_qp(must_get(trial)));
	return qp_wish(end, IBV_QPT_RAW_PACKET);
}

static struct end listener_new(u32 create_flags)
{
	struct end end = end_new(false);
	struct ibv_qp_init_attr_ex wish = raw_wish(&end);

	wish.comp_mask |= create_flags ? IBV_QP_INIT_ATTR_CREATE_FLAGS : 0;
	wish.create_flags = create_flags;
	end.qp = qp_new(&end, wish);
	qp_connect(end.qp, &end);
	for (int i = 0; i < SLOTS; i++)
		post_receive(&end, sge_of(&end, i * SLOT, SLOT));
	return end;
}

static struct end talker_new(void)
{
	struct end end = end_new(true);
	struct ibv_qp_init_attr_ex wish = raw_wish(&end);

	wish.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
	wish.max_tso_header = 128;
	end.qp = qp_new(&end, wish);
	qp_connect(end.qp, &end);
	return end;
}

static void add_spec(struct rule *rule, const void *spec, size_t size)
{
	rule->attr.size = rule->attr.size ?: sizeof(rule->attr);
	memcpy((u8 *)rule + rule->attr.size, spec, size);
	rule->attr.size += size;
	rule->attr.num_of_specs++;
}

static struct rule station_rule(u8 station, u16 vlan)
{
	struct ibv_flow_spec_eth spec = { IBV_FLOW_SPEC_ETH, sizeof(spec) };
	struct rule rule = {};

	memcpy(spec.val.dst_mac, frame_mac, sizeof(frame_mac));
	spec.val.dst_mac[5] = station;
	memset(spec.mask.dst_mac, 0xff, sizeof(frame_mac));
	spec.val.vlan_tag = htons(vlan);
	spec.mask.vlan_tag = vlan ? htons(0xfff) : 0;
	add_spec(&rule, &spec, sizeof(spec));
	return rule;
}

static struct rule exact_rule(const struct frame_wish *wish)
{
	struct ibv_flow_spec_ipv4 ipv4 = { IBV_FLOW_SPEC_IPV4, sizeof(ipv4), .mask.dst_ip = ~0 };
	struct ibv_flow_spec_ipv6 ipv6 = { IBV_FLOW_SPEC_IPV6, sizeof(ipv6) };
	struct ibv_flow_spec_tcp_udp ports = {
		wish->protocol == IPPROTO_TCP ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP,
		sizeof(ports),
		{ htons(wish->port) },
		{ 0xffff },
	};
	struct rule rule = station_rule(wish->station, wish->vlan);

	memcpy(&ipv4.val.dst_ip, frame_ipv4_addresses + 4, 4);
	ipv4.val.dst_ip |= htonl(wish->host);
	memcpy(ipv6.val.dst_ip, frame_ipv6_addresses + 16, 16);
	ipv6.val.dst_ip[15] = wish->host;
	memset(ipv6.mask.dst_ip, 0xff, 16);
	add_spec(&rule, wish->ipv6 ? (void *)&ipv6 : &ipv4,
		 wish->ipv6 ? sizeof(ipv6) : sizeof(ipv4));
	add_spec(&rule, &ports, sizeof(ports));
	return rule;
}

static struct ibv_flow *steer(struct ibv_qp *qp, struct rule rule)
{
	struct ibv_flow *flow;

	rule.attr.port = PORT;
	rule.attr.size = rule.attr.size ?: sizeof(rule.attr);
	flow = ibv_create_flow(qp, &rule.attr);
	if (!flow && rule.attr.type == IBV_FLOW_ATTR_ALL_DEFAULT && is_on_stock())
		skip("this mlx5_ib refuses every default rule");
	return must_get(flow);
}

static void talk(const struct end *talker, struct frame_wish wish, int flags)
{
	struct ibv_sge sge = sge_of(talker, 0, 0);
	struct ibv_send_wr wr = { 0, NULL, &sge, 1, IBV_WR_SEND, flags };

	sge.length = frame_build(talker->buffer, &wish, talker->buffer + PAYLOAD_AT, 333);
	post(talker->qp, wr);
	await(talker->cq);
}

/* Passes over what the netdevs send by themselves. */
static struct ibv_wc require_frame(const struct end *listener, struct frame_wish wish,
				   const u8 *payload, u32 length)
{
	u8 expected[SLOT], *frame;
	struct ibv_wc wc;

	do {
		wc = await(listener->cq);
		frame = (u8 *)wc.wr_id;
	} while (memcmp(frame + SOURCE_MAC_AT, frame_mac, sizeof(frame_mac)));
	require_eq(wc.byte_len, frame_build(expected, &wish, payload, length));
	must(memcmp(frame, expected, wc.byte_len));
	return wc;
}

static struct ibv_wc require_heard(const struct end *listener, const struct end *talker,
				   struct frame_wish wish)
{
	return require_frame(listener, wish, talker->buffer + PAYLOAD_AT, 333);
}

/* Frames that differ in one field go first, so the first to arrive must be the last sent. */
static void rules_match_each_field(void)
{
	struct end talker = talker_new(), listener = listener_new(0);

	for (int kind = 0; kind < 8; kind++) {
		struct frame_wish wish = plain, near[6];
		struct ibv_flow *flow;

		wish.ipv6 = kind & 1;
		wish.protocol = kind & 2 ? IPPROTO_TCP : IPPROTO_UDP;
		wish.vlan = kind & 4 ? 5 : 0;
		for (size_t i = 0; i < ARRAY_SIZE(near); i++)
			near[i] = wish;
		near[0].station++;
		near[1].host++;
		near[2].port++;
		near[3].ipv6 ^= true;
		near[4].protocol ^= IPPROTO_TCP ^ IPPROTO_UDP;
		near[5].vlan++;

		flow = steer(listener.qp, exact_rule(&wish));
		for (size_t i = 0; i < ARRAY_SIZE(near) - !wish.vlan; i++)
			talk(&talker, near[i], 0);
		talk(&talker, wish, 0);
		require_heard(&listener, &talker, wish);
		must(ibv_destroy_flow(flow));
		talk(&talker, wish, 0);
	}
}

static void priorities_drops_and_leftovers(void)
{
	struct end talker = talker_new(), watcher = listener_new(0), first = listener_new(0);
	struct end second = listener_new(0), rest = listener_new(0);
	struct ibv_flow_spec_action_drop drop = { IBV_FLOW_SPEC_ACTION_DROP, sizeof(drop) };
	struct frame_wish other_port = plain, dropped = plain, stranger = plain;
	struct rule rule = station_rule(plain.station, 0);

	other_port.port = 7001;
	dropped.port = 7002;
	stranger.station = 9;
	rule.attr.priority = 5;
	steer(second.qp, rule);
	rule.attr.priority = 0;
	rule.attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	steer(watcher.qp, rule);
	rule = exact_rule(&plain);
	rule.attr.priority = 1;
	steer(first.qp, rule);
	rule = exact_rule(&dropped);
	add_spec(&rule, &drop, sizeof(drop));
	steer(first.qp, rule);
	steer(rest.qp, (struct rule){ .attr.type = IBV_FLOW_ATTR_ALL_DEFAULT });

	talk(&talker, dropped, 0);
	talk(&talker, plain, 0);
	talk(&talker, other_port, 0);
	talk(&talker, stranger, 0);
	require_heard(&watcher, &talker, dropped);
	require_heard(&watcher, &talker, plain);
	require_heard(&first, &talker, plain);
	require_heard(&second, &talker, other_port);
	require_heard(&rest, &talker, stranger);
}

static void multicast_reaches_every_subscriber(void)
{
	struct end talker = talker_new(), listeners[] = { listener_new(0), listener_new(0) };
	struct rule rule = station_rule(plain.station, 0);
	struct frame_wish wish = plain;

	wish.multicast = true;
	((struct ibv_flow_spec_eth *)rule.specs)->val.dst_mac[0] |= 1;
	for (; rule.attr.priority < ARRAY_SIZE(listeners); rule.attr.priority++)
		steer(listeners[rule.attr.priority].qp, rule);
	talk(&talker, wish, 0);
	require_heard(&listeners[0], &talker, wish);
	require_heard(&listeners[1], &talker, wish);
}

/* The destination MAC starts at byte 8 of the card's match. */
static void matchers_steer_and_drop(void)
{
	struct end talker = talker_new(), listener = listener_new(0);
	struct mlx5dv_flow_match_parameters *match = must_get(calloc(1, PAGE));
	struct mlx5dv_flow_matcher_attr wish = { .match_criteria_enable = 1, .match_mask = match };
	struct mlx5dv_flow_action_attr action = { MLX5DV_FLOW_ACTION_DROP };
	u8 *mac = (u8 *)match->match_buf + 8;
	struct mlx5dv_flow_matcher *matcher;
	struct frame_wish second = plain;

	match->match_sz = 64;
	memset(mac, 0xff, sizeof(frame_mac));
	matcher = must_get(mlx5dv_create_flow_matcher(listener.context, &wish));
	steer(listener.qp, (struct rule){ .attr.type = IBV_FLOW_ATTR_ALL_DEFAULT });

	memcpy(mac, frame_mac, sizeof(frame_mac));
	mac[5] = plain.station;
	must_get(mlx5dv_create_flow(matcher, match, 1, &action));
	listener.qp = qp_new(&listener, raw_wish(&listener));
	qp_connect(listener.qp, &listener);
	post_receive(&listener, sge_of(&listener, SLOTS * SLOT, SLOT));
	action = (struct mlx5dv_flow_action_attr){ MLX5DV_FLOW_ACTION_DEST_IBV_QP,
						   .qp = listener.qp };
	mac[5] = ++second.station;
	must_get(mlx5dv_create_flow(matcher, match, 1, &action));

	talk(&talker, plain, 0);
	talk(&talker, second, 0);
	require_eq(require_heard(&listener, &talker, second).wr_id,
		   (uintptr_t)listener.buffer + SLOTS * SLOT);

	mac[-1] = 1;
	require(!mlx5dv_create_flow(matcher, match, 1, &action));
	require_eq(errno, EINVAL);
}

/* An XRC target's handle is not the driver's own QP. */
static void rules_lead_only_to_raw_qps(void)
{
	struct end end = listener_new(0);
	struct mlx5dv_flow_match_parameters *match = must_get(calloc(1, PAGE));
	struct mlx5dv_flow_matcher_attr wish = { .match_mask = match };
	struct ibv_qp_init_attr_ex target = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = xrcd_new(&end),
	};
	struct ibv_qp *qps[] = { qp_new(&end, qp_wish(&end, IBV_QPT_RC)), qp_new(&end, target) };
	struct mlx5dv_flow_matcher *matcher;

	match->match_sz = 64;
	matcher = must_get(mlx5dv_create_flow_matcher(end.context, &wish));
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		struct mlx5dv_flow_action_attr action = { MLX5DV_FLOW_ACTION_DEST_IBV_QP,
							  .qp = qps[i] };

		require(!mlx5dv_create_flow(matcher, match, 1, &action));
		require_eq(errno, is_on_stock() ? EINVAL : EOPNOTSUPP);
	}
}

/* This is the rule that libpcap asks for. */
static void capture(void)
{
	struct end talker = talker_new(), listener = listener_new(0);

	steer(listener.qp, (struct rule){ .attr.type = IBV_FLOW_ATTR_SNIFFER });
	talk(&talker, plain, 0);
	require_heard(&listener, &talker, plain);
}

static void checksums_and_vlan_stripping(void)
{
	struct end talker = talker_new(), listener = listener_new(IBV_QP_CREATE_CVLAN_STRIPPING);
	struct frame_wish blank = plain;

	steer(listener.qp, station_rule(plain.station, 0));
	blank.without_checksums = true;
	talk(&talker, blank, 0);
	require(!(require_heard(&listener, &talker, blank).wc_flags & IBV_WC_IP_CSUM_OK));
	blank.vlan = 5;
	talk(&talker, blank, IBV_SEND_IP_CSUM);
	require(require_heard(&listener, &talker, plain).wc_flags & IBV_WC_IP_CSUM_OK);
}

static void segmentation(void)
{
	struct end talker = talker_new(), listener = listener_new(0);
	struct ibv_sge sge = sge_of(&talker, PAYLOAD_AT, 5500);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_TSO };
	struct frame_wish wish = plain;

	steer(listener.qp, station_rule(plain.station, 0));
	wish.protocol = IPPROTO_TCP;
	wr.send_flags = IBV_SEND_IP_CSUM;
	wr.tso.hdr = talker.buffer;
	wr.tso.hdr_sz = frame_build(talker.buffer, &wish, talker.buffer, 0);
	wr.tso.mss = 1000;
	post(talker.qp, wr);
	for (; wish.sequence < 5500; wish.sequence += 1000, wish.id++)
		require_frame(&listener, wish, talker.buffer + PAYLOAD_AT + wish.sequence,
			      wish.sequence < 5000 ? 1000 : 500);
}

static u32 toeplitz(const u8 *input, int length)
{
	u32 window = ntohl(*(u32 *)hash_key), hash = 0;

	for (int bit = 0; bit < 8 * length; bit++) {
		hash ^= input[bit / 8] << bit % 8 & 0x80 ? window : 0;
		window = window << 1 | (hash_key[4 + bit / 8] >> (7 - bit % 8) & 1);
	}
	return hash;
}

static struct ibv_wq *wq_new(struct end *end)
{
	struct ibv_wq_init_attr wish = { NULL, IBV_WQT_RQ, SLOTS, 1, end->pd };
	struct ibv_wq_attr attr = { IBV_WQ_ATTR_STATE, IBV_WQS_RDY };
	struct ibv_wq *wq;

	end->cq = must_get(ibv_create_cq(end->context, SLOTS, NULL, NULL, 0));
	wish.cq = end->cq;
	wq = must_get(ibv_create_wq(end->context, &wish));
	must(ibv_modify_wq(wq, &attr));
	for (int i = 0; i < SLOTS; i++) {
		struct ibv_sge sge = sge_of(end, i * SLOT, SLOT);
		struct ibv_recv_wr wr = { sge.addr, NULL, &sge, 1 }, *bad;

		must(ibv_post_wq_recv(wq, &wr, &bad));
	}
	return wq;
}

static void hashing_chooses_the_queue(void)
{
	static const u8 vector[] = { 66, 9, 149, 187, 161, 142, 100, 80, 0x0a, 0xea, 0x06, 0xe6 };
	struct end talker = talker_new(), base = end_new(false),
		   queues[] = { base, base, base, base };
	struct ibv_qp_init_attr_ex wish = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.pd = base.pd,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(hash_key), hash_key,
				  IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_SRC_PORT_UDP },
	};
	struct ibv_wq *wqs[ARRAY_SIZE(queues)];
	struct ibv_rwq_ind_table_init_attr table = { 2, wqs };
	struct ibv_wq_attr strip = { IBV_WQ_ATTR_FLAGS, .flags = IBV_WQ_FLAGS_CVLAN_STRIPPING,
				     .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING };

	require_eq(toeplitz(vector, sizeof(vector)), 0x51ccc178);
	for (size_t i = 0; i < ARRAY_SIZE(wqs); i++) {
		wqs[i] = wq_new(&queues[i]);
		must(ibv_modify_wq(wqs[i], &strip));
	}
	wish.rwq_ind_tbl = must_get(ibv_create_rwq_ind_table(base.context, &table));
	steer(qp_new(&base, wish), station_rule(plain.station, 0));

	for (int i = 0; i < SLOTS; i++) {
		struct frame_wish frame = plain;
		u8 input[] = { 198, 51, 100, random(), random(), random() };

		frame.host = input[3];
		frame.source_port = input[4] << 8 | input[5];
		frame.vlan = i % 2;
		talk(&talker, frame, 0);
		frame.vlan = 0;
		require_heard(&queues[toeplitz(input, sizeof(input)) % 4], &talker, frame);
	}
}

static void errors_flush_and_reset_recovers(void)
{
	struct end talker = talker_new(), listener = listener_new(0);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	steer(listener.qp, station_rule(plain.station, 0));
	post_send(&talker, (struct ibv_sge){ (uintptr_t)talker.buffer, 100, talker.mr->lkey + 1 });
	await_status(talker.cq, IBV_WC_LOC_PROT_ERR);
	must(ibv_query_qp(talker.qp, &attr, IBV_QP_STATE, &init));
	require_eq(attr.qp_state, IBV_QPS_SQE);
	qp_connect(talker.qp, &talker);
	talk(&talker, plain, 0);
	require_heard(&listener, &talker, plain);

	attr.qp_state = IBV_QPS_ERR;
	must(ibv_modify_qp(listener.qp, &attr, IBV_QP_STATE));
	for (int i = 1; i < SLOTS; i++)
		await_status(listener.cq, IBV_WC_WR_FLUSH_ERR);
}

const struct test_case ethernet_cases[] = {
	CASE(rules_match_each_field),
	CASE(priorities_drops_and_leftovers),
	CASE(multicast_reaches_every_subscriber),
	CASE(matchers_steer_and_drop),
	CASE(rules_lead_only_to_raw_qps),
	CASE(capture),
	CASE(checksums_and_vlan_stripping),
	CASE(segmentation),
	CASE(hashing_chooses_the_queue),
	CASE(errors_flush_and_reset_recovers),
	{}
};
