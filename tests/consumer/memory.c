// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registration and invalidation. */
#include "link.h"

#define NEW_IOVA 0xabcd00000000ULL

/* Lists of up to eight pages travel in the WQE, and longer ones by pointer. */
static void register_and_use(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_128K);
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, 32);
	u32 pages;

	for (pages = 32; pages; pages -= 1 + (pages > 12)) {
		u32 offset = random_below(t, SZ_2K), length = pages * SZ_4K - SZ_2K;
		struct ib_send_wr invalidate = invalidation(mr->rkey);
		struct ib_rdma_wr write;
		struct ib_reg_wr reg;
		struct ib_sge sge;

		/* Consumers change the key and the address after mapping. */
		mr_map(t, mr, link.source, offset, length);
		mr->iova = NEW_IOVA | offset;
		ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
		reg = registration(mr, 0);
		sge = (struct ib_sge){ mr->iova, length, mr->lkey };
		write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
		write.remote_addr += offset;

		memset(link.target->bytes, 0, SZ_128K);
		invalidate.next = &reg.wr;
		/* The WRITE has no fence flag, in the same call or in the next. */
		reg.wr.next = pages % 4 ? &write.wr : NULL;
		must(t, ib_post_send(link.a->qp, &invalidate, NULL));
		if (!reg.wr.next)
			must(t, ib_post_send(link.a->qp, &write.wr, NULL));
		await(t, link.a, IB_WC_LOCAL_INV);
		await(t, link.a, IB_WC_REG_MR);
		await(t, link.a, IB_WC_RDMA_WRITE);
		require_arrived(t, &link, offset, length);
	}
}

static void gaps(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_64K);
	struct scatterlist *sgl = test_alloc(t, 41 * sizeof(*sgl));
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_SG_GAPS, 40);
	int count, i;

	require(t, t->device->attrs.kernel_cap_flags & IBK_SG_GAPS_REG);
	sg_init_table(sgl, 41);
	for (i = 0; i < 41; i++) {
		sg_dma_address(&sgl[i]) = link.source->dma + (40 - i) * 1500 + 3;
		sg_dma_len(&sgl[i]) = 777;
	}
	require_eq(t, ib_map_mr_sg(mr, sgl, 41, NULL, SZ_4K), 40);

	for (count = 1; count <= 40; count += 3) {
		struct ib_send_wr invalidate = invalidation(mr->rkey);
		struct ib_reg_wr reg = registration(mr, 0);
		struct ib_sge sge;
		struct ib_rdma_wr write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);

		require_eq(t, ib_map_mr_sg(mr, sgl, count, NULL, SZ_4K), count);
		require_eq(t, mr->length, count * 777);
		sge = (struct ib_sge){ mr->iova, mr->length, mr->lkey };
		invalidate.send_flags = 0;
		invalidate.next = &reg.wr;
		reg.wr.send_flags = 0;
		reg.wr.next = &write.wr;
		must(t, ib_post_send(link.a->qp, &invalidate, NULL));
		await(t, link.a, IB_WC_RDMA_WRITE);
		for (i = 0; i < count; i++)
			must(t, memcmp(link.target->bytes + i * 777,
				       link.source->bytes + (40 - i) * 1500 + 3, 777));
	}
}

static void local_invalidation(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_send_wr invalidate = invalidation(link.rkey);

	must(t, ib_post_send(link.b->qp, &invalidate, NULL));
	await(t, link.b, IB_WC_LOCAL_INV);
	require_write_refused(t, &link);
}

static void remote_invalidation(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 100, 16);
	struct ib_rdma_wr send = request(&link, IB_WR_SEND_WITH_INV, &sge, 1);
	struct ib_wc wc;

	send.wr.ex.invalidate_rkey = link.rkey;
	post_receive(t, link.b, sge_of(t, link.target, 100, 16), 0);
	must(t, ib_post_send(link.a->qp, &send.wr, NULL));
	await(t, link.a, IB_WC_SEND);
	wc = await(t, link.b, IB_WC_RECV);
	require(t, wc.wc_flags & IB_WC_WITH_INVALIDATE);
	require_eq(t, wc.ex.invalidate_rkey, link.rkey);
	require_arrived(t, &link, 100, 16);
	require_write_refused(t, &link);
}

static void rights_are_exact(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);

	link.rkey = expose(t, link.b, link.target,
			   IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ)->rkey;
	require_write_refused(t, &link);
	/* The PD's own key opens all memory, so it must give a peer nothing. */
	link = link_new(t, IB_QPT_RC, SZ_4K);
	link.rkey = t->pd->local_dma_lkey;
	require_write_refused(t, &link);
}

static void freed_key_stays_dead(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_mr *mr = expose(t, link.b, link.target, ALL_ACCESS);

	link.rkey = mr->rkey;
	undo_now(t, mr);
	require(t, expose(t, link.b, link.target, ALL_ACCESS)->rkey != link.rkey);
	require_write_refused(t, &link);
}

const struct test_case memory_cases[] = {
	CASE(register_and_use),
	CASE(gaps),
	CASE(local_invalidation),
	CASE(remote_invalidation),
	CASE(rights_are_exact),
	CASE(freed_key_stays_dead),
	{}
};
