// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A consumer frees everything and starts again, with MRs that the driver may have kept. */
#include "link.h"

/* No other case has MRs of this size. */
#define PAGES 7
#define NO_CACHE "mlx5_ib keeps no freed MR"

/* As NVMe does it, with a new tag for each I/O. */
static void register_next(struct test *t, const struct link *link, struct ib_mr *mr)
{
	struct ib_reg_wr reg;

	mr_map(t, mr, link->target, 0, SZ_4K);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg = registration(mr, ALL_ACCESS);
	must(t, ib_post_send(link->b->qp, &reg.wr, NULL));
	await(t, link->b, IB_WC_REG_MR);
}

static void require_key_refused(struct test *t, struct buffer *target, u32 key)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);

	link.target = target;
	link.rkey = key;
	require_write_refused(t, &link);
}

/* The memory outlives the connection, at the address that the peer knows. */
static void old_keys_reach_nothing(struct test *t, enum ib_mr_type type, struct buffer *memory)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_mr *mr = mr_new(t, type, PAGES);
	struct ib_sge sge;
	struct ib_rdma_wr write;
	u32 old_key;

	link.target = memory;
	register_next(t, &link, mr);
	old_key = mr->rkey;
	start_again(t);
	require_key_refused(t, memory, old_key);

	mr = mr_new(t, type, PAGES);
	require_eq(t, mr->length, 0);
	require_key_refused(t, memory, old_key);
	require_key_refused(t, memory, mr->rkey);

	link = link_new(t, IB_QPT_RC, SZ_4K);
	link.target = memory;
	register_next(t, &link, mr);
	link.rkey = mr->rkey;
	sge = sge_of(t, link.source, 0, SZ_4K);
	write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
	must(t, ib_post_send(link.a->qp, &write.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
	require_arrived(t, &link, 0, SZ_4K);
	require_key_refused(t, memory, old_key);
}

static struct buffer *lasting_memory;

static void connect_twice(struct test *t)
{
	old_keys_reach_nothing(t, IB_MR_TYPE_MEM_REG, lasting_memory);
	old_keys_reach_nothing(t, IB_MR_TYPE_SG_GAPS, lasting_memory);
}

static void keys_die_with_their_connection(struct test *t)
{
	u32 no_failure = 0;

	lasting_memory = buffer_new(t, SZ_4K);
	require(t, test_try(t, connect_twice, &no_failure));
}

static void make_each_kind(struct test *t)
{
	mr_new(t, IB_MR_TYPE_MEM_REG, PAGES);
	mr_new(t, IB_MR_TYPE_SG_GAPS, PAGES);
	if (t->device->attrs.kernel_cap_flags & IBK_INTEGRITY_HANDOVER)
		defer(t, free_mr, must_get(t, ib_alloc_mr_integrity(t->pd, PAGES, PAGES)));
}

static void freed_mrs_are_kept_disabled(struct test *t)
{
	u32 keys, enabled;
	struct link link;

	make_each_kind(t);
	start_again(t);
	keys = order(t, "count mkeys");
	make_each_kind(t);
	require_eq(t, order(t, "count mkeys"), keys);

	enabled = order(t, "count enabled_mkeys");
	link = link_new(t, IB_QPT_RC, SZ_4K);
	register_next(t, &link, mr_new(t, IB_MR_TYPE_MEM_REG, PAGES));
	start_again(t);
	require_eq(t, order(t, "count enabled_mkeys"), enabled);
}

static void mr_that_stays_enabled_is_destroyed(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, PAGES);
	u32 keys;

	/* The driver's own QP and its key exist from here on. */
	undo_now(t, mr_new(t, IB_MR_TYPE_MEM_REG, PAGES));
	register_next(t, &link, mr);
	link.rkey = mr->rkey;
	keys = order(t, "count mkeys");
	order(t, "fail-umrs 1 1");
	undo_now(t, mr);
	require_eq(t, order(t, "count mkeys"), keys - 1);
	require_write_refused(t, &link);
}

const struct test_case reconnect_cases[] = {
	CASE(keys_die_with_their_connection),
	CASE(freed_mrs_are_kept_disabled, NO_CACHE),
	CASE(mr_that_stays_enabled_is_destroyed, NO_CACHE),
	{}
};
