/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checksums and TCP segmentation of IP packets behind a four-byte IPoIB header. */
#ifndef MODEL_TRANSPORT_OFFLOAD_H
#define MODEL_TRANSPORT_OFFLOAD_H

#include "base/base.h"

void offload_fill_checksums(u8 *frame, u32 length, bool network, bool transport);
bool offload_checksums_are_good(const u8 *frame, u32 length);
/* Whether a frame's first bytes are whole headers, up to the end of TCP's. */
bool offload_is_tcp_header(const u8 *frame, u32 header_length);
/* Turns a copy of the headers into those of the segment that starts `offset` into the payload. */
void offload_make_segment(u8 *frame, u32 length, u32 index, u32 offset, bool last);

#endif
