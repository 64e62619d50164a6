// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_vlan.h>

#include "ethernet/match.h"

#define MULTICAST_BIT	BIT(24)
/* Each bit of match_criteria_enable stands for a part of this size. */
#define PART_WORDS	MLX5_ST_SZ_DW(fte_match_set_lyr_2_4)
#define MAX_TAG		GENMASK(23, 0)

struct field {
	u32 offset;
	u32 bits;
};

#define FIELD(...) ((struct field){ __mlx5_bit_off(fte_match_param, __VA_ARGS__), \
				    __mlx5_bit_sz(fte_match_param, __VA_ARGS__) })
#define HEADER(name) FIELD(outer_headers.name)
#define BYTE_OF(name) MLX5_BYTE_OFF(fte_match_param, outer_headers.name)

/* Adds to what a field within one word must hold. */
static void match_field(struct mlxr_match *match, struct field field, u32 mask, u32 value)
{
	__be32 *masks = (__be32 *)match->spec.match_criteria + field.offset / 32;
	__be32 *values = (__be32 *)match->spec.match_value + field.offset / 32;
	u32 shift = 32 - field.offset % 32 - field.bits;
	__be32 new_mask = cpu_to_be32((mask & GENMASK(field.bits - 1, 0)) << shift);
	__be32 new_value = cpu_to_be32(value << shift) & new_mask;

	if ((*values ^ new_value) & *masks & new_mask)
		match->contradicts = true;
	*masks |= new_mask;
	*values |= new_value;
	if (new_mask)
		match->spec.match_criteria_enable |= BIT(field.offset / 32 / PART_WORDS);
}

static void match_bytes(struct mlxr_match *match, u32 byte, const void *mask, const void *value,
			u32 length)
{
	u32 i;

	for (i = 0; i < length; i++)
		match_field(match, (struct field){ 8 * (byte + i), 8 }, ((const u8 *)mask)[i],
			    ((const u8 *)value)[i]);
}

/* Both sides of a filter hold the field in network order. */
#define MATCH_BYTES(match, byte, filter, ...) ({ \
	typeof(filter) sides = (filter); \
	match_bytes(match, byte, &sides->mask.__VA_ARGS__, &sides->val.__VA_ARGS__, \
		     sizeof(sides->val.__VA_ARGS__)); \
})

static void match_ip(struct mlxr_match *match, u16 ethertype, u8 class_mask, u8 class)
{
	match_field(match, HEADER(ethertype), U16_MAX, ethertype);
	match_field(match, HEADER(ip_dscp), class_mask >> 2, class >> 2);
	match_field(match, HEADER(ip_ecn), class_mask, class);
}

/* Each returns whether the card can match all that the specification names. */
static bool match_ethernet(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	MATCH_BYTES(match, BYTE_OF(dmac_47_16), &spec->eth, dst_mac);
	MATCH_BYTES(match, BYTE_OF(smac_47_16), &spec->eth, src_mac);
	MATCH_BYTES(match, BYTE_OF(ethertype), &spec->eth, ether_type);
	/* Priority, CFI and VLAN lie as they do in the tag. */
	MATCH_BYTES(match, BYTE_OF(first_prio), &spec->eth, vlan_tag);
	match_field(match, HEADER(cvlan_tag), !!spec->eth.mask.vlan_tag, 1);
	return true;
}

static bool match_ipv4(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	match_ip(match, ETH_P_IP, spec->ipv4.mask.tos, spec->ipv4.val.tos);
	MATCH_BYTES(match, BYTE_OF(ip_protocol), &spec->ipv4, proto);
	MATCH_BYTES(match, BYTE_OF(src_ipv4_src_ipv6.ipv4_layout.ipv4), &spec->ipv4, src_ip);
	MATCH_BYTES(match, BYTE_OF(dst_ipv4_dst_ipv6.ipv4_layout.ipv4), &spec->ipv4, dst_ip);
	return !spec->ipv4.mask.ttl && !spec->ipv4.mask.flags;
}

static bool match_ipv6(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	match_ip(match, ETH_P_IPV6, spec->ipv6.mask.traffic_class, spec->ipv6.val.traffic_class);
	MATCH_BYTES(match, BYTE_OF(ip_protocol), &spec->ipv6, next_hdr);
	MATCH_BYTES(match, BYTE_OF(src_ipv4_src_ipv6), &spec->ipv6, src_ip);
	MATCH_BYTES(match, BYTE_OF(dst_ipv4_dst_ipv6), &spec->ipv6, dst_ip);
	match_field(match, FIELD(misc_parameters.outer_ipv6_flow_label),
		    be32_to_cpu(spec->ipv6.mask.flow_label),
		    be32_to_cpu(spec->ipv6.val.flow_label));
	return !spec->ipv6.mask.hop_limit;
}

static bool match_ports(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	bool is_tcp = spec->type == IB_FLOW_SPEC_TCP;

	match_field(match, HEADER(ip_protocol), U8_MAX, is_tcp ? IPPROTO_TCP : IPPROTO_UDP);
	MATCH_BYTES(match, is_tcp ? BYTE_OF(tcp_sport) : BYTE_OF(udp_sport), &spec->tcp_udp,
		    src_port);
	MATCH_BYTES(match, is_tcp ? BYTE_OF(tcp_dport) : BYTE_OF(udp_dport), &spec->tcp_udp,
		    dst_port);
	return true;
}

bool mlxr_match_tag(struct mlxr_match *match, u32 tag)
{
	match->spec.flow_context.flags |= FLOW_CONTEXT_HAS_TAG;
	match->spec.flow_context.flow_tag = tag;
	return tag <= MAX_TAG;
}

static bool act_tag(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	return mlxr_match_tag(match, spec->flow_tag.tag_id);
}

static bool act_drop(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	match->drops = true;
	return true;
}

static const struct {
	u32 type;
	bool (*add)(struct mlxr_match *match, const union ib_flow_spec *spec);
} specs[] = {
	{ IB_FLOW_SPEC_ETH, match_ethernet },
	{ IB_FLOW_SPEC_IPV4, match_ipv4 },
	{ IB_FLOW_SPEC_IPV6, match_ipv6 },
	{ IB_FLOW_SPEC_TCP, match_ports },
	{ IB_FLOW_SPEC_UDP, match_ports },
	{ IB_FLOW_SPEC_ACTION_TAG, act_tag },
	{ IB_FLOW_SPEC_ACTION_DROP, act_drop },
};

static bool add_spec(struct mlxr_match *match, const union ib_flow_spec *spec)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(specs); i++)
		if (specs[i].type == spec->type)
			return specs[i].add(match, spec);
	return false;
}

int mlxr_match_specs(struct mlxr_match *match, const struct ib_flow_attr *attr,
		     struct mlxr_refusal *why)
{
	/* The specifications are packed by their own sizes. */
	const union ib_flow_spec *spec = attr->flows;
	int i;

	for (i = 0; i < attr->num_of_specs; i++, spec = (const void *)spec + spec->size) {
		if (!add_spec(match, spec))
			return mlxr_refuse_value(why, -EOPNOTSUPP,
						 "the device lacks fields of spec type" AS_HEX,
						 spec->type);
		if (match->contradicts)
			return mlxr_refuse_value(why, -EINVAL,
						 "an earlier spec contradicts that of type" AS_HEX,
						 spec->type);
	}
	return 0;
}

int mlxr_match_check_given(struct mlxr_match *match, struct mlxr_refusal *why)
{
	struct mlx5_flow_spec *spec = &match->spec;
	int word;

	for (word = 0; word < ARRAY_SIZE(spec->match_value); word++) {
		if (spec->match_value[word] & ~spec->match_criteria[word])
			return mlxr_refuse_value(why, -EINVAL, "the value exceeds the mask in word",
						 word);
		if (!(spec->match_criteria_enable & BIT(word / PART_WORDS))) {
			spec->match_criteria[word] = 0;
			spec->match_value[word] = 0;
		}
	}
	return 0;
}

void mlxr_match_cast(struct mlxr_match *match, bool multicast)
{
	memset(match, 0, sizeof(*match));
	match_field(match, HEADER(dmac_47_16), MULTICAST_BIT, multicast ? MULTICAST_BIT : 0);
}

bool mlxr_match_is_multicast(const struct mlxr_match *match)
{
	const void *headers = MLX5_ADDR_OF(fte_match_param, match->spec.match_value, outer_headers);
	const __be32 *ipv4 = headers + BYTE_OF(dst_ipv4_dst_ipv6.ipv4_layout.ipv4);

	return MLX5_GET(fte_match_set_lyr_2_4, headers, dmac_47_16) & MULTICAST_BIT ||
	       (MLX5_GET(fte_match_set_lyr_2_4, headers, ethertype) == ETH_P_IP &&
		ipv4_is_multicast(*ipv4));
}
