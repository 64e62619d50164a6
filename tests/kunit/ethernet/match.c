// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The match that a flow's specifications become, written out from the hardware's layout. */
#include <ethernet/match.c>

#include "fixture.h"

struct flow {
	struct mlxr_match match;
	struct mlxr_refusal why;
	struct ib_flow_attr *attr;
	void *end;
};

static struct flow *flow_new(struct kunit *test)
{
	struct flow *flow = kunit_kzalloc(test, sizeof(*flow), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, flow);
	flow->attr = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, flow->attr);
	flow->end = flow->attr->flows;
	return flow;
}

static union ib_flow_spec *append(struct flow *flow, u32 type, u16 size)
{
	union ib_flow_spec *spec = flow->end;

	spec->type = type;
	spec->size = size;
	flow->end += size;
	flow->attr->num_of_specs++;
	return spec;
}

#define APPEND(flow, type, name) \
	((struct ib_flow_spec_##name *)append(flow, IB_FLOW_SPEC_##type, \
					      sizeof(struct ib_flow_spec_##name)))

static int build(struct flow *flow)
{
	memset(&flow->match, 0, sizeof(flow->match));
	return mlxr_match_specs(&flow->match, flow->attr, &flow->why);
}

static void every_layer_reaches_its_fields(struct kunit *test)
{
	struct flow *flow = flow_new(test);
	struct ib_flow_spec_eth *ethernet = APPEND(flow, ETH, eth);
	struct ib_flow_spec_ipv4 *ipv4 = APPEND(flow, IPV4, ipv4);
	struct ib_flow_spec_tcp_udp *udp = APPEND(flow, UDP, tcp_udp);

	memset(ethernet->val.dst_mac, 0xd2, ETH_ALEN);
	memset(ethernet->mask.dst_mac, 0xff, ETH_ALEN);
	/* Without a mask a value counts for nothing. */
	memset(ethernet->val.src_mac, 0x55, ETH_ALEN);
	ethernet->val.vlan_tag = cpu_to_be16(0xa123);
	ethernet->mask.vlan_tag = cpu_to_be16(0x0fff);
	ipv4->val.src_ip = cpu_to_be32(0x0a010203);
	ipv4->mask.src_ip = cpu_to_be32(0xffff0000);
	ipv4->val.tos = 0x6b;
	ipv4->mask.tos = 0xfc;
	udp->val.dst_port = cpu_to_be16(0x1234);
	udp->mask.dst_port = cpu_to_be16(0xffff);

	KUNIT_ASSERT_EQ(test, build(flow), 0);
	KUNIT_EXPECT_EQ(test, flow->match.spec.match_criteria_enable, 1);
	expect_hex(test, flow->match.spec.match_criteria,
		   "00000000 0000ffff ffffffff ffff0fff fffc8000 00000000 00000000 0000ffff\n"
		   "00000000 00000000 00000000 ffff0000 00000000 00000000 00000000 00000000");
	expect_hex(test, flow->match.spec.match_value,
		   "00000000 00000800 d2d2d2d2 d2d20123 11688000 00000000 00000000 00001234\n"
		   "00000000 00000000 00000000 0a010000 00000000 00000000 00000000 00000000");
	KUNIT_EXPECT_FALSE(test, mlxr_match_is_multicast(&flow->match));

	ipv4->val.dst_ip = cpu_to_be32(0xef010101);
	ipv4->mask.dst_ip = cpu_to_be32(0xffffffff);
	KUNIT_ASSERT_EQ(test, build(flow), 0);
	KUNIT_EXPECT_TRUE(test, mlxr_match_is_multicast(&flow->match));
}

static void flow_label_lies_in_the_second_part(struct kunit *test)
{
	struct flow *flow = flow_new(test);
	struct ib_flow_spec_ipv6 *ipv6 = APPEND(flow, IPV6, ipv6);

	ipv6->val.flow_label = cpu_to_be32(0xabcde);
	ipv6->mask.flow_label = cpu_to_be32(0xfffff);
	KUNIT_ASSERT_EQ(test, build(flow), 0);
	KUNIT_EXPECT_EQ(test, flow->match.spec.match_criteria_enable, 3);
	expect_hex(test, (u8 *)flow->match.spec.match_value + 64 + 28, "000abcde");
}

static void impossible_flows_are_refused(struct kunit *test)
{
	struct flow *flow = flow_new(test);
	struct ib_flow_spec_ipv4 *ipv4 = APPEND(flow, IPV4, ipv4);

	APPEND(flow, TCP, tcp_udp);
	ipv4->mask.proto = 0xff;
	ipv4->val.proto = IPPROTO_TCP;
	KUNIT_EXPECT_EQ(test, build(flow), 0);
	ipv4->val.proto = IPPROTO_UDP;
	KUNIT_EXPECT_EQ(test, build(flow), -EINVAL);
	KUNIT_EXPECT_EQ(test, flow->why.value, IB_FLOW_SPEC_TCP);
	ipv4->mask.ttl = 1;
	KUNIT_EXPECT_EQ(test, build(flow), -EOPNOTSUPP);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_layer_reaches_its_fields),
	KUNIT_CASE(flow_label_lies_in_the_second_part),
	KUNIT_CASE(impossible_flows_are_refused),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_match", .test_cases = cases };

kunit_test_suite(suite);
