/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The headers of an IP packet in a frame, its checksums, and TCP segmentation. */
#ifndef MODEL_TRANSPORT_OFFLOAD_H
#define MODEL_TRANSPORT_OFFLOAD_H

#include "base/base.h"

#define ETHERNET_TYPE_AT 12
#define VLAN_TAG_BYTES 4

enum link {
	LINK_IPOIB,
	LINK_ETHERNET,
};

struct headers {
	u16 type;
	bool tagged;
	/* 4, 6, or 0 for a frame that is not IP. */
	u8 version;
	u8 protocol;
	/* Offsets in the frame. Zero where the frame has no such part. */
	u32 network;
	u32 transport;
	u32 checksum;
	/* Of the IP packet, which padding may follow. */
	u32 end;
};

struct headers offload_parse(enum link link, const u8 *frame, u32 length);
void offload_fill_checksums(enum link link, u8 *frame, u32 length, bool network, bool transport);
/* As the MLX5_CQE_L3_OK and MLX5_CQE_L4_OK bits. */
u8 offload_good_checksums(enum link link, const u8 *frame, u32 length);
/* Whether a frame's first bytes are whole headers, up to the end of TCP's. */
bool offload_is_tcp_header(enum link link, const u8 *frame, u32 header_length);
/* Turns a copy of the headers into those of the segment that starts `offset` into the payload. */
void offload_make_segment(enum link link, u8 *frame, u32 length, u32 index, u32 offset, bool last);

#endif
