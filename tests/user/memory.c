// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions, and the cache of their keys. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "link.h"

#define OWN_CACHE "mlx5_ib fills and empties its cache by other rules"

static struct ibv_mr *region(struct link *link, void *bytes, size_t length, int access)
{
	return must_get(ibv_reg_mr(link->a.pd, bytes, length, access));
}

static void require_ends_reachable(struct link *link, const struct ibv_mr *mr, u64 iova)
{
	size_t part = mr->length < 5000 ? mr->length : 5000, last = mr->length - part;

	require_reachable(link, mr->rkey, iova, mr->addr, part);
	require_reachable(link, mr->rkey, iova + last, mr->addr + last, part);
}

/* Each shape is registered cold, and then warm at another place. */
static void regions_of_every_shape(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = pages_new(41 * MIB);

	for (size_t length = 1; length < 40 * MIB; length = 7 * length + random_below(PAGE)) {
		for (int round = 0; round < 2; round++) {
			u8 *start = pages + random_below(MIB);
			u64 iova = (u64)random() << 24 | (uintptr_t)start % PAGE;
			int access = ALL_ACCESS | (length % 2 ? IBV_ACCESS_RELAXED_ORDERING : 0);
			struct ibv_mr *mr =
				must_get(ibv_reg_mr_iova2(link.a.pd, start, length, iova, access));

			require_ends_reachable(&link, mr, iova);
			if (round)
				require_unreachable(&link, IBV_WR_RDMA_WRITE, mr->rkey,
						    iova + length - 7);
			must(ibv_dereg_mr(mr));
		}
	}
}

/* Over 2^17 pages. */
static void long_list(void)
{
	const size_t length = 140 * REPEAT_BYTES;
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = repeated_pages_new(length);
	struct ibv_mr *mr = region(&link, pages, length, ALL_ACCESS);

	for (size_t at = 16 * MIB - PAGE; at < length; at += 16 * MIB)
		require_reachable(&link, mr->rkey, (uintptr_t)pages + at, pages + at, 2 * PAGE);
	require_ends_reachable(&link, mr, (uintptr_t)pages);
	must(ibv_dereg_mr(mr));
}

static u8 *huge_pages_new(size_t length)
{
	must(system("echo 4 >/proc/sys/vm/nr_hugepages"));
	return must_get(mmap(NULL, length, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0));
}

static void huge_pages(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *start = huge_pages_new(8 * MIB) + 12345;
	struct ibv_mr *mr = region(&link, start, 7 * MIB, ALL_ACCESS);

	require_ends_reachable(&link, mr, (uintptr_t)start);
	start += 2 * MIB - 13000;
	require_reachable(&link, mr->rkey, (uintptr_t)start, start, PAGE);
}

/* Eight MiB fit the key of a single page only when the list is of huge pages. */
static void warm_keys_need_no_command(void)
{
	struct link link = link_new(IBV_QPT_RC);
	u8 *pages = huge_pages_new(8 * MIB);
	struct ibv_mr *mr = region(&link, pages, PAGE, ALL_ACCESS);
	long commands = commands_sent("CREATE_MKEY");

	for (int round = 0; round < 3; round++) {
		u32 old_key = mr->rkey;

		must(ibv_dereg_mr(mr));
		require_unreachable(&link, IBV_WR_RDMA_WRITE, old_key, (uintptr_t)pages);
		if (!round)
			commands = commands_sent("CREATE_MKEY");
		mr = region(&link, pages, 8 * MIB, ALL_ACCESS);
		require_eq(mr->rkey >> 8, old_key >> 8);
		require_unreachable(&link, IBV_WR_RDMA_WRITE, old_key, (uintptr_t)pages);
		require_ends_reachable(&link, mr, (uintptr_t)pages);
	}
	require_eq(commands_sent("CREATE_MKEY"), commands);
}

static void reused_key_has_only_its_new_rights(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mr;

	must(ibv_dereg_mr(region(&link, link.a.buffer, PAGE, ALL_ACCESS)));
	mr = region(&link, link.a.buffer, PAGE, IBV_ACCESS_LOCAL_WRITE);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		require_unreachable(&link, opcodes[i], mr->rkey, (uintptr_t)mr->addr);
}

static long live_keys(void)
{
	return commands_sent("CREATE_MKEY") - commands_sent("DESTROY_MKEY");
}

static void idle_keys_are_given_back(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *mrs[300];
	double end = seconds() + 30;
	long before;

	must(ibv_dereg_mr(region(&link, link.a.buffer, PAGE, 0)));
	before = live_keys();
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		mrs[i] = region(&link, link.a.buffer, PAGE, 0);
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		must(ibv_dereg_mr(mrs[i]));
	require(live_keys() > before);
	while (live_keys() >= before) {
		require(seconds() < end);
		usleep(200000);
	}
}

static void reregistration(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_pd *other = must_get(ibv_alloc_pd(link.a.context));
	u8 *first = pages_new(PAGE), *second = pages_new(3 * PAGE);
	struct ibv_mr *mr = region(&link, first, PAGE, IBV_ACCESS_REMOTE_READ);

	/* A page that was pinned for reading may be the zero page. */
	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	require_ends_reachable(&link, mr, (uintptr_t)first);

	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, second, 3 * PAGE, 0));
	require_ends_reachable(&link, mr, (uintptr_t)second);
	require_unreachable(&link, IBV_WR_RDMA_READ, mr->rkey, (uintptr_t)first);

	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0));
	require_unreachable(&link, IBV_WR_RDMA_READ, mr->rkey, (uintptr_t)second);

	must(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, link.a.pd, NULL,
			  0, IBV_ACCESS_REMOTE_READ));
	must(ibv_dealloc_pd(other));
	must(reach(&link, IBV_WR_RDMA_READ, mr->rkey, (uintptr_t)second, 8));
	require_unreachable(&link, IBV_WR_RDMA_WRITE, mr->rkey, (uintptr_t)second);
}

static void failed_reregistration_keeps_the_region(void)
{
	struct link link = link_new(IBV_QPT_RC);

	require(ibv_rereg_mr(link.a.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)PAGE, PAGE,
			     0));
	require_ends_reachable(&link, link.a.mr, (uintptr_t)link.a.buffer);
}

static void dma_buf(void)
{
	struct udmabuf_create wish = { memfd_create("buffer", MFD_ALLOW_SEALING), .size = MIB };
	int maker = open("/dev/udmabuf", O_RDWR), buffer;
	struct link link = link_new(IBV_QPT_RC);
	const u64 iova = 0x7700000000 + 100;
	struct ibv_mr *mr;
	u8 *bytes;

	/* Libraries probe for the feature in this way. */
	require(!ibv_reg_dmabuf_mr(link.a.pd, 0, PAGE, 0, -1, ALL_ACCESS));
	require_eq(errno, EBADF);
	if (maker < 0)
		skip("the kernel has no udmabuf");

	must(ftruncate(wish.memfd, wish.size));
	must(fcntl(wish.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	bytes = must_get(mmap(NULL, wish.size, PROT_READ | PROT_WRITE, MAP_SHARED, wish.memfd, 0));
	buffer = ioctl(maker, UDMABUF_CREATE, &wish);
	mr = must_get(ibv_reg_dmabuf_mr(link.a.pd, 3 * PAGE + 100, MIB / 2, iova, buffer,
					ALL_ACCESS));
	close(buffer);
	for (u32 at = 0; at < MIB / 2; at += BUFFER_BYTES)
		require_reachable(&link, mr->rkey, iova + at, bytes + 3 * PAGE + 100 + at,
				  BUFFER_BYTES);
	require_unreachable(&link, IBV_WR_RDMA_READ, mr->rkey, iova + MIB / 2);
	must(ibv_dereg_mr(mr));
}

const struct test_case memory_cases[] = {
	CASE(regions_of_every_shape),
	CASE(long_list),
	CASE(huge_pages),
	CASE(warm_keys_need_no_command, OWN_CACHE),
	CASE(reused_key_has_only_its_new_rights),
	CASE(idle_keys_are_given_back, OWN_CACHE),
	CASE(reregistration, "mlx5_ib keeps pages that were pinned for reading, or refuses"),
	CASE(failed_reregistration_keeps_the_region, "mlx5_ib revokes the key first"),
	CASE(dma_buf),
	{}
};
