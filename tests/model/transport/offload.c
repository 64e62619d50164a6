// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>
#include <netinet/in.h>

#include "base/checksum.h"
#include "base/layout.h"
#include "transport/offload.h"

#define IPOIB_HEADER 4
#define IPV4_HEADER 20
#define IPV6_HEADER 40
#define TCP_HEADER 20
#define UDP_HEADER 8
#define TCP_FIN_AND_PUSH 0x09

static struct headers parse_link(enum link link, const u8 *frame, u32 length)
{
	struct headers h = {};

	if (link == LINK_IPOIB && length >= IPOIB_HEADER)
		return (struct headers){ .type = load16(frame), .network = IPOIB_HEADER };
	if (link == LINK_IPOIB || length < ETHER_HDR_LEN)
		return h;
	h.tagged = load16(frame + ETHERNET_TYPE_AT) == ETHERTYPE_VLAN &&
		   length >= ETHER_HDR_LEN + VLAN_TAG_BYTES;
	h.network = ETHER_HDR_LEN + h.tagged * VLAN_TAG_BYTES;
	h.type = load16(frame + h.network - ETHER_TYPE_LEN);
	return h;
}

struct headers offload_parse(enum link link, const u8 *frame, u32 length)
{
	struct headers h = parse_link(link, frame, length);
	const u8 *ip = frame + h.network;

	if (h.type == ETHERTYPE_IP && length >= h.network + IPV4_HEADER) {
		h.version = 4;
		h.protocol = ip[9];
		h.transport = h.network + MAX((ip[0] & 0xf) * 4, IPV4_HEADER);
		h.end = h.network + load16(ip + 2);
	} else if (h.type == ETHERTYPE_IPV6 && length >= h.network + IPV6_HEADER) {
		h.version = 6;
		h.protocol = ip[6];
		h.transport = h.network + IPV6_HEADER;
		h.end = h.transport + load16(ip + 4);
	}
	if (h.transport > length)
		return parse_link(link, frame, length);
	if (h.end < h.transport || h.end > length)
		h.end = length;
	if (h.protocol == IPPROTO_TCP && h.transport + TCP_HEADER <= length)
		h.checksum = h.transport + 16;
	if (h.protocol == IPPROTO_UDP && h.transport + UDP_HEADER <= length)
		h.checksum = h.transport + 6;
	return h;
}

static u16 network_sum(const u8 *frame, const struct headers *h)
{
	return h->version == 4 ? internet_sum(0, frame + h->network, h->transport - h->network) :
				 0xffff;
}

static u16 transport_sum(const u8 *frame, const struct headers *h)
{
	const u8 *addresses = frame + h->network + (h->version == 4 ? 12 : 8);
	u32 length = h->end - h->transport;
	u16 pseudo = internet_sum(h->protocol + length, addresses, h->version == 4 ? 8 : 32);

	return internet_sum(pseudo, frame + h->transport, length);
}

void offload_fill_checksums(enum link link, u8 *frame, u32 length, bool network, bool transport)
{
	struct headers h = offload_parse(link, frame, length);

	if (network && h.version == 4) {
		store16(frame + h.network + 10, 0);
		store16(frame + h.network + 10, ~network_sum(frame, &h));
	}
	if (transport && h.checksum) {
		store16(frame + h.checksum, 0);
		store16(frame + h.checksum, (u16)~transport_sum(frame, &h) ?: 0xffff);
	}
}

u8 offload_good_checksums(enum link link, const u8 *frame, u32 length)
{
	struct headers h = offload_parse(link, frame, length);

	return (h.version && network_sum(frame, &h) == 0xffff ? MLX5_CQE_L3_OK : 0) |
	       (h.checksum && transport_sum(frame, &h) == 0xffff ? MLX5_CQE_L4_OK : 0);
}

bool offload_is_tcp_header(enum link link, const u8 *frame, u32 header_length)
{
	struct headers h = offload_parse(link, frame, header_length);

	return h.protocol == IPPROTO_TCP && h.checksum &&
	       h.transport + (frame[h.transport + 12] >> 4) * 4 == header_length;
}

void offload_make_segment(enum link link, u8 *frame, u32 length, u32 index, u32 offset, bool last)
{
	struct headers h = offload_parse(link, frame, length);
	u8 *ip = frame + h.network, *tcp = frame + h.transport;

	if (h.version == 4) {
		store16(ip + 2, length - h.network);
		store16(ip + 4, load16(ip + 4) + index);
	} else {
		store16(ip + 4, length - h.transport);
	}
	store32(tcp + 4, load32(tcp + 4) + offset);
	if (!last)
		tcp[13] &= ~TCP_FIN_AND_PUSH;
}
