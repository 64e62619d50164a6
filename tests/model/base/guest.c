// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sys/mman.h>

#include "base/chance.h"
#include "base/guest.h"
#include "base/rules.h"
#include "base/timer.h"

struct window {
	u64 address;
	u64 length;
	void *memory;

	LIST_ENTRY(window) link;
};

static LIST_HEAD(, window) windows;

void guest_map(u64 address, u64 length, void *memory)
{
	struct window *window = allocate(sizeof(*window));

	*window = (struct window){ .address = address, .length = length, .memory = memory };
	LIST_INSERT_HEAD(&windows, window, link);
}

void guest_unmap(u64 address, u64 length)
{
	struct window *window, *next;

	for (window = LIST_FIRST(&windows); window; window = next) {
		next = LIST_NEXT(window, link);
		if (window->address - address >= length)
			continue;
		LIST_REMOVE(window, link);
		munmap(window->memory, window->length);
		free(window);
	}
}

static void *reach(u64 address, size_t length)
{
	struct window *window;

	LIST_FOREACH(window, &windows, link) {
		u64 offset = address - window->address;

		if (offset < window->length && length <= window->length - offset)
			return window->memory + offset;
	}
	broken(RULE_DMA_ADDRESS, (struct culprit){ .kind = "card" }, "%zu bytes at %#llx", length,
	       address);
	return NULL;
}

bool guest_read(u64 address, void *to, size_t length)
{
	const void *from = reach(address, length);

	if (from)
		memcpy(to, from, length);
	else
		memset(to, 0xff, length);
	return from;
}

bool guest_write(u64 address, const void *from, size_t length)
{
	void *to = reach(address, length);

	if (to)
		memcpy(to, from, length);
	return to;
}

u32 guest_load32(u64 address)
{
	const __be32 *word = reach(address & ~3ULL, sizeof(*word));

	return word ? be32toh(__atomic_load_n(word, __ATOMIC_ACQUIRE)) : ~0U;
}

void guest_publish(u64 address, const void *entry, size_t length)
{
	u8 *to = reach(address, length);

	if (!to)
		return;
	memcpy(to, entry, length - 1);
	/* A poller that trusts any other byte now has time to see half an entry. */
	if (one_in(64))
		for (u64 end = now() + 5 * MICROSECOND; now() < end;)
			;
	__atomic_store_n(to + length - 1, ((const u8 *)entry)[length - 1], __ATOMIC_RELEASE);
}

bool guest_filled_with(u64 address, u8 value, size_t length)
{
	const void *bytes = reach(address, length);

	return bytes && filled_with(bytes, value, length);
}
