// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory windows, which open part of a region that has no remote right itself. */
#include "link.h"

#define RIGHTS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

static struct ibv_mw_bind_info part_of(struct link *link)
{
	struct ibv_mr *mr = must_get(ibv_reg_mr(link->a.pd, link->a.buffer, BUFFER_BYTES,
						IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));

	return (struct ibv_mw_bind_info){ mr, (uintptr_t)link->a.buffer + 1000, 5000, RIGHTS };
}

static void window_of_type_1(void)
{
	struct link link = link_new(IBV_QPT_RC);
	struct ibv_mw *mw = must_get(ibv_alloc_mw(link.a.pd, IBV_MW_TYPE_1));
	struct ibv_mw_bind bind = { .bind_info = part_of(&link) };
	u64 address = bind.bind_info.addr;
	u32 key;

	require_unreachable(&link, IBV_WR_RDMA_READ, mw->rkey, address);
	must(ibv_bind_mw(link.a.qp, mw, &bind));
	require_eq(await(link.a.cq).opcode, IBV_WC_BIND_MW);
	key = mw->rkey;
	require_reachable(&link, key, address, link.a.buffer + 1000, 5000);
	require_unreachable(&link, IBV_WR_RDMA_WRITE, key, address + 4993);

	bind.bind_info.length = 0;
	must(ibv_bind_mw(link.a.qp, mw, &bind));
	await(link.a.cq);
	require_unreachable(&link, IBV_WR_RDMA_READ, key, address);
	must(ibv_dealloc_mw(mw));
}

static u32 bind_type_2(struct link *link, struct ibv_mw *mw, struct ibv_mw_bind_info part)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };

	mw->rkey = ibv_inc_rkey(mw->rkey);
	wr.bind_mw = (typeof(wr.bind_mw)){ mw, mw->rkey, part };
	post(link->a.qp, wr);
	await(link->a.cq);
	require_reachable(link, mw->rkey, part.addr, link->a.buffer + 1000, part.length);
	return mw->rkey;
}

static void window_of_type_2(void)
{
	struct link link = link_new(IBV_QPT_RC), other = link;
	struct ibv_mw *mw = must_get(ibv_alloc_mw(link.a.pd, IBV_MW_TYPE_2));
	struct ibv_mw_bind_info part = part_of(&link);
	u32 key = bind_type_2(&link, mw, part);

	other.a.qp = qp_new(&link.a, qp_wish(&link.a, IBV_QPT_RC));
	other.b.qp = qp_new(&link.b, qp_wish(&link.b, IBV_QPT_RC));
	link_connect(&other);
	require_unreachable(&other, IBV_WR_RDMA_READ, key, part.addr);

	post(link.a.qp, (struct ibv_send_wr){ .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = key });
	await(link.a.cq);
	require_unreachable(&link, IBV_WR_RDMA_READ, key, part.addr);

	key = bind_type_2(&link, mw, part);
	post_receive(&link.a, sge_of(&link.a, 0, 8));
	post(link.b.qp,
	     (struct ibv_send_wr){ .opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = key });
	await(link.b.cq);
	require_eq(await(link.a.cq).invalidated_rkey, key);
	require_unreachable(&link, IBV_WR_RDMA_READ, key, part.addr);
}

const struct test_case window_cases[] = {
	CASE(window_of_type_1),
	CASE(window_of_type_2),
	{}
};
