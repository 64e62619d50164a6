/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue's buffer in guest memory, reached through its page list. */
#ifndef MODEL_CARD_RING_H
#define MODEL_CARD_RING_H

#include "card/object.h"

/* A record holds the count of receives and then that of send blocks. */
#define COUNTER_BYTES 4
#define SEND_RECORD 4

struct ring {
	u64 *pages;
	unsigned int page_shift;
	u32 page_offset;
	u64 length;
};

/* From a context's fields, which count pages from 4 KiB and the offset in 64ths of a page. */
struct ring ring_of(u64 log_page_size, u64 page_offset, u64 length);
u64 ring_address(const struct ring *ring, u64 offset);
bool ring_read(const struct ring *ring, u64 offset, void *to, size_t length);
bool ring_claim(const struct ring *ring, struct object *owner);
/* Gives the memory back ahead of its owner's end. */
void ring_drop(struct ring *ring, struct object *owner);

#endif
