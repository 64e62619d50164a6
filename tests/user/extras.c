// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Device memory, the null MR, ECE and compressed CQEs. */
#include <infiniband/mlx5dv.h>

#include "link.h"

static struct ibv_dm *try_device_memory(const struct end *end, size_t length)
{
	return ibv_alloc_dm(end->context, &(struct ibv_alloc_dm_attr){ .length = length });
}

static size_t most_device_memory(const struct end *end)
{
	struct ibv_device_attr_ex device;

	must(ibv_query_device_ex(end->context, NULL, &device));
	if (!device.max_dm_size)
		skip("the card has no device memory");
	return device.max_dm_size;
}

static void device_memory_is_reached_by_key(void)
{
	struct link link = link_new(IBV_QPT_RC);
	size_t most = most_device_memory(&link.a);
	struct ibv_dm *first, *dm;
	struct ibv_mr *mr;

	/* Firmware has the first pages in use, so the driver must try further on. */
	order("take-memic 3");
	first = must_get(try_device_memory(&link.a, 64));
	dm = must_get(try_device_memory(&link.a, PAGE + 64));
	require(!try_device_memory(&link.a, most + 1));
	mr = must_get(ibv_reg_dm_mr(link.a.pd, dm, 64, PAGE, ALL_ACCESS | IBV_ACCESS_ZERO_BASED));
	must(reach(&link, IBV_WR_RDMA_WRITE, mr->rkey, 0, PAGE));
	must(ibv_memcpy_from_dm(link.a.buffer, dm, 64, PAGE));
	must(memcmp(link.a.buffer, link.b.buffer, PAGE));
	require_unreachable(&link, IBV_WR_RDMA_WRITE, mr->rkey, PAGE);
	require_eq(ibv_free_dm(dm), EBUSY);
	must(ibv_dereg_mr(mr));
	must(ibv_free_dm(dm));
	must(ibv_free_dm(first));
}

static u32 fill_device_memory(const struct end *end)
{
	struct ibv_dm *pieces[256];
	u32 count = 0;

	while ((pieces[count] = try_device_memory(end, 64)))
		require(++count < ARRAY_SIZE(pieces));
	require_eq(errno, ENOMEM);
	for (u32 i = 0; i < count; i++)
		must(ibv_free_dm(pieces[i]));
	return count;
}

static void device_memory_comes_back(void)
{
	struct end end = end_new(false);

	most_device_memory(&end);
	require_eq(fill_device_memory(&end), 32);
	require_eq(fill_device_memory(&end), 32);
}

static void null_region_discards(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mr *null = ibv_alloc_null_mr(link.b.pd);
	u8 *before = memcpy(pages_new(PAGE), link.b.buffer, PAGE);

	if (!null && errno == EOPNOTSUPP)
		skip("the card has no key that discards");
	link.b.mr = must_get(null);
	must(reach(&link, IBV_WR_RDMA_READ, link.a.mr->rkey, (uintptr_t)link.a.buffer, PAGE));
	must(memcmp(link.b.buffer, before, PAGE));
}

static void connection_options_are_answered(void)
{
	struct end end = end_new(false);
	struct ibv_ece offered, wanted, agreed;
	struct ibv_qp_attr attr;
	int err;

	end.qp = qp_new(&end, qp_wish(&end, IBV_QPT_RC));
	must(ibv_query_ece(end.qp, &offered));
	wanted = (struct ibv_ece){ offered.vendor_id, 0x10000105 };
	attr = attr_towards(&end);
	attr.qp_state = IBV_QPS_INIT;
	must(ibv_modify_qp(end.qp, &attr, mask_of_step(IBV_QPT_RC, 0)));
	/* The library sends them with the next transition. */
	err = ibv_set_ece(end.qp, &wanted);
	if (err == EOPNOTSUPP)
		skip("the card has no ECE");
	must(err);
	require_eq(offered.options, 0x10000000);
	attr.qp_state = IBV_QPS_RTR;
	must(ibv_modify_qp(end.qp, &attr, mask_of_step(IBV_QPT_RC, 1)));
	must(ibv_query_ece(end.qp, &agreed));
	require_eq(agreed.options, 0x10000005);
}

static void compressing_cq_completes(void)
{
	struct mlx5dv_context device = { .comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION };
	struct mlx5dv_cq_init_attr format = { MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE,
					      MLX5DV_CQE_RES_FORMAT_HASH };
	struct link link = { end_new(false), end_new(true) };

	must(mlx5dv_query_device(link.b.context, &device));
	if (!device.cqe_comp_caps.max_num)
		skip("the card compresses no CQEs");
	link.b.cq = ibv_cq_ex_to_cq(must_get(mlx5dv_create_cq(link.b.context,
							      &(struct ibv_cq_init_attr_ex){ 64 },
							      &format)));
	link.a.qp = qp_new(&link.a, qp_wish(&link.a, IBV_QPT_RC));
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&link);
	require_reachable(&link, link.a.mr->rkey, (uintptr_t)link.a.buffer, link.a.buffer, PAGE);
}

const struct test_case extra_cases[] = {
	CASE(device_memory_is_reached_by_key),
	CASE(device_memory_comes_back),
	CASE(null_region_discards),
	CASE(connection_options_are_answered),
	CASE(compressing_cq_completes),
	{}
};
