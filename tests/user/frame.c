// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <netinet/in.h>

#include "frame.h"

const u8 frame_mac[6] = { 2, 0, 0, 0, 7, 0 };
const u8 frame_ipv4_addresses[8] = { 198, 51, 100, 9, 198, 51, 100, 0 };
const u8 frame_ipv6_addresses[32] = { 0x20, 1, 0x0d, 0xb8, [15] = 9, 0x20, 1, 0x0d, 0xb8 };

static u8 *put(u8 *to, u32 value, int bytes)
{
	while (bytes--)
		*to++ = value >> 8 * bytes;
	return to;
}

static u32 add_up(u32 sum, const u8 *bytes, u32 length)
{
	for (u32 at = 0; at < length; at++)
		sum += bytes[at] << (at % 2 ? 0 : 8);
	return sum;
}

static u16 checksum(u32 sum)
{
	return 0xffff - sum % 0xffff;
}

u32 frame_build(u8 *frame, const struct frame_wish *wish, const u8 *payload, u32 length)
{
	u32 header = wish->protocol == IPPROTO_TCP ? 20 : 8, address_bytes = wish->ipv6 ? 32 : 8;
	u8 *at = frame, *ip, *transport;

	at = mempcpy(mempcpy(at, frame_mac, 6), frame_mac, 6);
	frame[0] |= wish->multicast;
	frame[5] = wish->station;
	if (wish->vlan)
		at = put(at, 0x81000000 | wish->vlan, 4);
	ip = put(at, wish->ipv6 ? 0x86dd : 0x0800, 2);

	if (wish->ipv6) {
		at = put(put(ip, 0x60000000, 4), header + length, 2);
		at = put(at, wish->protocol << 8 | 64, 2);
	} else {
		at = put(put(ip, 0x45000000 | (20 + header + length), 4), wish->id << 16, 4);
		at = put(at, (64 << 8 | wish->protocol) << 16, 4);
	}
	transport = mempcpy(at, wish->ipv6 ? frame_ipv6_addresses : frame_ipv4_addresses,
			    address_bytes);
	transport[-1] = wish->host;

	memset(transport, 0, header);
	at = put(put(transport, wish->source_port, 2), wish->port, 2);
	if (wish->protocol == IPPROTO_TCP)
		put(put(at, wish->sequence, 4) + 4, 0x5010, 2);
	else
		put(at, header + length, 2);
	memcpy(transport + header, payload, length);

	if (!wish->without_checksums) {
		if (!wish->ipv6)
			put(ip + 10, checksum(add_up(0, ip, 20)) % 0xffff, 2);
		put(transport + (wish->protocol == IPPROTO_TCP ? 16 : 6),
		    checksum(add_up(wish->protocol + header + length, transport - address_bytes,
				    address_bytes + header + length)), 2);
	}
	return transport + header + length - frame;
}
