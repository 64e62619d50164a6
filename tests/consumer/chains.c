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
#define BLOCK 512
/* Reads use the upper half of the target, and the rest of the work the lower. */
#define AREA SZ_2K

/* Each link takes a run of these, from the first on. LSO is for the one that has it. */
static const enum ib_wr_opcode opcodes[] = {
	IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
	IB_WR_RDMA_READ, IB_WR_SEND_WITH_INV, IB_WR_REG_MR, IB_WR_LOCAL_INV,
	IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
	IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, IB_WR_REG_MR_INTEGRITY,
};

static const struct link_kind {
	const char *name;
	enum ib_qp_type type;
	u32 opcodes;
	u32 flags;
	bool has_srq;
} kinds[] = {
	{ "RC", IB_QPT_RC, ARRAY_SIZE(opcodes) - 1 },
	{ "RC-integrity", IB_QPT_RC, ARRAY_SIZE(opcodes), IB_QP_CREATE_INTEGRITY_EN },
	{ "RC-SRQ", IB_QPT_RC, 8, .has_srq = true },
	{ "UC", IB_QPT_UC, 4 },
	{ "UD", IB_QPT_UD, 2 },
	{ "UD-LSO", IB_QPT_UD, 2, IB_QP_CREATE_IPOIB_UD_LSO },
};

struct slot {
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct ib_ud_wr ud;
		struct ib_reg_wr reg;
		struct ib_atomic_wr atomic;
	};
	struct ib_sge sges[MOST_SGES];
	/* Of an atomic: its completion, and what it leaves in the word. */
	bool is_atomic;
	enum ib_wc_opcode wc_opcode;
	u64 outcome;
};

/* It is registered and invalidated in turn. */
struct spare {
	struct ib_mr *mr;
	bool is_valid, mapped_in_chain;
};

enum { SPARE_PAGES, SPARE_GAPS, SPARE_INTEGRITY, SPARES };

struct world {
	struct link links[ARRAY_SIZE(kinds)];
	/* `words` has one for each slot's atomic, and then one for each result. */
	struct buffer *source, *target, *landing, *pages, *words;
	u32 words_key;
	struct ib_ah *ah;
	struct spare spares[SPARES];
	/* The peer invalidates this one. */
	struct ib_mr *lent;
	bool lent_in_chain;
	struct slot slots[LONGEST];
	u8 headers[LONGEST][128];
	u32 digest;
};

static enum ib_wr_opcode choose_opcode(struct test *t, struct world *w,
				       const struct link_kind *kind, bool is_last)
{
	enum ib_wr_opcode opcode = opcodes[random_below(t, kind->opcodes)];

	if (kind->flags & IB_QP_CREATE_IPOIB_UD_LSO && random_below(t, 2))
		return IB_WR_LSO;
	/* The last is signalled, and mlx5_ib would then complete each of this request's WQEs. */
	if (opcode == IB_WR_REG_MR_INTEGRITY && is_last)
		return IB_WR_SEND;
	return opcode == IB_WR_SEND_WITH_INV && w->lent_in_chain ? IB_WR_SEND : opcode;
}

static void fill_data(struct test *t, struct world *w, struct slot *slot)
{
	bool reads = slot->send.opcode == IB_WR_RDMA_READ, lso = slot->send.opcode == IB_WR_LSO;
	bool is_inline = !reads && !lso && !random_below(t, 3);
	int i;

	slot->send.sg_list = slot->sges;
	slot->send.num_sge = lso + random_below(t, MOST_SGES + !lso);
	for (i = 0; i < slot->send.num_sge; i++) {
		u32 at = random_below(t, AREA), length = lso + random_below(t, PART + !lso);

		slot->sges[i] = is_inline ? inline_sge_of(w->source, at, length) :
					    sge_of(t, reads ? w->landing : w->source, at, length);
	}
	slot->send.send_flags |= is_inline ? IB_SEND_INLINE : 0;
}

/* No two parts touch, or are aligned, so no driver can make pages of them. */
static void scatter(struct test *t, struct scatterlist *sgl, int count, dma_addr_t at, u32 length)
{
	int i;

	sg_init_table(sgl, count);
	for (i = 0; i < count; i++) {
		sg_dma_address(&sgl[i]) = at + i * SZ_1K + 1 + random_below(t, SZ_256);
		sg_dma_len(&sgl[i]) = length ?: 1 + random_below(t, BLOCK);
	}
}

static void map_integrity(struct test *t, struct world *w, struct ib_mr *mr)
{
	u32 parts = 1 + random_below(t, 3), sides = 1 + random_below(t, 3);
	struct ib_sig_domain *domains[] = { &mr->sig_attrs->mem, &mr->sig_attrs->wire };
	struct scatterlist data[3], meta[3];
	struct ib_mr_status status;
	int i;

	must(t, ib_check_mr_status(mr, IB_MR_CHECK_SIG_STATUS, &status));
	scatter(t, data, parts, w->pages->dma, BLOCK);
	scatter(t, meta, parts, w->pages->dma + SZ_8K, sizeof(u64));
	must(t, ib_map_mr_sg_pi(mr, data, parts, NULL, meta, sides & 1 ? parts : 0, NULL, SZ_4K));
	mr->sig_attrs->check_mask = random_below(t, 256);
	for (i = 0; i < ARRAY_SIZE(domains); i++) {
		struct ib_t10_dif_domain *dif = &domains[i]->sig.dif;

		*domains[i] = (struct ib_sig_domain){};
		if (!(sides & BIT(i)))
			continue;
		domains[i]->sig_type = IB_SIG_TYPE_T10_DIF;
		dif->pi_interval = BLOCK;
		dif->bg_type = random_below(t, 2);
		dif->bg = random_below(t, 2) * U16_MAX;
		dif->app_tag = random_below(t, 2) * 0x1234;
		dif->ref_tag = random_below(t, 2) * 0x56789abc;
		dif->ref_remap = random_below(t, 2);
		dif->app_escape = random_below(t, 2);
		dif->ref_escape = random_below(t, 2);
		dif->apptag_check_mask = random_below(t, SZ_64K);
	}
}

static void map_spare(struct test *t, struct world *w, int which)
{
	u32 offset = random_below(t, SZ_4K), count = 1 + random_below(t, MOST_SGES);
	struct ib_mr *mr = w->spares[which].mr;
	struct scatterlist sgl[MOST_SGES];

	if (which == SPARE_PAGES) {
		mr_map(t, mr, w->pages, offset, 1 + random_below(t, w->pages->size - offset));
	} else if (which == SPARE_GAPS) {
		scatter(t, sgl, count, w->pages->dma, 0);
		require_eq(t, ib_map_mr_sg(mr, sgl, count, NULL, SZ_4K), count);
	} else {
		map_integrity(t, w, mr);
	}
}

/* A key that cannot be registered now is invalidated instead. */
static void fill_umr(struct test *t, struct world *w, struct slot *slot)
{
	bool integrity = slot->send.opcode == IB_WR_REG_MR_INTEGRITY;
	int which = integrity ? SPARE_INTEGRITY : random_below(t, SPARE_INTEGRITY);
	struct spare *spare = &w->spares[which];

	if (slot->send.opcode == IB_WR_LOCAL_INV || spare->is_valid || spare->mapped_in_chain) {
		slot->send.opcode = IB_WR_LOCAL_INV;
		slot->send.ex.invalidate_rkey = spare->mr->rkey;
		spare->is_valid = false;
		return;
	}
	map_spare(t, w, which);
	ib_update_fast_reg_key(spare->mr, random_below(t, 256));
	slot->reg.mr = spare->mr;
	slot->reg.key = spare->mr->rkey;
	slot->reg.access = IB_ACCESS_LOCAL_WRITE | (random_below(t, 8) & ALL_ACCESS);
	if (integrity)
		slot->send.send_flags &= ~IB_SEND_SIGNALED;
	spare->is_valid = true;
	spare->mapped_in_chain = true;
}

static u64 random_word(struct test *t)
{
	u64 word;

	prandom_bytes_state(&t->random, &word, sizeof(word));
	return word;
}

static void predict_atomic(struct slot *slot, u64 word)
{
	const struct ib_atomic_wr *wr = &slot->atomic;
	u64 mask = wr->compare_add_mask;

	slot->outcome = word;
	switch (wr->wr.opcode) {
	case IB_WR_ATOMIC_CMP_AND_SWP:
		slot->wc_opcode = IB_WC_COMP_SWAP;
		if (word == wr->compare_add)
			slot->outcome = wr->swap;
		break;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		slot->wc_opcode = IB_WC_FETCH_ADD;
		slot->outcome = word + wr->compare_add;
		break;
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
		slot->wc_opcode = IB_WC_MASKED_COMP_SWAP;
		if (!((word ^ wr->compare_add) & mask))
			slot->outcome = (word & ~wr->swap_mask) | (wr->swap & wr->swap_mask);
		break;
	default:
		/* No carry leaves a bit of the mask. */
		slot->wc_opcode = IB_WC_MASKED_FETCH_ADD;
		slot->outcome = ((word & ~mask) + (wr->compare_add & ~mask)) ^
				((word ^ wr->compare_add) & mask);
	}
}

/* mlx5_ib posts no atomic, so there a READ fetches the word, and the CPU changes it afterwards. */
static void fill_atomic(struct test *t, struct world *w, struct slot *slot)
{
	u32 at = (slot - w->slots) * sizeof(u64);
	u64 word = *(u64 *)(w->words->bytes + at);

	slot->is_atomic = true;
	slot->sges[0] = sge_of(t, w->words, LONGEST * sizeof(u64) + at, sizeof(u64));
	slot->send.sg_list = slot->sges;
	slot->send.num_sge = 1;
	slot->atomic.compare_add = word ^ (random_below(t, 2) ? BIT_ULL(random_below(t, 64)) : 0);
	slot->atomic.compare_add_mask = random_word(t);
	slot->atomic.swap = random_word(t);
	slot->atomic.swap_mask = random_word(t);
	slot->atomic.remote_addr = w->words->dma + at;
	slot->atomic.rkey = w->words_key;
	predict_atomic(slot, word);
	if (!is_on_stock(t))
		return;
	slot->send.opcode = IB_WR_RDMA_READ;
	slot->rdma.remote_addr = w->words->dma + at;
	slot->rdma.rkey = w->words_key;
	slot->wc_opcode = IB_WC_RDMA_READ;
}

static void fill_datagram(struct test *t, struct world *w, struct link *link, struct slot *slot)
{
	u32 options = random_below(t, 11) * 4;

	slot->ud.ah = w->ah;
	slot->ud.remote_qpn = link->b->qp->qp_num;
	slot->ud.remote_qkey = QKEY;
	if (slot->send.opcode != IB_WR_LSO)
		return;
	slot->send.send_flags |= IB_SEND_IP_CSUM;
	slot->ud.header = w->headers[slot - w->slots];
	slot->ud.hlen = write_tcp_headers(slot->ud.header, options, 0);
	slot->ud.mss = MOST_SGES * PART + random_below(t, 100);
}

/* Returns whether the request takes a receive. */
static bool fill(struct test *t, struct world *w, struct link *link, struct slot *slot,
		 bool is_last)
{
	enum ib_wr_opcode opcode = choose_opcode(t, w, &kinds[link - w->links], is_last);
	struct ib_reg_wr lend = registration(w->lent, ALL_ACCESS);

	memset(slot, 0, sizeof(*slot));
	slot->send.opcode = opcode;
	slot->send.wr_id = prandom_u32_state(&t->random);
	slot->send.send_flags = random_below(t, 8) | (is_last ? IB_SEND_SIGNALED : 0);
	slot->send.ex.invalidate_rkey = prandom_u32_state(&t->random);
	switch (opcode) {
	case IB_WR_REG_MR:
	case IB_WR_REG_MR_INTEGRITY:
	case IB_WR_LOCAL_INV:
		fill_umr(t, w, slot);
		return false;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		fill_atomic(t, w, slot);
		return false;
	case IB_WR_SEND_WITH_INV:
		must(t, ib_post_send(link->b->qp, &lend.wr, NULL));
		await(t, link->b, IB_WC_REG_MR);
		slot->send.ex.invalidate_rkey = w->lent->rkey;
		w->lent_in_chain = true;
		break;
	default:
		break;
	}

	fill_data(t, w, slot);
	if (link->a->qp->qp_type == IB_QPT_UD) {
		fill_datagram(t, w, link, slot);
	} else {
		slot->rdma.rkey = w->links[0].rkey;
		slot->rdma.remote_addr = w->target->dma + random_below(t, AREA - MOST_SGES * PART) +
					 (opcode == IB_WR_RDMA_READ ? AREA : 0);
	}
	return opcode != IB_WR_RDMA_WRITE && opcode != IB_WR_RDMA_READ;
}

static void digest_completion(struct test *t, struct world *w, struct ib_wc wc)
{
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

static void digest_send(struct test *t, struct world *w, struct end *end, const struct slot *slot)
{
	struct ib_wc wc = await_status(t, end, IB_WC_SUCCESS);

	if (slot->is_atomic) {
		require_eq(t, wc.opcode, slot->wc_opcode);
		wc.opcode = IB_WC_RDMA_READ;
	}
	/* mlx5_ib leaves this one's opcode unset. */
	if (slot->send.opcode == IB_WR_LSO)
		wc.opcode = IB_WC_LSO;
	digest_completion(t, w, wc);
}

static void run_chain(struct test *t, struct world *w)
{
	struct link *link = &w->links[random_below(t, ARRAY_SIZE(kinds) + 2) % ARRAY_SIZE(kinds)];
	u32 count = 1 + random_below(t, LONGEST), cut = random_below(t, 2 * LONGEST);
	struct ib_sge inbox = sge_of(t, w->landing, 3 * AREA / 2, SZ_256);
	u32 receives = 0, i;

	for (i = 0; i < SPARES; i++)
		w->spares[i].mapped_in_chain = false;
	w->lent_in_chain = false;
	for (i = 0; i < count; i++) {
		if (fill(t, w, link, &w->slots[i], i + 1 == count))
			post_receive(t, link->b, inbox, ++receives);
		/* Some chains take two calls, so any request may be the one that is rung. */
		if (i && i != cut)
			w->slots[i - 1].send.next = &w->slots[i].send;
	}
	must(t, ib_post_send(link->a->qp, &w->slots[0].send, NULL));
	if (cut && cut < count)
		must(t, ib_post_send(link->a->qp, &w->slots[cut].send, NULL));
	for (i = 0; i < count; i++)
		if (w->slots[i].send.send_flags & IB_SEND_SIGNALED)
			digest_send(t, w, link->a, &w->slots[i]);
	while (receives--)
		digest_completion(t, w, await_status(t, link->b, IB_WC_SUCCESS));

	for (i = 0; i < count; i++)
		if (w->slots[i].is_atomic && is_on_stock(t))
			((u64 *)w->words->bytes)[i] = w->slots[i].outcome;
	/* A datagram's header holds what the driver chose, such as the source port. */
	if (link->a->qp->qp_type == IB_QPT_UD)
		memset(w->landing->bytes + 3 * AREA / 2, 0, sizeof(struct ib_grh));
	w->digest = jhash(w->words->bytes, w->words->size, w->digest);
	w->digest = jhash(w->landing->bytes, SZ_4K, jhash(w->target->bytes, AREA, w->digest));
}

static struct link link_of_kind(struct test *t, const struct link_kind *kind)
{
	struct ib_srq_init_attr shared = { .attr = { .max_wr = 15, .max_sge = 1 } };
	struct ib_qp_init_attr wish = qp_wish(kind->type);
	struct end *a, *b;

	wish.create_flags = kind->flags;
	wish.cap.max_send_sge = MOST_SGES;
	wish.cap.max_inline_data = MOST_SGES * PART;
	a = end_new(t, wish);
	if (kind->has_srq) {
		wish.srq = must_get(t, ib_create_srq(t->pd, &shared));
		defer(t, free_srq, wish.srq);
	}
	b = end_new(t, wish);
	seq_printf(t->out, "qp sender-%s %u\nqp receiver-%s %u\n", kind->name, a->qp->qp_num,
		   kind->name, b->qp->qp_num);
	return link_of(t, a, b, SZ_4K);
}

static struct buffer *named_buffer(struct test *t, const char *name, struct buffer *buffer)
{
	seq_printf(t->out, "buffer %s %llu %zu\n", name, (u64)buffer->dma, buffer->size);
	return buffer;
}

static struct ib_mr *named_mr(struct test *t, const char *name, struct ib_mr *mr)
{
	seq_printf(t->out, "key %s %u\n", name, mr->rkey);
	return mr;
}

static void chains(struct test *t)
{
	struct world *w = test_alloc(t, sizeof(*w));
	struct ib_mr *mr;
	int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		w->links[i] = link_of_kind(t, &kinds[i]);
	seq_printf(t->out, "key dma %u\nkey target %u\n", t->pd->local_dma_lkey, w->links[0].rkey);
	w->source = named_buffer(t, "source", w->links[0].source);
	w->target = named_buffer(t, "target", w->links[0].target);
	w->landing = named_buffer(t, "landing", buffer_new(t, SZ_4K));
	w->pages = named_buffer(t, "pages", buffer_new(t, MOST_PAGES * SZ_4K));
	w->words = named_buffer(t, "words", buffer_new(t, 2 * LONGEST * sizeof(u64)));
	for (i = 1; i < ARRAY_SIZE(kinds); i++)
		named_buffer(t, kinds[i].name, w->links[i].target);
	w->ah = ah_new(t, own_address(t, GID_V2_IPV4));

	mr = expose(t, w->links[0].b, w->words, ALL_ACCESS | IB_ACCESS_REMOTE_ATOMIC);
	w->words_key = named_mr(t, "words", mr)->rkey;
	w->spares[SPARE_PAGES].mr = named_mr(t, "spare", mr_new(t, IB_MR_TYPE_MEM_REG, MOST_PAGES));
	w->spares[SPARE_GAPS].mr = named_mr(t, "gaps", mr_new(t, IB_MR_TYPE_SG_GAPS, MOST_SGES));
	mr = must_get(t, ib_alloc_mr_integrity(t->pd, 3, 3));
	defer(t, free_mr, mr);
	w->spares[SPARE_INTEGRITY].mr = named_mr(t, "integrity", mr);
	w->lent = named_mr(t, "lent", mr_new(t, IB_MR_TYPE_MEM_REG, 1));
	mr_map(t, w->lent, w->pages, 0, SZ_4K);
	ib_update_fast_reg_key(w->lent, 0);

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
