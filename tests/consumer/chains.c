// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Posts seeded random chains, the same on every driver, for the model to trace. It prints the
 * names of its QPs, keys and buffers, and a digest of each chain's completions and data.
 */
#include <linux/jhash.h>

#include "link.h"

#define CHAINS 10000
#define LONGEST 6
#define MOST_SGES 6
#define MOST_PAGES 20
#define PART 16
/* Reads use the upper half of the target, and the rest of the work the lower. */
#define AREA SZ_2K

struct slot {
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct ib_ud_wr ud;
		struct ib_reg_wr reg;
	};
	struct ib_sge sges[MOST_SGES];
};

struct world {
	struct link links[3];
	struct buffer *source, *target, *landing, *pages;
	struct ib_ah *ah;
	/* `spare` is registered and invalidated in turn, and `lent` is invalidated by the peer. */
	struct ib_mr *spare, *lent;
	bool spare_is_valid, mapped_in_chain, lent_in_chain;
	struct slot slots[LONGEST];
	u32 digest;
};

/* UD has the first two, UC the first four. */
static const enum ib_wr_opcode opcodes[] = {
	IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
	IB_WR_RDMA_READ, IB_WR_SEND_WITH_INV, IB_WR_REG_MR, IB_WR_LOCAL_INV,
};

static enum ib_wr_opcode choose_opcode(struct test *t, struct world *w, enum ib_qp_type type)
{
	u32 count = type == IB_QPT_UD ? 2 : type == IB_QPT_UC ? 4 : ARRAY_SIZE(opcodes);
	enum ib_wr_opcode opcode = opcodes[random_below(t, count)];

	if (opcode == IB_WR_REG_MR && (w->spare_is_valid || w->mapped_in_chain))
		return IB_WR_LOCAL_INV;
	return opcode == IB_WR_SEND_WITH_INV && w->lent_in_chain ? IB_WR_SEND : opcode;
}

static void fill_data(struct test *t, struct world *w, struct slot *slot)
{
	bool reads = slot->send.opcode == IB_WR_RDMA_READ;
	bool is_inline = !reads && !random_below(t, 3);
	int i;

	slot->send.sg_list = slot->sges;
	slot->send.num_sge = random_below(t, MOST_SGES + 1);
	for (i = 0; i < slot->send.num_sge; i++) {
		u32 at = random_below(t, AREA), length = random_below(t, PART + 1);

		slot->sges[i] = is_inline ? inline_sge_of(w->source, at, length) :
					    sge_of(t, reads ? w->landing : w->source, at, length);
	}
	slot->send.send_flags |= is_inline ? IB_SEND_INLINE : 0;
}

static void fill_registration(struct test *t, struct world *w, struct slot *slot)
{
	u32 offset = random_below(t, SZ_4K);

	mr_map(t, w->spare, w->pages, offset, 1 + random_below(t, w->pages->size - offset));
	ib_update_fast_reg_key(w->spare, random_below(t, 256));
	slot->reg.mr = w->spare;
	slot->reg.key = w->spare->rkey;
	slot->reg.access = IB_ACCESS_LOCAL_WRITE | (random_below(t, 8) & ALL_ACCESS);
	w->spare_is_valid = true;
	w->mapped_in_chain = true;
}

/* Returns whether the request takes a receive. */
static bool fill(struct test *t, struct world *w, struct link *link, struct slot *slot)
{
	enum ib_wr_opcode opcode = choose_opcode(t, w, link->a->qp->qp_type);
	struct ib_reg_wr lend = registration(w->lent, ALL_ACCESS);

	memset(slot, 0, sizeof(*slot));
	slot->send.opcode = opcode;
	slot->send.wr_id = prandom_u32_state(&t->random);
	slot->send.send_flags = random_below(t, 8);
	slot->send.ex.invalidate_rkey = prandom_u32_state(&t->random);
	if (opcode == IB_WR_REG_MR) {
		fill_registration(t, w, slot);
		return false;
	}
	if (opcode == IB_WR_LOCAL_INV) {
		slot->send.ex.invalidate_rkey = w->spare->rkey;
		w->spare_is_valid = false;
		return false;
	}
	if (opcode == IB_WR_SEND_WITH_INV) {
		must(t, ib_post_send(link->b->qp, &lend.wr, NULL));
		await(t, link->b, IB_WC_REG_MR);
		slot->send.ex.invalidate_rkey = w->lent->rkey;
		w->lent_in_chain = true;
	}

	fill_data(t, w, slot);
	if (link->a->qp->qp_type == IB_QPT_UD) {
		slot->ud.ah = w->ah;
		slot->ud.remote_qpn = link->b->qp->qp_num;
		slot->ud.remote_qkey = QKEY;
	} else {
		slot->rdma.rkey = w->links[0].rkey;
		slot->rdma.remote_addr = w->target->dma + random_below(t, AREA - MOST_SGES * PART) +
					 (opcode == IB_WR_RDMA_READ ? AREA : 0);
	}
	return opcode != IB_WR_RDMA_WRITE && opcode != IB_WR_RDMA_READ;
}

static void digest_completion(struct test *t, struct world *w, struct end *end)
{
	struct ib_wc wc = await_status(t, end, IB_WC_SUCCESS);
	bool has_length = wc.opcode & IB_WC_RECV || wc.opcode == IB_WC_RDMA_READ;
	u32 fields[] = {
		wc.wr_id, wc.opcode, has_length ? wc.byte_len : 0,
		wc.opcode & IB_WC_RECV ? wc.wc_flags & (IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE) : 0,
	};

	if (fields[3] & IB_WC_WITH_INVALIDATE)
		require_eq(t, wc.ex.invalidate_rkey, w->lent->rkey);
	w->digest = jhash2(fields, ARRAY_SIZE(fields), w->digest);
	if (fields[3] & IB_WC_WITH_IMM)
		w->digest = jhash_1word(be32_to_cpu(wc.ex.imm_data), w->digest);
}

static void run_chain(struct test *t, struct world *w)
{
	struct link *link = &w->links[random_below(t, 5) % 3 * random_below(t, 2)];
	u32 count = 1 + random_below(t, LONGEST), receives = 0, signalled = 0, i;
	struct ib_sge inbox = sge_of(t, w->landing, 3 * AREA / 2, SZ_256);

	w->mapped_in_chain = false;
	w->lent_in_chain = false;
	for (i = 0; i < count; i++) {
		struct ib_send_wr *wr = &w->slots[i].send;

		if (fill(t, w, link, &w->slots[i]))
			post_receive(t, link->b, inbox, ++receives);
		wr->next = i + 1 < count ? &w->slots[i + 1].send : NULL;
		wr->send_flags |= wr->next ? 0 : IB_SEND_SIGNALED;
		signalled += !!(wr->send_flags & IB_SEND_SIGNALED);
	}
	must(t, ib_post_send(link->a->qp, &w->slots[0].send, NULL));
	while (signalled--)
		digest_completion(t, w, link->a);
	while (receives--)
		digest_completion(t, w, link->b);

	/* A datagram's header holds what the driver chose, such as the source port. */
	if (link->a->qp->qp_type == IB_QPT_UD)
		memset(w->landing->bytes + 3 * AREA / 2, 0, sizeof(struct ib_grh));
	w->digest = jhash(w->landing->bytes, SZ_4K, jhash(w->target->bytes, AREA, w->digest));
}

static void name_buffer(struct test *t, const char *name, const struct buffer *buffer)
{
	seq_printf(t->out, "buffer %s %llu %zu\n", name, (u64)buffer->dma, buffer->size);
}

static void chains(struct test *t)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	struct world *w = test_alloc(t, sizeof(*w));
	int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp_init_attr wish = qp_wish(types[i]);
		struct end *a;

		wish.cap.max_send_sge = MOST_SGES;
		wish.cap.max_inline_data = MOST_SGES * PART;
		a = end_new(t, wish);
		w->links[i] = link_of(t, a, end_new(t, wish), SZ_4K);
		seq_printf(t->out, "qp sender-%d %u\nqp receiver-%d %u\n", types[i], a->qp->qp_num,
			   types[i], w->links[i].b->qp->qp_num);
	}
	w->source = w->links[0].source;
	w->target = w->links[0].target;
	w->landing = buffer_new(t, SZ_4K);
	w->pages = buffer_new(t, MOST_PAGES * SZ_4K);
	w->ah = ah_new(t, own_address(t, GID_V2_IPV4));
	w->spare = mr_new(t, IB_MR_TYPE_MEM_REG, MOST_PAGES);
	w->lent = mr_new(t, IB_MR_TYPE_MEM_REG, 1);
	mr_map(t, w->lent, w->pages, 0, SZ_4K);
	ib_update_fast_reg_key(w->lent, 0);

	name_buffer(t, "source", w->source);
	name_buffer(t, "target", w->target);
	name_buffer(t, "landing", w->landing);
	name_buffer(t, "pages", w->pages);
	seq_printf(t->out, "key dma %u\nkey target %u\nkey spare %u\nkey lent %u\n",
		   t->pd->local_dma_lkey, w->links[0].rkey, w->spare->rkey, w->lent->rkey);
	for (i = 1; i <= CHAINS; i++) {
		run_chain(t, w);
		if (i % 500 == 0)
			seq_printf(t->out, "digest %d %u\n", i, w->digest);
	}
}

const struct test_case chain_cases[] = {
	CASE(chains),
	{}
};
