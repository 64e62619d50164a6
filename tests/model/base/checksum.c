// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/checksum.h"

#define T10_POLYNOMIAL 0x8bb7

u16 internet_sum(u32 sum, const u8 *bytes, size_t length)
{
	u64 total = sum;

	for (size_t at = 0; at < length; at++)
		total += at % 2 ? bytes[at] : bytes[at] << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return total;
}

u16 t10_crc(u16 crc, const u8 *bytes, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		crc ^= bytes[at] << 8;
		for (int bit = 0; bit < 8; bit++)
			crc = crc << 1 ^ (crc >> 15 ? T10_POLYNOMIAL : 0);
	}
	return crc;
}
