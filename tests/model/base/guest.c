// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <search.h>
#include <sys/mman.h>

#include "base/chance.h"
#include "base/guest.h"
#include "base/rules.h"
#include "base/timer.h"

/* Behind an IOMMU there is one for each page that the guest has mapped. */
struct window {
	u64 address;
	u64 length;
	void *memory;
	bool writable;
};

static void *windows;

/* Windows that overlap compare equal. */
static int compare_windows(const void *left, const void *right)
{
	const struct window *a = left, *b = right;

	return (a->address > b->address + (b->length - 1)) -
	       (b->address > a->address + (a->length - 1));
}

static struct window *window_within(u64 address, u64 length)
{
	struct window **found = tfind(&(struct window){ address, length }, &windows,
				      compare_windows);

	return found ? *found : NULL;
}

void guest_map(u64 address, u64 length, void *memory, bool writable)
{
	struct window *window = allocate(sizeof(*window));

	guest_unmap(address, length);
	*window = (struct window){ address, length, memory, writable };
	tsearch(window, &windows, compare_windows);
}

void guest_unmap(u64 address, u64 length)
{
	struct window *window;

	while ((window = window_within(address, length))) {
		tdelete(window, &windows, compare_windows);
		munmap(window->memory, window->length);
		free(window);
	}
}

/* Shortens `length` to the end of the window. */
static void *reach(u64 address, size_t *length, bool to_write)
{
	const struct window *window = window_within(address, 1);

	if (window && (window->writable || !to_write)) {
		*length = MIN(*length, window->length - (address - window->address));
		return window->memory + (address - window->address);
	}
	broken(RULE_DMA_ADDRESS, (struct culprit){ .kind = "card" }, "%s %zu bytes at %#llx",
	       to_write ? "writing" : "reading", *length, address);
	return NULL;
}

bool guest_read(u64 address, void *to, size_t length)
{
	for (size_t done = 0, part; (part = length - done); done += part) {
		const void *from = reach(address + done, &part, false);

		if (!from) {
			memset(to, 0xff, length);
			return false;
		}
		memcpy(to + done, from, part);
	}
	return true;
}

bool guest_write(u64 address, const void *from, size_t length)
{
	for (size_t done = 0, part; (part = length - done); done += part) {
		void *to = reach(address + done, &part, true);

		if (!to)
			return false;
		memcpy(to, from + done, part);
	}
	return true;
}

u32 guest_load32(u64 address)
{
	const __be32 *word = reach(address & ~3ULL, &(size_t){ sizeof(*word) }, false);

	return word ? be32toh(__atomic_load_n(word, __ATOMIC_ACQUIRE)) : ~0U;
}

void guest_publish(u64 address, const void *entry, size_t length)
{
	u8 *to = reach(address, &length, true);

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
	const void *bytes = reach(address, &length, false);

	return bytes && filled_with(bytes, value, length);
}
