// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Data moves, by every opcode and in every form. */
#include "link.h"

#define IMMEDIATE cpu_to_be32(0x01020304)

/* Cuts the first bytes of a buffer into SGEs, of which the second is empty. */
static u32 cut(struct test *t, const struct buffer *buffer, struct ib_sge *sges, int count)
{
	u32 total = 0;
	int i;

	for (i = 0; i < count; i++) {
		sges[i] = sge_of(t, buffer, total, i == 1 ? 0 : 1 + random_below(t, 1500));
		total += sges[i].length;
	}
	return total;
}

static void move(struct test *t, struct link *link, enum ib_wr_opcode opcode, int count)
{
	bool immediate = opcode == IB_WR_SEND_WITH_IMM || opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	bool sends = opcode == IB_WR_SEND || opcode == IB_WR_SEND_WITH_IMM;
	struct ib_sge sges[4];
	struct ib_rdma_wr wr = request(link, opcode, sges, count);
	u32 total = cut(t, link->source, sges, count);
	struct ib_wc wc;
	u8 beyond;

	buffer_scramble(t, link->target);
	beyond = link->target->bytes[total];
	wr.wr.wr_id = total;
	wr.wr.ex.imm_data = IMMEDIATE;
	if (sends || immediate)
		post_receive(t, link->b, sge_of(t, link->target, 0, link->target->size), 7);
	must(t, ib_post_send(link->a->qp, &wr.wr, NULL));

	wc = await(t, link->a, sends ? IB_WC_SEND : opcode == IB_WR_RDMA_READ ? IB_WC_RDMA_READ :
										IB_WC_RDMA_WRITE);
	require_eq(t, wc.wr_id, total);
	if (opcode == IB_WR_RDMA_READ)
		require_eq(t, wc.byte_len, total);
	if (sends || immediate) {
		wc = await(t, link->b, sends ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM);
		require_eq(t, wc.wr_id, 7);
		require_eq(t, wc.byte_len, total);
		require_eq(t, !!(wc.wc_flags & IB_WC_WITH_IMM), immediate);
		require(t, !immediate || wc.ex.imm_data == IMMEDIATE);
	}
	require_arrived(t, link, 0, total);
	require_eq(t, link->target->bytes[total], beyond);
}

static void move_every_way(struct test *t, struct link *link)
{
	int count;

	for (count = 0; count <= 4; count++) {
		move(t, link, IB_WR_SEND, count);
		move(t, link, IB_WR_SEND_WITH_IMM, count);
		move(t, link, IB_WR_RDMA_WRITE_WITH_IMM, count);
		move(t, link, IB_WR_RDMA_WRITE, count);
		if (link->a->qp->qp_type == IB_QPT_RC)
			move(t, link, IB_WR_RDMA_READ, count);
	}
}

static void rc_opcodes(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_8K);

	move_every_way(t, &link);
}

static void uc_opcodes(struct test *t)
{
	struct link link = link_new(t, IB_QPT_UC, SZ_8K);

	link.rkey = expose(t, link_new(t, IB_QPT_RC, SZ_4K).a, link.target, ALL_ACCESS)->rkey;
	move_every_way(t, &link);
}

static void receive_scatters(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_8K);
	struct ib_sge from = sge_of(t, link.source, 0, 0), to[4];
	struct ib_rdma_wr send = request(&link, IB_WR_SEND, &from, 1);
	struct ib_recv_wr receive = { .sg_list = to };

	for (receive.num_sge = 4; receive.num_sge; receive.num_sge--) {
		buffer_scramble(t, link.target);
		from.length = cut(t, link.target, to, receive.num_sge);
		must(t, ib_post_recv(link.b->qp, &receive, NULL));
		must(t, ib_post_send(link.a->qp, &send.wr, NULL));
		require_eq(t, await(t, link.b, IB_WC_RECV).byte_len, from.length);
		require_arrived(t, &link, 0, from.length);
	}
}

/* The WQEs have every size, so they meet page edges and the ring's end at many places. */
static void inline_lengths(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct ib_sge sges[2];
	struct link link;
	u32 length;

	wish.cap.max_send_wr = 16;
	wish.cap.max_inline_data = 300;
	link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_4K);
	for (length = 1; length <= link.a->granted.max_inline_data; length++) {
		struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, sges, 2);
		u32 first = random_below(t, length);

		prandom_bytes_state(&t->random, link.source->bytes, length);
		sges[0] = inline_sge_of(link.source, 0, first);
		sges[1] = inline_sge_of(link.source, first, length - first);
		wr.wr.send_flags |= IB_SEND_INLINE;
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await(t, link.a, IB_WC_RDMA_WRITE);
		require_arrived(t, &link, 0, length);
	}
}

/* The peer has no receive yet, so the card cannot have finished when the request is spoilt. */
static void request_is_free_on_return(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct buffer *copy = buffer_new(t, SZ_4K);
	struct ib_sge sge = inline_sge_of(copy, 0, 40);
	struct ib_rdma_wr wr = request(&link, IB_WR_SEND, &sge, 1);

	memcpy(copy->bytes, link.source->bytes, sge.length);
	wr.wr.send_flags |= IB_SEND_INLINE;
	wr.wr.wr_id = 5;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	buffer_scramble(t, copy);
	memset(&sge, 0xff, sizeof(sge));
	memset(&wr, 0xff, sizeof(wr));

	post_receive(t, link.b, sge_of(t, link.target, 0, SZ_4K), 0);
	require_eq(t, await(t, link.a, IB_WC_SEND).wr_id, 5);
	require_eq(t, await(t, link.b, IB_WC_RECV).byte_len, 40);
	require_arrived(t, &link, 0, 40);
}

/* The WRITE sends back what the READ fetched, which needs the fence. */
static void fence_waits_for_read(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, SZ_2K);
	struct ib_rdma_wr read = request(&link, IB_WR_RDMA_READ, &sge, 1);
	struct ib_rdma_wr write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);

	read.wr.next = &write.wr;
	read.wr.send_flags = 0;
	write.wr.send_flags |= IB_SEND_FENCE;
	write.remote_addr += SZ_2K;
	must(t, ib_post_send(link.a->qp, &read.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
	must(t, memcmp(link.target->bytes, link.target->bytes + SZ_2K, SZ_2K));
}

static void atomics(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	u64 *word = (u64 *)link.target->bytes, *result = (u64 *)link.source->bytes;
	struct ib_sge sge = sge_of(t, link.source, 0, sizeof(u64));
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, 1);
	struct ib_reg_wr reg = registration(mr, ALL_ACCESS | IB_ACCESS_REMOTE_ATOMIC);
	struct ib_atomic_wr wr = {
		.wr = request(&link, IB_WR_ATOMIC_FETCH_AND_ADD, &sge, 1).wr,
		.remote_addr = link.target->dma,
		.rkey = mr->rkey,
		.compare_add = 0x100000001,
		.swap = 42,
	};

	require_eq(t, t->device->attrs.atomic_cap, IB_ATOMIC_HCA);
	mr_map(t, mr, link.target, 0, SZ_4K);
	if (ib_post_send(link.b->qp, &reg.wr, NULL))
		skip(t, "the card cannot register atomic access");
	await(t, link.b, IB_WC_REG_MR);

	*word = 0xffffffff;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	require_eq(t, await(t, link.a, IB_WC_FETCH_ADD).byte_len, sizeof(u64));
	require_eq(t, *result, 0xffffffff);
	require_eq(t, *word, 0x200000000);

	wr.wr.opcode = IB_WR_ATOMIC_CMP_AND_SWP;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_COMP_SWAP);
	require_eq(t, *word, 0x200000000);
	wr.compare_add = *result;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_COMP_SWAP);
	require_eq(t, *word, 42);

	/* The right does not outlive the registration that gave it. */
	wr.wr.opcode = IB_WR_LOCAL_INV;
	wr.wr.ex.invalidate_rkey = mr->rkey;
	wr.wr.next = &reg.wr;
	reg.access = ALL_ACCESS;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_LOCAL_INV);
	await(t, link.a, IB_WC_REG_MR);
	wr.wr = request(&link, IB_WR_ATOMIC_FETCH_AND_ADD, &sge, 1).wr;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await_status(t, link.a, IB_WC_REM_ACCESS_ERR);
}

static void masked_atomics(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, sizeof(u64));
	u64 *word = (void *)link.target->bytes, *result = (void *)link.source->bytes;
	struct ib_atomic_wr wr = {
		.wr = request(&link, IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, &sge, 1).wr,
		.remote_addr = link.target->dma,
		.compare_add = 0x0000000100010001,
		/* No carry leaves these bits. */
		.compare_add_mask = 0x0000800000008000,
	};

	if (t->device->attrs.masked_atomic_cap == IB_ATOMIC_NONE) {
		require_eq(t, ib_post_send(link.a->qp, &wr.wr, NULL), -EOPNOTSUPP);
		return;
	}
	wr.rkey = expose(t, link.b, link.target, ALL_ACCESS | IB_ACCESS_REMOTE_ATOMIC)->rkey;
	*word = 0x00070000ffffffff;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	require_eq(t, await(t, link.a, IB_WC_MASKED_FETCH_ADD).byte_len, sizeof(u64));
	require_eq(t, *result, 0x00070000ffffffff);
	require_eq(t, *word, 0x0007000200000000);

	wr.wr.opcode = IB_WR_MASKED_ATOMIC_CMP_AND_SWP;
	wr.compare_add = 0x1117111111111111;
	wr.swap = 0xaaaaaaaaaaaaaaaa;
	wr.swap_mask = 0x00000000ff0000ff;
	wr.compare_add_mask = 0x00ff000000000000;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_MASKED_COMP_SWAP);
	require_eq(t, *word, 0x0007000200000000);
	wr.compare_add_mask = 0x000f000000000000;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_MASKED_COMP_SWAP);
	require_eq(t, *word, 0x00070002aa0000aa);
}

#define SLOT_BYTES 256
#define MOST_SGES 12

struct stream {
	struct link link;
	u32 posted, retired, depth;
	u16 lengths[256];
};

static void stream_post(struct test *t, struct stream *s)
{
	u32 slot = s->posted % s->depth, at = slot * SLOT_BYTES, length = 0;
	bool is_inline = !random_below(t, 4);
	struct ib_sge sges[MOST_SGES];
	struct ib_rdma_wr wr = request(&s->link, IB_WR_RDMA_WRITE, sges,
				       1 + random_below(t, random_below(t, 2) ? 2 : MOST_SGES));
	int i;

	for (i = 0; i < wr.wr.num_sge; i++) {
		u32 part = random_below(t, 12);

		sges[i] = is_inline ? inline_sge_of(s->link.source, at + length, part) :
				      sge_of(t, s->link.source, at + length, part);
		length += part;
	}
	/* An empty inline segment is the one thing here that drivers treat differently. */
	wr.wr.send_flags = is_inline && length ? IB_SEND_INLINE : 0;
	prandom_bytes_state(&t->random, s->link.source->bytes + at, length);
	s->lengths[slot] = length;
	wr.remote_addr += at;
	wr.wr.wr_id = ++s->posted;
	if (s->posted - s->retired == s->depth || !random_below(t, 24))
		wr.wr.send_flags |= IB_SEND_SIGNALED;
	must(t, ib_post_send(s->link.a->qp, &wr.wr, NULL));
}

static void stream_retire(struct test *t, struct stream *s)
{
	u64 through = await(t, s->link.a, IB_WC_RDMA_WRITE).wr_id;

	require(t, through > s->retired && through <= s->posted);
	for (; s->retired < through; s->retired++)
		require_arrived(t, &s->link, s->retired % s->depth * SLOT_BYTES,
				s->lengths[s->retired % s->depth]);
}

/* Runs a queue that is kept full past the wrap of its 16-bit counter. */
static void long_stream(struct test *t)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct stream *s = test_alloc(t, sizeof(*s));

	wish.cap.max_send_sge = MOST_SGES;
	wish.cap.max_inline_data = MOST_SGES * 11;
	s->link = link_of(t, end_new(t, wish), end_new(t, wish),
			  ARRAY_SIZE(s->lengths) * SLOT_BYTES);
	s->depth = s->link.a->granted.max_send_wr;
	require(t, s->depth <= ARRAY_SIZE(s->lengths));

	while (s->retired < scaled(70000)) {
		while (s->posted - s->retired < s->depth)
			stream_post(t, s);
		stream_retire(t, s);
	}
	end_move(t, s->link.a, IB_QPS_RESET);
}

const struct test_case transfer_cases[] = {
	CASE(rc_opcodes),
	CASE(uc_opcodes),
	CASE(receive_scatters, "mlx5_ib posts an empty SGE, which the card reads as 2 GiB"),
	CASE(inline_lengths),
	CASE(request_is_free_on_return),
	CASE(fence_waits_for_read),
	CASE(atomics, "mlx5_ib refuses atomics on kernel QPs"),
	CASE(masked_atomics, "mlx5_ib posts a masked fetch-and-add without its operands"),
	CASE(long_stream),
	{}
};
