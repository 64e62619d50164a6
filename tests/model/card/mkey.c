// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/guest.h"
#include "card/mkey.h"

#define MTT_BYTES 8
/* In the place of a list's first key, this makes the list a pattern that repeats. */
#define REPEATED_BLOCK 0x400

struct transfer {
	u8 *buffer;
	bool to_guest;
	unsigned int depth;
};

static const struct {
	struct field bit;
	const char *refusal;
} rights[] = {
	[RIGHT_LOCAL_READ] = { FIELD(mkc, lr), "it lacks local read" },
	[RIGHT_LOCAL_WRITE] = { FIELD(mkc, lw), "it lacks local write" },
	[RIGHT_REMOTE_READ] = { FIELD(mkc, rr), "it lacks remote read" },
	[RIGHT_REMOTE_WRITE] = { FIELD(mkc, rw), "it lacks remote write" },
	[RIGHT_ATOMIC] = { FIELD(mkc, a), "it lacks remote atomic" },
};

static void release(struct object *object)
{
	free(((struct mkey *)object)->table);
}

void mkey_init(struct mkey *mkey, const u8 *context)
{
	memcpy(mkey->context, context, sizeof(mkey->context));
	mkey->capacity = roundup(MKC(mkey, translations_octword_size) * OCTOWORD, TRANSLATION_UNIT);
	mkey->object.release = release;
}

unsigned int mkey_mode(const struct mkey *mkey)
{
	return MKC(mkey, access_mode_4_2) << 2 | MKC(mkey, access_mode_1_0);
}

void mkey_store(struct mkey *mkey, u64 offset, const void *translations, u64 length)
{
	if (!length)
		return;
	if (offset + length > mkey->allocated) {
		mkey->allocated = MAX(offset + length, MIN(2 * mkey->allocated, mkey->capacity));
		mkey->table = grow(mkey->table, mkey->table_bytes, mkey->allocated);
	}
	mkey->table_bytes = MAX(mkey->table_bytes, offset + length);
	memcpy(mkey->table + offset, translations, length);
}

static bool refuse(const struct access *access, const char *why)
{
	if (!access->miss)
		broken(RULE_KEY_ACCESS, access->culprit, "key %#x refuses %llu bytes at %#llx: %s",
		       access->key, access->length, access->address, why);
	return false;
}

static bool absent(const struct access *access, u64 offset)
{
	if (access->miss) {
		access->miss->found = true;
		access->miss->key = access->key;
		access->miss->address = access->address + offset;
	}
	return refuse(access, "it lacks a page");
}

static const char *why_foreign(const struct mkey *mkey, const struct access *access)
{
	if (!mkey)
		return "there is no such key";
	if (MKC(mkey, mkey_7_0) != (access->key & 0xff))
		return "its tag differs";
	if (access->pd != ANY_PD && MKC(mkey, pd) != access->pd)
		return "it belongs to another PD";
	if (MKC(mkey, qpn) != ANY_QP && MKC(mkey, qpn) != access->qpn)
		return "it is bound to another QP";
	return NULL;
}

static const char *why_refused(const struct mkey *mkey, const struct access *access)
{
	const char *why = why_foreign(mkey, access);
	u64 offset, length;

	if (why)
		return why;
	if (MKC(mkey, free))
		return "it is free";
	if (!field_get(mkey->context, rights[access->right].bit))
		return rights[access->right].refusal;
	if (MKC(mkey, length64))
		return NULL;
	offset = access->address;
	if (mkey_mode(mkey) != MLX5_MKC_ACCESS_MODE_MEMIC)
		offset -= MKC(mkey, start_addr);
	length = MKC(mkey, bsf_en) ? signature_wire_length(mkey) : MKC(mkey, len);
	if (offset > length || access->length > length - offset)
		return "they lie outside its range";
	return NULL;
}

static struct mkey *open_key(const struct access *access)
{
	struct mkey *mkey = object_find(access->card, KIND_MKEY, access->key >> 8);
	const char *why = why_refused(mkey, access);

	return !why || refuse(access, why) ? mkey : NULL;
}

static bool move_physical(const struct access *access, struct transfer *transfer, u64 address,
			  u64 length)
{
	u8 *buffer = transfer->buffer;

	if (access->miss) {
		access->miss->offset += length;
		return true;
	}
	transfer->buffer += length;
	access->card->counters->dma_reads += !transfer->to_guest;
	return transfer->to_guest ? guest_write(address, buffer, length) :
				    guest_read(address, buffer, length);
}

/* Without `memory` the bytes come from nowhere, and go there. */
static bool move_in_card(const struct access *access, struct transfer *transfer, u8 *memory)
{
	if (access->miss) {
		access->miss->offset += access->length;
		return true;
	}
	if (memory && transfer->to_guest)
		memcpy(memory, transfer->buffer, access->length);
	else if (memory)
		memcpy(transfer->buffer, memory, access->length);
	else if (!transfer->to_guest)
		memset(transfer->buffer, 0, access->length);
	transfer->buffer += access->length;
	return true;
}

static bool move_pages(const struct mkey *mkey, const struct access *access,
		       struct transfer *transfer)
{
	unsigned int shift = MKC(mkey, log_page_size);
	u64 at = access->address - (MKC(mkey, start_addr) & ~MASK(shift));

	for (u64 left = access->length, part; left; left -= part, at += part) {
		u64 entry = (at >> shift) * MTT_BYTES;
		u64 page;

		if (entry >= mkey->table_bytes)
			return refuse(access, "its page list ends before them");
		page = load64(mkey->table + entry);
		if (CAP(access->card, pg) &&
		    !(page & (transfer->to_guest ? PAGE_WRITABLE : PAGE_READABLE)))
			return absent(access, access->length - left);
		page &= ~MASK(shift);
		part = MIN(left, BIT(shift) - (at & MASK(shift)));
		if (!move_physical(access, transfer, page + (at & MASK(shift)), part))
			return false;
	}
	return true;
}

static bool move(const struct access *access, struct transfer *transfer);

/* Where a byte of an indirect key lies: in which key, and how many bytes follow it there. */
struct extent {
	u32 key;
	u64 address;
	u64 length;
};

static struct extent find_in_list(const struct mkey *mkey, u64 offset)
{
	for (const u8 *klm = mkey->table; klm < mkey->table + mkey->table_bytes; klm += OCTOWORD) {
		u64 bytes = load32(klm) ?: BIT(31);

		if (offset < bytes)
			return (struct extent){ load32(klm + 4), load64(klm + 8) + offset,
						bytes - offset };
		offset -= bytes;
	}
	return (struct extent){};
}

static struct extent find_in_pattern(const struct mkey *mkey, u64 offset)
{
	u32 cycle_bytes = load32(mkey->table), entries = load16(mkey->table + 14);
	u64 cycle = cycle_bytes ? offset / cycle_bytes : ~0ULL;

	if (cycle >= load32(mkey->table + 8) || (entries + 1) * OCTOWORD > mkey->table_bytes)
		return (struct extent){};
	offset %= cycle_bytes;
	for (const u8 *entry = mkey->table + OCTOWORD; entries--; entry += OCTOWORD) {
		u16 stride = load16(entry), bytes = load16(entry + 2);

		if (offset < bytes)
			return (struct extent){ load32(entry + 4),
						load64(entry + 8) + cycle * stride + offset,
						bytes - offset };
		offset -= bytes;
	}
	return (struct extent){};
}

static struct extent find_in_slots(const struct mkey *mkey, u64 offset)
{
	unsigned int shift = MKC(mkey, log_page_size);
	u64 at = (offset >> shift) * OCTOWORD;

	if (at >= mkey->table_bytes)
		return (struct extent){};
	offset &= MASK(shift);
	return (struct extent){ load32(mkey->table + at + 4), load64(mkey->table + at + 8) + offset,
				BIT(shift) - offset };
}

static struct extent find(const struct mkey *mkey, u64 offset)
{
	if (mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_KSM)
		return find_in_slots(mkey, offset);
	if (mkey->table_bytes && load32(mkey->table + 4) == REPEATED_BLOCK)
		return find_in_pattern(mkey, offset);
	return find_in_list(mkey, offset);
}

static bool move_through_keys(const struct mkey *mkey, const struct access *access,
			      struct transfer *transfer)
{
	u64 offset = access->address - MKC(mkey, start_addr);
	struct access inner = *access;

	if (++transfer->depth > CAP(access->card, max_indirection))
		return refuse(access, "its keys nest too deep");
	inner.right = transfer->to_guest ? RIGHT_LOCAL_WRITE : RIGHT_LOCAL_READ;

	for (u64 done = 0; done < access->length; done += inner.length) {
		struct extent extent = find(mkey, offset + done);

		if (!extent.length)
			return refuse(access, "its key list ends before them");
		inner.key = extent.key;
		inner.address = extent.address;
		inner.length = MIN(access->length - done, extent.length);
		if (!move(&inner, transfer))
			return false;
	}
	transfer->depth--;
	return true;
}

static bool translate(const struct mkey *mkey, const struct access *access,
		      struct transfer *transfer)
{
	switch (mkey_mode(mkey)) {
	case MLX5_MKC_ACCESS_MODE_PA:
		return move_physical(access, transfer, access->address, access->length);
	case MLX5_MKC_ACCESS_MODE_MTT:
		return move_pages(mkey, access, transfer);
	case MLX5_MKC_ACCESS_MODE_MEMIC:
		return move_in_card(access, transfer, access->card->memic + access->address +
						      (MKC(mkey, start_addr) - MEMIC_AT));
	default:
		return move_through_keys(mkey, access, transfer);
	}
}

static bool move(const struct access *access, struct transfer *transfer)
{
	struct mkey *mkey;

	if (access->key == NULL_KEY && transfer->depth)
		return absent(access, 0);
	if (access->key == DUMP_FILL_KEY && CAP(access->card, dump_fill_mkey) &&
	    access->right <= RIGHT_LOCAL_WRITE)
		return move_in_card(access, transfer, NULL);
	mkey = open_key(access);
	if (!mkey)
		return false;
	if (!MKC(mkey, bsf_en))
		return translate(mkey, access, transfer);
	if (access->miss)
		return false;
	if (transfer->depth)
		return refuse(access, "it has a signature, and lies within another key");
	return signature_move(mkey, access, transfer->buffer, transfer->to_guest);
}

bool mkey_move_unprotected(const struct mkey *mkey, const struct access *access, u64 offset,
			   u8 *buffer, u64 length, bool to_guest)
{
	struct transfer transfer = { buffer, to_guest };
	struct access part = *access;

	part.address = MKC(mkey, start_addr) + offset;
	part.length = length;
	return translate(mkey, &part, &transfer);
}

struct miss mkey_probe(struct access access)
{
	bool reads = access.right == RIGHT_LOCAL_READ || access.right == RIGHT_REMOTE_READ;
	struct miss miss = {};

	access.miss = &miss;
	if (access.length)
		move(&access, &(struct transfer){ .to_guest = !reads });
	return miss;
}

/* An access of no bytes needs no key. */
bool mkey_check(const struct access *access)
{
	return !access->length || open_key(access);
}

bool mkey_read(const struct access *access, void *to)
{
	return !access->length || move(access, &(struct transfer){ .buffer = to });
}

bool mkey_write(const struct access *access, const void *from)
{
	struct transfer transfer = { .buffer = (u8 *)from, .to_guest = true };

	return !access->length || move(access, &transfer);
}

bool mkey_invalidate_remotely(const struct access *access)
{
	struct mkey *mkey = object_find(access->card, KIND_MKEY, access->key >> 8);
	const char *why = why_foreign(mkey, access);

	if (!why && !MKC(mkey, en_rinval))
		why = "it may not be invalidated remotely";
	if (why)
		return refuse(access, why);
	SET(mkc, mkey->context, free, 1);
	SET(mkc, mkey->context, qpn, ANY_QP);
	return true;
}
