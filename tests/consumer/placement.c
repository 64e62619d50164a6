// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What queues take from their completion vector. The guest has two CPUs, each on its own node. */
#include <linux/mm.h>

#include "link.h"

#define ONE_PLACE "mlx5_ib has one place for all queues"

static struct end *end_on_vector(struct test *t, u32 vector, u32 depth)
{
	struct ib_cq_init_attr attr = { .cqe = depth, .comp_vector = vector };
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);

	require(t, vector < t->device->num_comp_vectors);
	wish.cap.max_send_wr = depth;
	wish.send_cq = must_get(t, ib_create_cq(t->device, NULL, NULL, NULL, &attr));
	defer(t, free_cq, wish.send_cq);
	return end_new(t, wish);
}

static u32 uar_of_vector(struct test *t, u32 vector)
{
	struct end *end = end_on_vector(t, vector, 16);
	struct link link = link_of(t, end, end_on_vector(t, vector, 16), SZ_4K);
	struct ib_rdma_wr write = request(&link, IB_WR_RDMA_WRITE, NULL, 0);

	must(t, ib_post_send(end->qp, &write.wr, NULL));
	await(t, end, IB_WC_RDMA_WRITE);
	return order(t, "count last_uar");
}

static void vectors_ring_their_own_pages(struct test *t)
{
	u32 first = uar_of_vector(t, 0);

	require(t, uar_of_vector(t, 1) != first);
	require_eq(t, uar_of_vector(t, 0), first);
}

static long free_kib(int node)
{
	long pages = 0;
	int zone;

	for (zone = 0; zone < MAX_NR_ZONES; zone++)
		pages += zone_page_state(&NODE_DATA(node)->node_zones[zone], NR_FREE_PAGES);
	return pages * (PAGE_SIZE / SZ_1K);
}

/* Each vector's queues take about 20 MiB. */
static void queues_lie_on_their_vectors_node(struct test *t)
{
	int vector, i;

	require_eq(t, num_online_nodes(), 2);
	for (vector = 0; vector < 2; vector++) {
		int node = cpu_to_node(vector);
		long own = free_kib(node), other = free_kib(!node);

		for (i = 0; i < 16; i++)
			end_on_vector(t, vector, SZ_4K);
		own -= free_kib(node);
		other -= free_kib(!node);
		seq_printf(t->out, "vector %d: %ld KiB on its node, %ld on the other\n", vector,
			   own, other);
		require(t, own > 4 * abs(other));
	}
}

const struct test_case placement_cases[] = {
	CASE(vectors_ring_their_own_pages, ONE_PLACE),
	CASE(queues_lie_on_their_vectors_node, ONE_PLACE),
	{}
};
