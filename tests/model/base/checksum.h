/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The Internet checksum, and the CRC of T10 protection information. */
#ifndef MODEL_BASE_CHECKSUM_H
#define MODEL_BASE_CHECKSUM_H

#include "base/base.h"

/* Adds big-endian 16-bit words to a one's complement sum. */
u16 internet_sum(u32 sum, const u8 *bytes, size_t length);
u16 t10_crc(u16 crc, const u8 *bytes, size_t length);

#endif
