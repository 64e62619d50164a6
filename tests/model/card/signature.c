// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/checksum.h"
#include "card/cq.h"
#include "card/mkey.h"

#define MAX_BLOCK 4160
#define BSF_HAS_INLINE 0x80
#define BSF_SAME_BLOCKS 0x10
#define INLINE_VALID 0x8000
#define INCREMENT_REFERENCE 0x40
#define ESCAPE_APPLICATION 1
#define ESCAPE_BOTH 2
#define GUARD_BYTES 0xc0
#define APPLICATION_BYTES 0x30

enum { GUARD_CRC = 1, GUARD_CHECKSUM = 2 };

enum {
	BSF_FLAGS,
	BSF_CHECK_MASK,
	BSF_WIRE_BLOCK_OR_COPY_MASK,
	BSF_MEMORY_BLOCK,
	BSF_DATA_BYTES,
	BSF_WIRE_PSV = 8,
	BSF_MEMORY_PSV = 12,
	BSF_WIRE_INLINE = 32,
	BSF_MEMORY_INLINE = 48,

	INLINE_REFERENCE = 4,
	INLINE_GUARD_TYPE = 8,
	INLINE_FLAGS = 13,
	INLINE_APPLICATION_MASK = 14,
};

struct domain {
	/* NULL when the domain has no protection information. */
	const u8 *settings;
	const struct psv *psv;
	u32 block;
	u32 tuple_bytes;
};

struct format {
	struct domain memory, wire;
	u32 block;
	u8 copy_mask;
};

static struct domain domain_of(const struct card *card, const u8 *settings, u32 psv, u8 selector)
{
	static const u32 blocks[256] = { 0, 512, 520, 4096, 4160 };

	if (!(load16(settings) & INLINE_VALID))
		return (struct domain){};
	return (struct domain){
		settings, object_find(card, KIND_PSV, psv), blocks[selector], TUPLE_BYTES
	};
}

static struct format format_of(const struct card *card, const u8 *bsf)
{
	bool same = bsf[BSF_FLAGS] & BSF_SAME_BLOCKS;
	struct format format = {
		domain_of(card, bsf + BSF_MEMORY_INLINE, load32(bsf + BSF_MEMORY_PSV),
			  bsf[BSF_MEMORY_BLOCK]),
		domain_of(card, bsf + BSF_WIRE_INLINE, load32(bsf + BSF_WIRE_PSV),
			  bsf[same ? BSF_MEMORY_BLOCK : BSF_WIRE_BLOCK_OR_COPY_MASK]),
		.copy_mask = same ? bsf[BSF_WIRE_BLOCK_OR_COPY_MASK] : 0,
	};

	format.block = format.memory.block ?: format.wire.block;
	return format;
}

static bool is_usable(const struct domain *domain, u32 block)
{
	u8 guard = domain->settings ? domain->settings[INLINE_GUARD_TYPE] : 0;

	return !domain->settings || (domain->psv && domain->block == block &&
				     (guard == GUARD_CRC || guard == GUARD_CHECKSUM));
}

const char *signature_fault(const struct card *card, const u8 *bsf)
{
	struct format format = format_of(card, bsf);
	u32 length = load32(bsf + BSF_DATA_BYTES);

	if ((bsf[BSF_FLAGS] & ~BSF_SAME_BLOCKS) != BSF_HAS_INLINE || !format.block)
		return "names no block size";
	if (!is_usable(&format.memory, format.block) || !is_usable(&format.wire, format.block))
		return "has a domain with no PSV, no guard type or a block size of its own";
	/* The key's own length is no measure: mlx5_ib counts the gap before the tuples in it. */
	if (length % format.block && length % (format.block + format.memory.tuple_bytes))
		return "does not cover whole blocks";
	return NULL;
}

u64 signature_wire_length(const struct mkey *mkey)
{
	struct format format = format_of(mkey->object.card, mkey->signature.bsf);

	return MKC(mkey, len) / (format.block + format.memory.tuple_bytes) *
	       (format.block + format.wire.tuple_bytes);
}

/* One block on its way through a key. */
struct passage {
	struct mkey *mkey;
	struct format format;
	u64 index;
	u8 data[MAX_BLOCK + TUPLE_BYTES];
};

static void generate(const struct passage *p, const struct domain *domain, u8 *tuple)
{
	bool counts = domain->settings[INLINE_FLAGS] & INCREMENT_REFERENCE;
	u16 seed = domain->psv->guard;

	store16(tuple, domain->settings[INLINE_GUARD_TYPE] == GUARD_CRC ?
		       t10_crc(seed, p->data, domain->block) :
		       ~internet_sum(seed, p->data, domain->block));
	store16(tuple + 2, domain->psv->application);
	store32(tuple + 4, domain->psv->reference + (counts ? p->index : 0));
}

static void report(const struct passage *p, u8 wrong, const u8 *expected, const u8 *actual)
{
	struct signature *signature = &p->mkey->signature;
	struct cq *cq = object_find(p->mkey->object.card, KIND_CQ, signature->cqn);
	struct wide_cqe entry = { .cqe.op_own = MLX5_CQE_SIG_ERR << 4 };
	u8 *cqe = (u8 *)&entry.cqe;

	broken(RULE_PROTECTION, object_culprit(&p->mkey->object),
	       "block %llu has tuple %016llx, not %016llx", p->index, load64(actual),
	       load64(expected));
	if (!cq || MKC(p->mkey, expected_sigerr_count) == signature->errors)
		return;
	signature->errors = !signature->errors;

	store32(cqe + 16, load32(expected));
	store32(cqe + 20, load32(actual));
	store32(cqe + 24, load32(expected + 4));
	store32(cqe + 28, load32(actual + 4));
	store16(cqe + 32, wrong & GUARD_BYTES	    ? BIT(13) :
			  wrong & APPLICATION_BYTES ? BIT(12) :
						      BIT(11));
	store32(cqe + 36, p->mkey->object.number << 8 | MKC(p->mkey, mkey_7_0));
	store64(cqe + 40, p->index * (p->format.block + TUPLE_BYTES));
	store32(cqe + 56, signature->qpn);
	cq_post(cq, &entry, true);
}

/* A mask has one bit for each byte of a tuple, with the first byte in the top bit. */
static void verify(const struct passage *p, const struct domain *domain, const u8 *actual)
{
	u8 escapes = domain->settings[INLINE_FLAGS], expected[TUPLE_BYTES], wrong = 0;
	u64 compared = ~0ULL << 48 | (u64)load16(domain->settings + INLINE_APPLICATION_MASK) << 32 |
		       MASK(32);
	u64 difference;

	if (load16(actual + 2) == 0xffff && (escapes & ESCAPE_APPLICATION ||
					     (escapes & ESCAPE_BOTH && load32(actual + 4) == ~0U)))
		return;
	generate(p, domain, expected);
	difference = (load64(expected) ^ load64(actual)) & compared;
	for (int byte = 0; byte < TUPLE_BYTES; byte++)
		wrong |= !!(difference >> 8 * byte & 0xff) << byte;
	wrong &= p->mkey->signature.bsf[BSF_CHECK_MASK];
	if (wrong)
		report(p, wrong, expected, actual);
}

/* Checks the tuple that came with a block, and replaces it with the one that goes on. */
static void convert(struct passage *p, const struct domain *from, const struct domain *to,
		    bool check)
{
	u8 *tuple = p->data + p->format.block, made[TUPLE_BYTES];

	if (from->settings && check)
		verify(p, from, tuple);
	if (!to->settings)
		return;
	generate(p, to, made);
	for (int byte = 0; byte < TUPLE_BYTES; byte++)
		if (!(p->format.copy_mask << byte & 0x80))
			tuple[byte] = made[byte];
}

static bool move_memory(struct passage *p, const struct access *access, u32 at, u32 length,
			bool to_guest)
{
	u64 block = p->index * (p->format.block + p->format.memory.tuple_bytes);

	return mkey_move_unprotected(p->mkey, access, block + at, p->data + at, length, to_guest);
}

static bool send_part(struct passage *p, const struct access *access, u32 at, u8 *wire, u32 length)
{
	const struct format *format = &p->format;

	if (!move_memory(p, access, 0, format->block + format->memory.tuple_bytes, false))
		return false;
	convert(p, &format->memory, &format->wire,
		at + length == format->block + format->wire.tuple_bytes);
	memcpy(wire, p->data + at, length);
	return true;
}

static bool land_part(struct passage *p, const struct access *access, u32 at, const u8 *wire,
		      u32 length)
{
	const struct format *format = &p->format;
	u8 *tuple = p->data + format->block;

	memcpy(tuple, p->mkey->signature.tuple, TUPLE_BYTES);
	memcpy(p->data + at, wire, length);
	memcpy(p->mkey->signature.tuple, tuple, TUPLE_BYTES);
	if (at < format->block &&
	    !move_memory(p, access, at, MIN(length, format->block - at), true))
		return false;
	if (at + length < format->block + format->wire.tuple_bytes)
		return true;

	if (!move_memory(p, access, 0, MIN(at, format->block), false))
		return false;
	convert(p, &format->wire, &format->memory, true);
	return move_memory(p, access, format->block, format->memory.tuple_bytes, true);
}

static bool is_seeded(const struct domain *domain)
{
	return !domain->settings ||
	       (domain->psv && domain->psv->is_set &&
		domain->psv->reference == load32(domain->settings + INLINE_REFERENCE));
}

bool signature_move(struct mkey *mkey, const struct access *access, u8 *wire, bool to_guest)
{
	struct passage p = { mkey, format_of(mkey->object.card, mkey->signature.bsf) };
	u32 stride = p.format.block + p.format.wire.tuple_bytes;
	u64 offset = access->address - MKC(mkey, start_addr);

	if (!is_seeded(&p.format.memory) || !is_seeded(&p.format.wire)) {
		broken(RULE_SIGNATURE, access->culprit, "key %#x is used before its PSVs are set",
		       access->key);
		return false;
	}
	for (u64 done = 0, part; done < access->length; done += part) {
		u32 at = (offset + done) % stride;

		p.index = (offset + done) / stride;
		part = MIN(access->length - done, stride - at);
		if (!(to_guest ? land_part(&p, access, at, wire + done, part) :
				 send_part(&p, access, at, wire + done, part)))
			return false;
	}
	return true;
}
