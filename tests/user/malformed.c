// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Seeded bad requests. Each must get an error, or an object that can be destroyed again. */
#include <sys/mman.h>

#include "request.h"

#define UNTOUCHED 0xa5

static u64 odd_number(u64 old)
{
	u64 power = 1ULL << random_below(random_below(2) ? 16 : 64);
	u64 numbers[] = { 0, 1, power, power - 1, power + 1, old + 1, old - 1, old ^ power, ~0ULL,
			  random_below(8), random() };

	return numbers[random_below(ARRAY_SIZE(numbers))];
}

static u64 odd_address(u64 old)
{
	u64 addresses[] = { 0, old + 1, old + 4, old + 64, old + PAGE, old + MIB - PAGE,
			    (uintptr_t)world.read_only, 0xffff888000000000, -PAGE, ~0ULL };

	return addresses[random_below(ARRAY_SIZE(addresses))];
}

/* Returns whether anything changed. */
static bool bend_field(struct request *request)
{
	u32 size = 1 << random_below(4);
	u32 at = random_below(request->core + request->driver) & -size;
	u64 old = 0, new;

	if (request->roles[at] == BYTE_ADDRESS) {
		request->words[at / 8] = odd_address(request->words[at / 8]);
		for (at &= -8, size = 0; size < 8; size++)
			request->roles[at + size] = BYTE_FIXED;
		return true;
	}
	for (u32 i = 0; i < size; i++)
		if (request->roles[at + i] != BYTE_FREE)
			return false;
	memcpy(&old, request->body + at, size);
	new = odd_number(old);
	memcpy(request->body + at, &new, size);
	return memcmp(&old, &new, size);
}

static void bend(struct request *request)
{
	for (int bends = 1 + random_below(3); bends; bends--) {
		if (!random_below(12))
			request->driver = 8 * random_below(2 + request->driver / 8);
		else if (!random_below(12) && request->core_reply)
			request->driver_reply = 8 * random_below(2 + request->driver_reply / 8);
		else
			while (!bend_field(request) && random_below(50))
				;
	}
}

/* A kernel address has its top bits set, and the guest poisons its slabs with 0x6b and 0x5a. */
static void check_reply(const struct request *request)
{
	u32 room = request->core_reply + request->driver_reply;

	for (u32 at = room; at < REQUEST_BYTES; at++)
		require_eq(request->reply[at], UNTOUCHED);
	for (u32 at = request->core_reply; at + 4 <= room; at += 4) {
		u32 word = *(u32 *)(request->reply + at);

		require(word >> 16 != 0xffff && word != 0x6b6b6b6b && word != 0x5a5a5a5a);
	}
}

static int bent_request(const struct request_kind *kind)
{
	struct request *request = request_new(kind->name);
	int error;

	bend(request);
	memset(request->reply, UNTOUCHED, sizeof(request->reply));
	error = request_send(request);
	check_reply(request);
	request_end(request, error);
	return error;
}

static int bent_mapping(void)
{
	u64 offsets[] = { world.uar_offset, (MLX5_IB_MMAP_CORE_CLOCK << 8) * PAGE,
			  (MLX5_IB_MMAP_CLOCK_INFO << 8) * PAGE };
	u64 offset = offsets[random_below(ARRAY_SIZE(offsets))];
	size_t length = random_below(4) ? PAGE : odd_number(1) * PAGE;
	int fd = world.end.context->cmd_fd;
	void *pages;

	offset = random_below(2) ? offset : odd_number(offset / PAGE) * PAGE;
	pages = mmap(NULL, length, random_below(8), random_below(4) ? MAP_SHARED : MAP_PRIVATE, fd,
		     offset);
	return pages == MAP_FAILED ? errno : munmap(pages, length);
}

static int bent_uar(void)
{
	int fd = world.end.context->cmd_fd, error;
	u32 index, handle;
	u64 offset;

	error = uar_alloc(fd, odd_number(1), random_below(2) ? &index : (void *)world.read_only,
			  &offset, &handle);
	if (!error)
		must(uar_free(fd, handle));
	return error;
}

static long pinned_kib(void)
{
	FILE *status = must_get(fopen("/proc/self/status", "r"));
	char line[256];
	long kib = -1;

	while (fgets(line, sizeof(line), status) && sscanf(line, "VmPin: %ld", &kib) != 1)
		;
	fclose(status);
	return kib;
}

static void malformed_requests(void)
{
	long count = atol(getenv("REQUESTS") ?: "20000"), refused = 0, pinned;
	u32 kinds = 0;

	while (request_kinds[kinds].name)
		kinds++;
	world_start();
	pinned = pinned_kib();
	for (long i = 0; i < count; i++) {
		u32 kind = random_below(kinds + 2);

		refused += !!(kind < kinds ? bent_request(&request_kinds[kind]) :
			      kind == kinds ? bent_mapping() : bent_uar());
	}
	printf("%ld of %ld requests were refused\n", refused, count);
	require(refused > count / 4 && refused < count * 9 / 10);
	require_eq(pinned_kib(), pinned);
}

const struct test_case malformed_cases[] = {
	CASE(malformed_requests, "mlx5_ib leaves many checks to the firmware"),
	{}
};
