// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* T10 protection information. The expected tuples are computed here. */
#include "link.h"

#define BLOCK 512
#define BLOCKS 8
#define DATA_BYTES (BLOCKS * BLOCK)
#define APP_TAG 0x5a17
#define REF_TAG 0xfffffffd

struct tuple {
	__be16 guard, application;
	__be32 reference;
};

#define META_BYTES (BLOCKS * sizeof(struct tuple))
#define WIRE_BLOCK (BLOCK + sizeof(struct tuple))

/* The source holds the data, and then its tuples. The target receives what the wire carries. */
struct protected_link {
	struct link link;
	struct ib_mr *mr;
	struct tuple *tuples;
};

static struct tuple tuple_of(const u8 *data, u32 block)
{
	u16 crc = 0;
	int bit;

	for (bit = 0; bit < BLOCK * 8; bit++)
		crc = crc << 1 ^
		      ((crc >> 15 ^ data[block * BLOCK + bit / 8] >> (7 - bit % 8)) & 1 ? 0x8bb7 :
											  0);
	return (struct tuple){ cpu_to_be16(crc), cpu_to_be16(APP_TAG),
			       cpu_to_be32(REF_TAG + block) };
}

static struct protected_link protected_link_new(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct protected_link p;
	int i;

	if (!(t->device->attrs.kernel_cap_flags & IBK_INTEGRITY_HANDOVER))
		skip(t, "the card has no signature offload");
	wish.create_flags = IB_QP_CREATE_INTEGRITY_EN;
	p.link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_8K);
	p.mr = must_get(t, ib_alloc_mr_integrity(t->pd, 3, 3));
	defer(t, free_mr, p.mr);
	p.tuples = (void *)p.link.source->bytes + DATA_BYTES;
	for (i = 0; i < BLOCKS; i++)
		p.tuples[i] = tuple_of(p.link.source->bytes, i);
	return p;
}

static void split(struct scatterlist *sgl, int parts, dma_addr_t start, u32 length)
{
	int i;

	sg_init_table(sgl, parts);
	for (i = 0; i < parts; i++) {
		sg_dma_address(&sgl[i]) = start + i * (length / parts);
		sg_dma_len(&sgl[i]) = length / parts;
	}
}

static void protect(struct test *t, struct protected_link *p, bool memory, bool wire, int parts)
{
	const struct ib_sig_domain none = {}, dif = {
		.sig_type = IB_SIG_TYPE_T10_DIF,
		.sig.dif = { .bg_type = IB_T10DIF_CRC, .pi_interval = BLOCK, .app_tag = APP_TAG,
			     .ref_tag = REF_TAG, .ref_remap = true, .apptag_check_mask = 0xffff },
	};
	struct scatterlist data[2], meta[2];

	split(data, parts, p->link.source->dma, DATA_BYTES);
	split(meta, parts, p->link.source->dma + DATA_BYTES, META_BYTES);
	must(t, ib_map_mr_sg_pi(p->mr, data, parts, NULL, memory ? meta : NULL, memory ? parts : 0,
				NULL, SZ_4K));
	p->mr->sig_attrs->mem = memory ? dif : none;
	p->mr->sig_attrs->wire = wire ? dif : none;
	p->mr->sig_attrs->check_mask = IB_SIG_CHECK_GUARD | IB_SIG_CHECK_APPTAG |
				       IB_SIG_CHECK_REFTAG;
}

static struct ib_reg_wr integrity_registration(struct ib_mr *mr, int flags)
{
	struct ib_reg_wr reg = registration(mr, IB_ACCESS_LOCAL_WRITE);

	reg.wr.opcode = IB_WR_REG_MR_INTEGRITY;
	reg.wr.send_flags = flags;
	return reg;
}

static struct ib_mr_status transfer(struct test *t, struct protected_link *p,
				    enum ib_wr_opcode opcode)
{
	bool wire = p->mr->sig_attrs->wire.sig_type;
	struct ib_sge sge = { p->mr->iova, wire ? BLOCKS * WIRE_BLOCK : DATA_BYTES, p->mr->lkey };
	struct ib_send_wr invalidate = invalidation(p->mr->rkey);
	struct ib_rdma_wr wr = request(&p->link, opcode, &sge, 1);
	struct ib_reg_wr reg = integrity_registration(p->mr, 0);
	struct ib_mr_status status;

	invalidate.next = &reg.wr;
	reg.wr.next = &wr.wr;
	must(t, ib_post_send(p->link.a->qp, &invalidate, NULL));
	await(t, p->link.a, IB_WC_LOCAL_INV);
	await_status(t, p->link.a, IB_WC_SUCCESS);
	must(t, ib_check_mr_status(p->mr, IB_MR_CHECK_SIG_STATUS, &status));
	return status;
}

/* Each mode adds, removes or passes the tuples on the way out, and undoes that on the way in. */
static void protection_modes(struct test *t)
{
	struct protected_link p = protected_link_new(t);
	u8 *original = test_alloc(t, DATA_BYTES + META_BYTES), *source = p.link.source->bytes;
	int mode, i;

	memcpy(original, source, DATA_BYTES + META_BYTES);
	for (mode = 2; mode < 8; mode++) {
		bool memory = mode & 2, wire = mode & 4;
		u8 *seen = p.link.target->bytes;

		buffer_scramble(t, p.link.target);
		protect(t, &p, memory, wire, 1 + mode % 2);
		require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status, 0);
		for (i = 0; i < BLOCKS; i++, seen += wire ? WIRE_BLOCK : BLOCK) {
			must(t, memcmp(seen, source + i * BLOCK, BLOCK));
			must(t, wire && memcmp(seen + BLOCK, &p.tuples[i], sizeof(*p.tuples)));
		}

		memset(source, 0, DATA_BYTES + (memory ? META_BYTES : 0));
		require_eq(t, transfer(t, &p, IB_WR_RDMA_READ).fail_status, 0);
		must(t, memcmp(source, original, DATA_BYTES + META_BYTES));
	}
}

/* The data's halves swap places, and meet at the edges of the buffer's two pages. */
static void whole_pages_need_no_ranges(struct test *t)
{
	struct protected_link p = protected_link_new(t);
	u8 *source = p.link.source->bytes, *data = test_alloc(t, DATA_BYTES);
	const u32 half = DATA_BYTES / 2, tuples_at = SZ_4K - META_BYTES / 2;
	u32 lists = has_model() ? order(t, "count page_lists") : 0;
	struct scatterlist halves[2], meta;
	int i;

	protect(t, &p, true, true, 1);
	memcpy(data, source, DATA_BYTES);
	memmove(source + tuples_at, p.tuples, META_BYTES);
	memcpy(source + SZ_8K - half, data, half);
	memcpy(source, data + half, half);
	split(halves, 2, p.link.source->dma, DATA_BYTES);
	sg_dma_address(&halves[0]) = p.link.source->dma + SZ_8K - half;
	sg_dma_address(&halves[1]) = p.link.source->dma;
	split(&meta, 1, p.link.source->dma + tuples_at, META_BYTES);
	must(t, ib_map_mr_sg_pi(p.mr, halves, 2, NULL, &meta, 1, NULL, SZ_4K));
	require_eq(t, p.mr->length, DATA_BYTES + META_BYTES);

	require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status, 0);
	for (i = 0; i < BLOCKS; i++) {
		const u8 *seen = p.link.target->bytes + i * WIRE_BLOCK;
		struct tuple tuple = tuple_of(data, i);

		must(t, memcmp(seen, data + i * BLOCK, BLOCK));
		must(t, memcmp(seen + BLOCK, &tuple, sizeof(tuple)));
	}
	if (has_model())
		require_eq(t, order(t, "count page_lists"), lists + 1);
}

/* A driver may give the MR to its next consumer, and the card counts each key's errors. */
static void unread_error_is_not_inherited(struct test *t)
{
	int round;

	for (round = 0; round < 3; round++) {
		struct protected_link p = protected_link_new(t);
		struct ib_sge sge = { 0, BLOCKS * WIRE_BLOCK, p.mr->lkey };
		struct ib_rdma_wr write = request(&p.link, IB_WR_RDMA_WRITE, &sge, 1);

		protect(t, &p, true, true, 2);
		require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status, 0);
		p.tuples->guard ^= cpu_to_be16(1);
		if (round) {
			require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status,
				   IB_MR_CHECK_SIG_STATUS);
		} else {
			sge.addr = p.mr->iova;
			must(t, ib_post_send(p.link.a->qp, &write.wr, NULL));
			await(t, p.link.a, IB_WC_RDMA_WRITE);
		}
		start_again(t);
	}
}

static void corruption_is_reported(struct test *t)
{
	static const struct { int byte, kind; } fields[] = {
		{ 1, IB_SIG_BAD_GUARD }, { 3, IB_SIG_BAD_APPTAG }, { 7, IB_SIG_BAD_REFTAG },
	};
	struct protected_link p = protected_link_new(t);
	int i;

	protect(t, &p, true, true, 2);
	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		u8 *victim = (u8 *)&p.tuples[i + 2] + fields[i].byte;
		struct ib_mr_status status;

		*victim ^= 0x10;
		status = transfer(t, &p, IB_WR_RDMA_WRITE);
		require_eq(t, status.fail_status, IB_MR_CHECK_SIG_STATUS);
		require_eq(t, status.sig_err.err_type, fields[i].kind);
		require_eq(t, status.sig_err.expected ^ status.sig_err.actual, 0x10);
		require_eq(t, status.sig_err.sig_err_offset / BLOCK, i + 2);
		*victim ^= 0x10;
		require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status, 0);
	}
}

/* The request is several WQEs, and takes one place in the queue and one completion. */
static void integrity_completes_once(struct test *t)
{
	struct protected_link p = protected_link_new(t);
	struct ib_reg_wr reg = integrity_registration(p.mr, IB_SEND_SIGNALED);
	struct ib_rdma_wr plug = request(&p.link, IB_WR_SEND, NULL, 0);
	struct end *end = p.link.a;
	u32 i;

	protect(t, &p, true, true, 2);
	reg.wr.wr_id = 99;
	must(t, ib_post_send(end->qp, &reg.wr, NULL));
	require_eq(t, await(t, end, IB_WC_REG_MR).wr_id, 99);
	require_idle(t, end);

	p.mr->sig_attrs->wire.sig.dif.pi_interval++;
	require_eq(t, ib_post_send(end->qp, &reg.wr, NULL), -EINVAL);
	p.mr->sig_attrs->wire.sig.dif.pi_interval--;

	end_move(t, end, IB_QPS_ERR);
	must(t, ib_post_send(end->qp, &plug.wr, NULL));
	for (reg.wr.wr_id = 1; reg.wr.wr_id < end->granted.max_send_wr; reg.wr.wr_id++)
		must(t, ib_post_send(end->qp, &reg.wr, NULL));
	require_eq(t, ib_post_send(end->qp, &reg.wr, NULL), -ENOMEM);
	for (i = 0; i < end->granted.max_send_wr; i++)
		require_eq(t, await_status(t, end, IB_WC_WR_FLUSH_ERR).wr_id, i);
	require_idle(t, end);
}

/* The ring may end between the request's WQEs, and the doorbell must still name the last. */
static void integrity_wraps_the_ring(struct test *t)
{
	struct protected_link p = protected_link_new(t);
	struct ib_reg_wr reg = integrity_registration(p.mr, IB_SEND_SIGNALED);
	struct ib_rdma_wr filler = request(&p.link, IB_WR_RDMA_WRITE, NULL, 0);
	struct ib_send_wr invalidate = invalidation(p.mr->rkey);
	int round;

	protect(t, &p, true, true, 2);
	filler.wr.send_flags = 0;
	filler.wr.next = &invalidate;
	invalidate.send_flags = 0;
	invalidate.next = &reg.wr;
	for (round = 0; round < 800; round++) {
		must(t, ib_post_send(p.link.a->qp, random_below(t, 2) ? &filler.wr : &invalidate,
				     NULL));
		await(t, p.link.a, IB_WC_REG_MR);
	}
	require_eq(t, transfer(t, &p, IB_WR_RDMA_WRITE).fail_status, 0);
}

const struct test_case integrity_cases[] = {
	CASE(protection_modes),
	CASE(whole_pages_need_no_ranges),
	CASE(corruption_is_reported),
	CASE(unread_error_is_not_inherited),
	CASE(integrity_completes_once, "mlx5_ib completes each of the request's WQEs"),
	CASE(integrity_wraps_the_ring, "mlx5_ib completes each of the request's WQEs"),
	{}
};
