// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ethernet.h>
#include <netinet/in.h>

#include "base/checksum.h"
#include "transport/offload.h"

#define LINK_HEADER 4
#define IPV4_HEADER 20
#define IPV6_HEADER 40
#define TCP_HEADER 20
#define UDP_HEADER 8
#define TCP_FIN_AND_PUSH 0x09

struct headers {
	bool ipv4;
	u8 protocol;
	/* Offsets in the frame. Zero where the frame has no such part. */
	u32 transport;
	u32 checksum;
};

static struct headers parse(const u8 *frame, u32 length)
{
	const u8 *ip = frame + LINK_HEADER;
	struct headers h = {};

	if (length >= LINK_HEADER + IPV4_HEADER && load16(frame) == ETHERTYPE_IP)
		h = (struct headers){ true, ip[9], LINK_HEADER + (ip[0] & 0xf) * 4 };
	else if (length >= LINK_HEADER + IPV6_HEADER && load16(frame) == ETHERTYPE_IPV6)
		h = (struct headers){ false, ip[6], LINK_HEADER + IPV6_HEADER };
	if (h.transport > length)
		return (struct headers){};
	if (h.protocol == IPPROTO_TCP && h.transport + TCP_HEADER <= length)
		h.checksum = h.transport + 16;
	if (h.protocol == IPPROTO_UDP && h.transport + UDP_HEADER <= length)
		h.checksum = h.transport + 6;
	return h;
}

static u16 network_sum(const u8 *frame, const struct headers *h)
{
	return h->ipv4 ? internet_sum(0, frame + LINK_HEADER, h->transport - LINK_HEADER) : 0xffff;
}

static u16 transport_sum(const u8 *frame, u32 length, const struct headers *h)
{
	const u8 *addresses = frame + LINK_HEADER + (h->ipv4 ? 12 : 8);
	u16 pseudo = internet_sum(h->protocol + length - h->transport, addresses, h->ipv4 ? 8 : 32);

	return internet_sum(pseudo, frame + h->transport, length - h->transport);
}

void offload_fill_checksums(u8 *frame, u32 length, bool network, bool transport)
{
	struct headers h = parse(frame, length);

	if (network && h.ipv4) {
		store16(frame + LINK_HEADER + 10, 0);
		store16(frame + LINK_HEADER + 10, ~network_sum(frame, &h));
	}
	if (transport && h.checksum) {
		store16(frame + h.checksum, 0);
		store16(frame + h.checksum, (u16)~transport_sum(frame, length, &h) ?: 0xffff);
	}
}

bool offload_checksums_are_good(const u8 *frame, u32 length)
{
	struct headers h = parse(frame, length);

	return h.checksum && network_sum(frame, &h) == 0xffff &&
	       transport_sum(frame, length, &h) == 0xffff;
}

bool offload_is_tcp_header(const u8 *frame, u32 header_length)
{
	struct headers h = parse(frame, header_length);

	return h.protocol == IPPROTO_TCP && h.checksum &&
	       h.transport + (frame[h.transport + 12] >> 4) * 4 == header_length;
}

void offload_make_segment(u8 *frame, u32 length, u32 index, u32 offset, bool last)
{
	struct headers h = parse(frame, length);
	u8 *ip = frame + LINK_HEADER, *tcp = frame + h.transport;

	if (h.ipv4) {
		store16(ip + 2, length - LINK_HEADER);
		store16(ip + 4, load16(ip + 4) + index);
	} else {
		store16(ip + 4, length - h.transport);
	}
	store32(tcp + 4, load32(tcp + 4) + offset);
	if (!last)
		tcp[13] &= ~TCP_FIN_AND_PUSH;
}
