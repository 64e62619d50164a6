/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ethernet frames with IP packets, built here so that the card's work can be checked. */
#ifndef USER_FRAME_H
#define USER_FRAME_H

#include "harness.h"

struct frame_wish {
	/* The last byte of the destination MAC, and of the destination address. */
	u8 station;
	u8 host;
	bool multicast;
	u16 vlan;
	bool ipv6;
	u8 protocol;
	u16 source_port;
	u16 port;
	u32 sequence;
	u16 id;
	bool without_checksums;
};

extern const u8 frame_mac[6];
extern const u8 frame_ipv4_addresses[8];
extern const u8 frame_ipv6_addresses[32];

/* Returns the frame's length. */
u32 frame_build(u8 *frame, const struct frame_wish *wish, const u8 *payload, u32 length);

#endif
