// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/in.h>

#include "base/checksum.h"
#include "card/performance.h"
#include "transport/bond.h"
#include "transport/offload.h"
#include "transport/receive.h"
#include "transport/steering.h"

#define OUTER(name) FIELD(fte_match_param, outer_headers.name)
#define SET_OUTER(match, name, value) field_set(match, (struct field)OUTER(name), value)
#define OUTER_AT(match, name) AT(fte_match_param, match, outer_headers.name)

/* The parts of a CQE that libmlx5's header leaves unnamed. */
#define CQE_HASH_AT 12
#define CQE_HASH_TYPE_AT 16
#define CQE_CHECKSUM_AT 20
#define CQE_HASHED_IP 0x04
#define CQE_VLAN_STRIPPED 0x01
#define CQE_TCP 0x10
#define CQE_UDP 0x20

struct frame {
	struct card *card;
	const u8 *bytes;
	u32 length;
	struct headers headers;
	/* The sender's transport domain, or zero for a frame off the wire. */
	u32 domain;
	/* It came in by port 2 of a bond, and is in the tables of port 1. */
	bool is_lent;
	u8 match[MATCH_BYTES];
	/* Of IPoIB only. */
	const struct packet *packet;
	u32 underlay_qpn;
};

void steering_known_fields(u8 *match)
{
	static const struct field known[] = {
		OUTER(smac_47_16), OUTER(smac_15_0), OUTER(dmac_47_16), OUTER(dmac_15_0),
		OUTER(ethertype), OUTER(first_prio), OUTER(first_cfi), OUTER(first_vid),
		OUTER(cvlan_tag), OUTER(svlan_tag), OUTER(ip_protocol), OUTER(ip_dscp),
		OUTER(ip_ecn), OUTER(ip_version), OUTER(tcp_sport), OUTER(tcp_dport),
		OUTER(udp_sport), OUTER(udp_dport), OUTER(src_ipv4_src_ipv6),
		OUTER(dst_ipv4_dst_ipv6),
		FIELD(fte_match_param, misc_parameters.outer_ipv6_flow_label),
	};
	u8 ones[MATCH_BYTES];

	memset(ones, 0xff, MATCH_BYTES);
	memset(match, 0, MATCH_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		field_copy(match, ones, known[i]);
}

static u32 address_bytes(const struct headers *h)
{
	return h->version == 4 ? 4 : 16;
}

/* The source address, which the destination follows. */
static const u8 *addresses_of(const struct frame *frame)
{
	return frame->bytes + frame->headers.network + (frame->headers.version == 4 ? 12 : 8);
}

static void describe_ip(struct frame *frame)
{
	const struct headers *h = &frame->headers;
	const u8 *ip = frame->bytes + h->network;
	u8 class = h->version == 4 ? ip[1] : load16(ip) >> 4;
	u32 size = address_bytes(h);
	u8 *match = frame->match;

	SET_OUTER(match, ip_version, h->version);
	SET_OUTER(match, ip_protocol, h->protocol);
	SET_OUTER(match, ip_dscp, class >> 2);
	SET_OUTER(match, ip_ecn, class & 3);
	memcpy(OUTER_AT(match, src_ipv4_src_ipv6) + GID_BYTES - size, addresses_of(frame), size);
	memcpy(OUTER_AT(match, dst_ipv4_dst_ipv6) + GID_BYTES - size, addresses_of(frame) + size,
	       size);
	if (h->version == 6)
		SET(fte_match_param, match, misc_parameters.outer_ipv6_flow_label,
		    load32(ip) & MASK(20));
	if (h->checksum)
		memcpy(h->protocol == IPPROTO_TCP ? OUTER_AT(match, tcp_sport) :
						    OUTER_AT(match, udp_sport),
		       frame->bytes + h->transport, 4);
}

static enum link link_of(const struct frame *frame)
{
	return frame->packet ? LINK_IPOIB : LINK_ETHERNET;
}

static void describe(struct frame *frame)
{
	const struct headers *h = &frame->headers;

	frame->headers = offload_parse(link_of(frame), frame->bytes, frame->length);
	if (!frame->packet) {
		memcpy(OUTER_AT(frame->match, dmac_47_16), frame->bytes, MAC_BYTES);
		memcpy(OUTER_AT(frame->match, smac_47_16), frame->bytes + MAC_BYTES, MAC_BYTES);
	}
	SET_OUTER(frame->match, ethertype, h->type);
	SET_OUTER(frame->match, cvlan_tag, h->tagged);
	if (h->tagged)
		memcpy(OUTER_AT(frame->match, first_prio), frame->bytes + ETHERNET_TYPE_AT + 2, 2);
	if (h->version)
		describe_ip(frame);
}

/* The netdev's other function, a folded XOR, is modelled by this one too. */
static u32 toeplitz(const u8 *key, const u8 *input, u32 length)
{
	u32 hash = 0;

	for (u32 bit = 0; bit < 8 * length; bit++)
		if (input[bit / 8] & 0x80 >> bit % 8)
			hash ^= ((u64)load32(key + bit / 8) << 8 | key[bit / 8 + 4]) >>
				(8 - bit % 8);
	return hash;
}

static u32 hash_of(const struct tir *tir, const struct frame *frame)
{
	const u8 *selector = AT(tirc, tir->context, rx_hash_field_selector_outer);
	u32 selected = GET(rx_hash_field_select, selector, selected_fields), length = 0;
	u8 protocol = GET(rx_hash_field_select, selector, l4_prot_type) ? IPPROTO_UDP : IPPROTO_TCP;
	const struct headers *h = &frame->headers;
	u8 input[HASH_KEY_BYTES];

	if (h->version != (GET(rx_hash_field_select, selector, l3_prot_type) ? 6 : 4))
		return 0;
	if (!h->checksum || h->protocol != protocol)
		selected &= MASK(2);
	/* The four bits select the two addresses and then the two ports. */
	for (u32 field = 0; field < 4; field++) {
		u32 size = field < 2 ? address_bytes(h) : 2;
		const u8 *pair = field < 2 ? addresses_of(frame) : frame->bytes + h->transport;

		if (selected & BIT(field)) {
			memcpy(input + length, pair + field % 2 * size, size);
			length += size;
		}
	}
	return toeplitz(AT(tirc, tir->context, rx_hash_toeplitz_key), input, length);
}

static void describe_in_cqe(struct wide_cqe *entry, const struct frame *frame, u32 hash)
{
	const struct headers *h = &frame->headers;
	u8 *bytes = (u8 *)&entry->cqe;

	memset(bytes, 0, offsetof(struct mlx5_cqe64, srqn_uidx));
	memset(&entry->cqe.imm_inval_pkey, 0, 8);
	entry->cqe.hds_ip_ext = MLX5_CQE_L2_OK |
				offload_good_checksums(link_of(frame), frame->bytes, frame->length);
	if (!h->version)
		return;
	entry->cqe.l4_hdr_type_etc = (h->version == 4 ? MLX5_CQE_L3_HDR_TYPE_IPV4 :
							MLX5_CQE_L3_HDR_TYPE_IPV6) << 2;
	if (h->checksum)
		entry->cqe.l4_hdr_type_etc |= h->protocol == IPPROTO_TCP ? CQE_TCP : CQE_UDP;
	store32(bytes + CQE_HASH_AT, hash);
	bytes[CQE_HASH_TYPE_AT] = hash ? CQE_HASHED_IP : 0;
	store16(bytes + CQE_CHECKSUM_AT,
		internet_sum(0, frame->bytes + h->network, h->end - h->network));
}

static bool scatter(const struct sgl *sgl, const struct frame *frame, u32 cut)
{
	u8 grh[GRH_BYTES];

	if (!frame->packet)
		return sgl_scatter(sgl, 0, frame->bytes, ETHERNET_TYPE_AT) &&
		       sgl_scatter(sgl, ETHERNET_TYPE_AT, frame->bytes + ETHERNET_TYPE_AT + cut,
				   frame->length - cut - ETHERNET_TYPE_AT);
	packet_write_grh(frame->card, frame->packet, grh);
	return sgl_scatter(sgl, 0, grh, GRH_BYTES) &&
	       sgl_scatter(sgl, GRH_BYTES, frame->bytes, frame->length);
}

/* A frame that finds no receive is dropped. */
static void enter_rq(struct qp *rq, const struct frame *frame, u32 hash, u32 tag)
{
	u32 cut = rq->strips_vlan && frame->headers.tagged ? VLAN_TAG_BYTES : 0;
	enum outcome outcome = OUTCOME_SUCCESS;
	u32 length = frame->length - cut + (frame->packet ? GRH_BYTES : 0);
	struct wide_cqe entry;
	struct sgl sgl;

	if (rq->state != MLX5_QPC_STATE_RTS)
		return;
	if (!receive_take(rq)) {
		QP_COUNT(rq, out_of_buffer);
		return;
	}
	sgl = receive_sgl(rq);
	if (length > sgl.length) {
		broken(RULE_MESSAGE, sgl.owner.culprit, "%u bytes came for a receive of %llu",
		       length, sgl.length);
		outcome = OUTCOME_LOCAL_LENGTH;
	} else if (!scatter(&sgl, frame, cut)) {
		outcome = OUTCOME_SCATTER_REFUSED;
	}
	if (outcome) {
		receive_fail(rq, outcome);
		qp_fail(rq, MLX5_QPC_STATE_ERR);
		return;
	}

	cqe_begin(&entry, rq, MLX5_CQE_RESP_SEND, rq->inbound.receive.counter);
	describe_in_cqe(&entry, frame, hash);
	entry.cqe.byte_cnt = htobe32(length);
	entry.cqe.sop_drop_qpn = htobe32(frame->packet ? frame->underlay_qpn : tag);
	if (frame->packet)
		packet_describe(frame->card, frame->packet, &entry.cqe);
	if (cut) {
		entry.cqe.l4_hdr_type_etc |= CQE_VLAN_STRIPPED;
		entry.cqe.vlan_info = htobe16(load16(frame->bytes + ETHERNET_TYPE_AT + 2));
	}
	receive_complete(rq, &entry, false);
}

static bool is_multicast(const u8 *bytes)
{
	return bytes[0] & 1;
}

static void enter_tir(const struct tir *tir, const struct frame *frame, u32 tag)
{
	u32 rqn = TIRC(tir, inline_rqn), hash = 0;

	/* The field's two bits let in the domain's own unicast and multicast frames. */
	if (frame->domain == TIRC(tir, transport_domain) &&
	    !(TIRC(tir, self_lb_block) & BIT(is_multicast(frame->bytes))))
		return;
	if (TIRC(tir, disp_type) == MLX5_TIRC_DISP_TYPE_INDIRECT) {
		const struct rqt *rqt = object_find(frame->card, KIND_RQT,
						    TIRC(tir, indirect_table));

		hash = hash_of(tir, frame);
		rqn = rqt->queues[hash % rqt->count];
	}
	enter_rq(object_find(frame->card, KIND_RQ, rqn), frame, hash, tag);
}

bool steering_matches(const struct card *card, const struct flow_entry *entry, const u8 *match)
{
	const struct flow_group *group = object_find(card, KIND_FLOW_GROUP, entry->group);

	for (u32 at = 0; at < MATCH_BYTES; at++)
		if ((match[at] & group->mask[at]) != entry->value[at])
			return false;
	return true;
}

static void enter_table(u32 number, const struct frame *frame, u32 tag)
{
	const struct flow_table *table = object_find(frame->card, KIND_FLOW_TABLE, number);
	const struct flow_entry *entry;

	if (!table)
		return;
	if (table->is_demux && frame->is_lent) {
		struct frame returned = *frame;

		returned.card = frame->card->sibling;
		returned.is_lent = false;
		enter_table(returned.card->port.root_tables[TABLE_RECEIVE], &returned, 0);
		return;
	}
	TAILQ_FOREACH(entry, &table->entries, link)
		if (steering_matches(frame->card, entry, frame->match))
			break;
	if (!entry) {
		const struct flow_table *next = object_find(frame->card, KIND_FLOW_TABLE,
							    table->on_miss);

		/* Its number may have gone to another table. */
		if (next && next->level > table->level)
			enter_table(table->on_miss, frame, tag);
		return;
	}
	if (entry->counter) {
		struct flow_counters *bulk = object_find(frame->card, KIND_FLOW_COUNTER,
							 entry->counter >> LOG_MAX_BULK);
		struct traffic *traffic = &bulk->traffic[entry->counter & MASK(LOG_MAX_BULK)];

		traffic->packets++;
		traffic->bytes += frame->length;
	}
	for (u32 i = 0; i < entry->destination_count; i++) {
		const struct destination *to = &entry->destinations[i];

		if (to->kind == KIND_TIR)
			enter_tir(object_find(frame->card, KIND_TIR, to->number), frame,
				  entry->tag ?: tag);
		else
			enter_table(to->number, frame, entry->tag ?: tag);
	}
}

static void steer(struct frame *frame, struct card *card, enum table_type type, u32 domain)
{
	frame->card = card;
	frame->domain = domain;
	enter_table(card->port.root_tables[type], frame, 0);
}

static bool loops_back(const struct port *port, const u8 *bytes)
{
	return is_multicast(bytes) ? !GET(nic_vport_context, port->vport, disable_mc_local_lb) :
				     !GET(nic_vport_context, port->vport, disable_uc_local_lb);
}

static void arrive(struct frame *frame, struct card *card)
{
	if (!card || !card_has_link(card) || frame->length > card->port.mtu)
		return;
	if (card->sibling && card->sibling->port.bond.joins_vports) {
		card = card->sibling;
		frame->is_lent = true;
	}
	steer(frame, card, TABLE_SNIFF_IN, 0);
	steer(frame, card, TABLE_RECEIVE, 0);
}

void ethernet_transmit(const struct qp *sq, const u8 *bytes, u32 length)
{
	struct frame frame = { .bytes = bytes, .length = length };
	struct card *card = sq->object.card;
	u32 port;

	if (length < ETHERNET_TYPE_AT + 2 || length > card->port.mtu)
		return;
	describe(&frame);
	steer(&frame, card, TABLE_SNIFF_OUT, 0);
	if (loops_back(&card->port, bytes))
		steer(&frame, card, TABLE_RECEIVE, sq->transport_domain);
	port = bond_choose_port(sq, frame.match);
	if (!port || !card_has_link(bond_exit(card, port)))
		return;
	card->packets_by_port[port - 1]++;
	arrive(&frame, bond_exit(card, port)->peer);
}

void ipoib_receive(const struct qp *underlay, const struct packet *packet)
{
	struct frame frame = {
		.card = underlay->object.card,
		.bytes = packet->payload,
		.length = packet->length,
		.packet = packet,
		.underlay_qpn = underlay->object.number,
	};

	describe(&frame);
	enter_table(underlay->root_table, &frame, 0);
}
