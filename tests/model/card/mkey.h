/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory keys: the checks on an access, and its translation. */
#ifndef MODEL_CARD_MKEY_H
#define MODEL_CARD_MKEY_H

#include "card/signature.h"

#define OCTOWORD 16
#define TRANSLATION_UNIT 64
#define ANY_PD (~0U)
#define ANY_QP 0xffffff
/* No page of this key is ever present. */
#define NULL_KEY 0x200
/* This one reads as zeros, and drops what is written. */
#define DUMP_FILL_KEY 0x700
#define PAGE_READABLE 1
#define PAGE_WRITABLE 2

enum right {
	RIGHT_LOCAL_READ,
	RIGHT_LOCAL_WRITE,
	RIGHT_REMOTE_READ,
	RIGHT_REMOTE_WRITE,
	RIGHT_ATOMIC,
};

struct mkey {
	struct object object;
	u8 context[BYTES(mkc)];
	/* The translations that the key has room for, and those written so far. */
	u64 capacity;
	u64 table_bytes;
	u8 *table;
	u64 allocated;
	bool has_failed_by_chance;
	struct signature signature;
};

#define MKC(mkey, name) GET(mkc, (mkey)->context, name)

/* The first absent page of an access. */
struct miss {
	bool found;
	/* The key that has the page, which may lie within the one that the access names. */
	u32 key;
	u64 address;
	/* The bytes of the access that come before it. */
	u64 offset;
};

struct access {
	struct card *card;
	struct culprit culprit;
	u32 pd;
	u32 qpn;
	enum right right;
	u32 key;
	u64 address;
	u64 length;
	/* Set while the access is only tried out. It then moves nothing and reports nothing. */
	struct miss *miss;
};

void mkey_init(struct mkey *mkey, const u8 *context);
unsigned int mkey_mode(const struct mkey *mkey);
void mkey_store(struct mkey *mkey, u64 offset, const void *translations, u64 length);

/* An access that the key refuses has no miss. */
struct miss mkey_probe(struct access access);

/* Each returns false, after a report, when the key refuses. */
bool mkey_check(const struct access *access);
bool mkey_read(const struct access *access, void *to);
bool mkey_write(const struct access *access, const void *from);
bool mkey_invalidate_remotely(const struct access *access);
/* Moves a signature key's bytes as they lie in memory, for an access that it has allowed. */
bool mkey_move_unprotected(const struct mkey *mkey, const struct access *access, u64 offset,
			   u8 *buffer, u64 length, bool to_guest);

#endif
