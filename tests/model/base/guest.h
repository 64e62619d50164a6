/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Guest memory, as the card reaches it by DMA. */
#ifndef MODEL_BASE_GUEST_H
#define MODEL_BASE_GUEST_H

#include "base/base.h"

/* Takes over the host mapping `memory`. */
void guest_map(u64 address, u64 length, void *memory, bool writable);
void guest_unmap(u64 address, u64 length);

/* An access outside guest memory is a breach, and a read then gives all ones. */
bool guest_read(u64 address, void *to, size_t length);
bool guest_write(u64 address, const void *from, size_t length);
/* Reads a big-endian word in one access, ahead of any later read. */
u32 guest_load32(u64 address);
/* Writes an entry, and then its last byte, which hands it to the guest. */
void guest_publish(u64 address, const void *entry, size_t length);
bool guest_filled_with(u64 address, u8 value, size_t length);

#endif
