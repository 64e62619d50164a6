// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>

#include "base/base.h"

void *allocate(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	if (!memory)
		errx(2, "out of memory for %zu bytes", size);
	return memory;
}

void *grow(void *old, size_t old_size, size_t size)
{
	void *memory = allocate(size);

	if (old)
		memcpy(memory, old, old_size);
	free(old);
	return memory;
}

u16 load16(const void *from)
{
	__be16 value;

	memcpy(&value, from, sizeof(value));
	return be16toh(value);
}

u32 load32(const void *from)
{
	return (u32)load16(from) << 16 | load16(from + 2);
}

u64 load64(const void *from)
{
	return (u64)load32(from) << 32 | load32(from + 4);
}

void store16(void *to, u16 value)
{
	__be16 swapped = htobe16(value);

	memcpy(to, &swapped, sizeof(swapped));
}

void store32(void *to, u32 value)
{
	store16(to, value >> 16);
	store16(to + 2, value);
}

void store64(void *to, u64 value)
{
	store32(to, value >> 32);
	store32(to + 4, value);
}

bool filled_with(const void *bytes, u8 value, size_t length)
{
	return !length || (*(const u8 *)bytes == value && !memcmp(bytes, bytes + 1, length - 1));
}
