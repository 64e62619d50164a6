/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Integer types and small helpers. */
#ifndef MODEL_BASE_BASE_H
#define MODEL_BASE_BASE_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64

#define BIT(n) (1ULL << (n))
#define MASK(bits) (BIT(bits) - 1)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define __printf(text, first) __attribute((format(printf, text, first)))

#define PAGE_SHIFT 12
#define PAGE_BYTES 4096

/* Zeroed memory. The model cannot go on without it, so these never fail. */
void *allocate(size_t size);
void *grow(void *old, size_t old_size, size_t size);

u16 load16(const void *from);
u32 load32(const void *from);
u64 load64(const void *from);
void store16(void *to, u16 value);
void store32(void *to, u32 value);
void store64(void *to, u64 value);
bool filled_with(const void *bytes, u8 value, size_t length);

#endif
