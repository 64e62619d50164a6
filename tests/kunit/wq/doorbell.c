// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The doorbell of every kind of request, at every block of a ring that has fragment edges. */
#include "datapath/doorbell.h"
#include "fixture.h"

#define SGES 9

struct kind {
	enum ib_qp_type type;
	enum ib_wr_opcode opcode;
	int sges;
	int flags;
	/* Of a registration, or of an integrity request's inner key. */
	u32 list_bytes;
};

static const struct kind kinds[] = {
	{ IB_QPT_RC, IB_WR_SEND, 1 },
	{ IB_QPT_RC, IB_WR_SEND, SGES },
	{ IB_QPT_RC, IB_WR_SEND, SGES, IB_SEND_INLINE },
	{ IB_QPT_RC, IB_WR_SEND_WITH_IMM, SGES },
	{ IB_QPT_RC, IB_WR_SEND_WITH_INV, 2 },
	{ IB_QPT_RC, IB_WR_SEND_WITH_INV, SGES },
	{ IB_QPT_RC, IB_WR_RDMA_WRITE, 2 },
	{ IB_QPT_RC, IB_WR_RDMA_WRITE, SGES },
	{ IB_QPT_RC, IB_WR_RDMA_WRITE_WITH_IMM, SGES, IB_SEND_INLINE },
	{ IB_QPT_RC, IB_WR_RDMA_READ, 1 },
	{ IB_QPT_RC, IB_WR_RDMA_READ, SGES },
	{ IB_QPT_RC, IB_WR_ATOMIC_CMP_AND_SWP, 1 },
	{ IB_QPT_RC, IB_WR_ATOMIC_FETCH_AND_ADD, 1 },
	{ IB_QPT_RC, IB_WR_MASKED_ATOMIC_CMP_AND_SWP, 1 },
	{ IB_QPT_RC, IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, 1 },
	{ IB_QPT_RC, IB_WR_LOCAL_INV },
	{ IB_QPT_RC, IB_WR_REG_MR },
	{ IB_QPT_RC, IB_WR_REG_MR, .list_bytes = 64 },
	{ IB_QPT_RC, IB_WR_REG_MR, .list_bytes = 128 },
	{ IB_QPT_RC, IB_WR_REG_MR_INTEGRITY },
	{ IB_QPT_RC, IB_WR_REG_MR_INTEGRITY, .list_bytes = 64 },
	{ IB_QPT_RC, IB_WR_REG_MR_INTEGRITY, .list_bytes = 128 },
	{ IB_QPT_UC, IB_WR_RDMA_WRITE, SGES },
	{ IB_QPT_UD, IB_WR_SEND, 1 },
	{ IB_QPT_UD, IB_WR_SEND_WITH_IMM, SGES, IB_SEND_INLINE },
	{ IB_QPT_UD, IB_WR_LSO, SGES },
};

struct trial {
	union {
		struct ib_send_wr wr;
		struct ib_atomic_wr atomic;
		struct ib_ud_wr ud;
		struct ib_reg_wr reg;
	};
	struct ib_sge sges[SGES];
	struct mlx5_ib_ah ah;
	struct mlxr_region region, inner;
	struct mlxr_protection protection;
	struct ib_sig_attrs attrs;
	u8 bytes[128];
};

static void fill_registration(struct trial *t, const struct kind *kind)
{
	t->inner = (struct mlxr_region){ .list = t->bytes, .list_bytes = kind->list_bytes };
	t->reg.mr = &t->inner.ibmr;
	if (kind->opcode == IB_WR_REG_MR)
		return;
	t->attrs.wire.sig_type = IB_SIG_TYPE_T10_DIF;
	t->attrs.wire.sig.dif.pi_interval = 512;
	t->protection.data.length = 512;
	t->protection.inner = &t->inner;
	t->protection.needs_inner = kind->list_bytes;
	t->region.ibmr.sig_attrs = &t->attrs;
	t->region.protection = &t->protection;
	t->reg.mr = &t->region.ibmr;
}

static const struct ib_send_wr *request_new(struct kunit *test, const struct kind *kind)
{
	struct trial *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, t);
	for (i = 0; i < SGES; i++)
		t->sges[i] = (struct ib_sge){ (uintptr_t)t->bytes, sizeof(u64) };
	t->wr = (struct ib_send_wr){ .opcode = kind->opcode, .send_flags = kind->flags,
				     .sg_list = t->sges, .num_sge = kind->sges };
	if (kind->type == IB_QPT_UD) {
		t->ud.ah = &t->ah.ibah;
		t->ud.header = t->bytes;
		t->ud.hlen = sizeof(t->bytes);
	}
	if (kind->opcode == IB_WR_REG_MR || kind->opcode == IB_WR_REG_MR_INTEGRITY)
		fill_registration(t, kind);
	return &t->wr;
}

/* Walks the ring as the card does, by each WQE's own size, to the one that the record ends. */
static const u64 *newest_wqe(struct test_sq *queue, u16 block, u16 record)
{
	u32 blocks;

	while ((blocks = DIV_ROUND_UP(*sq_byte(queue, block, 7), 4)) < (u16)(record - block))
		block += max(blocks, 1U);
	return (u64 *)sq_byte(queue, block, 0);
}

static void ring_at_every_block(struct kunit *test, const struct kind *kind, u32 offset)
{
	struct ib_qp_cap wish = { .max_send_wr = PAGE_SIZE / 128, .max_send_sge = SGES,
				  .max_inline_data = SGES * sizeof(u64) };
	u32 flags = kind->type == IB_QPT_UD ? IB_QP_CREATE_IPOIB_UD_LSO : IB_QP_CREATE_INTEGRITY_EN;
	const struct ib_send_wr *wr = request_new(test, kind);
	struct mlxr_wq_caps caps = test_caps.wq;
	struct test_sq *queue;
	u64 doorbell;
	__be32 record;
	u32 block;

	/* An integrity request is then longer than any one WQE, and must fit the bounce buffer. */
	caps.max_send_wqe_bytes = 512;
	queue = sq_with_flags(test, &caps, kind->type, flags, wish, offset);
	/* The ring's last lap before the 16-bit counter wraps. */
	for (block = 0x10000 - queue->blocks; block < 0x10000; block++) {
		sq_seek(queue, block);
		KUNIT_ASSERT_EQ(test, sq_post(queue, wr), 0);
		mlxr_ring_doorbell(&record, queue->sq.head, (void __iomem __force *)&doorbell,
				   queue->sq.last);
		KUNIT_ASSERT_EQ_MSG(test, doorbell, *newest_wqe(queue, block, be32_to_cpu(record)),
				    "kind %td, block %#x, offset %u", kind - kinds, block, offset);
	}
}

static void doorbell_names_the_newest_wqe(struct kunit *test)
{
	const struct kind *kind;

	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		ring_at_every_block(test, kind, 0);
		ring_at_every_block(test, kind, 64);
		ring_at_every_block(test, kind, PAGE_SIZE - 64);
	}
}

static void every_opcode_is_rung(struct kunit *test)
{
	u64 tried = 0, built = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		tried |= BIT_ULL(kinds[i].opcode);
	for (i = 0; i < ARRAY_SIZE(mlxr_operations); i++)
		if (mlxr_operations[i].opcode != MLX5_OPCODE_NOP)
			built |= BIT_ULL(i);
	KUNIT_EXPECT_EQ(test, tried, built);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(doorbell_names_the_newest_wqe),
	KUNIT_CASE(every_opcode_is_rung),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_doorbell", .test_cases = cases };
kunit_test_suite(suite);
