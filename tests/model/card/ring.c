// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/guest.h"
#include "card/ring.h"

struct ring ring_of(u64 log_page_size, u64 page_offset, u64 length)
{
	return (struct ring){
		.page_shift = PAGE_SHIFT + log_page_size,
		.page_offset = page_offset << (PAGE_SHIFT + log_page_size - 6),
		.length = length,
	};
}

u64 ring_address(const struct ring *ring, u64 offset)
{
	offset += ring->page_offset;
	return ring->pages[offset >> ring->page_shift] + (offset & MASK(ring->page_shift));
}

static u32 contiguous(const struct ring *ring, u64 offset)
{
	u64 in_page = (offset + ring->page_offset) & MASK(ring->page_shift);

	return MIN(BIT(ring->page_shift) - in_page, ring->length - offset);
}

bool ring_read(const struct ring *ring, u64 offset, void *to, size_t length)
{
	bool reached = true;

	for (size_t done = 0, part; done < length; done += part) {
		part = MIN(length - done, contiguous(ring, offset + done));
		reached &= guest_read(ring_address(ring, offset + done), to + done, part);
	}
	return reached;
}

void ring_drop(struct ring *ring, struct object *owner)
{
	for (u64 at = 0; at < ring->length; at += contiguous(ring, at))
		object_unclaim(owner, ring_address(ring, at));
	free(ring->pages);
}

bool ring_claim(const struct ring *ring, struct object *owner)
{
	for (u64 at = 0; at < ring->length; at += contiguous(ring, at))
		if (!object_claim(owner, ring_address(ring, at), contiguous(ring, at)))
			return false;
	return true;
}
