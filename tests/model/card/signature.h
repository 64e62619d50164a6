/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* T10 protection information: checked, inserted and stripped as data passes through a key. */
#ifndef MODEL_CARD_SIGNATURE_H
#define MODEL_CARD_SIGNATURE_H

#include "card/object.h"

#define BSF_BYTES 64
#define TUPLE_BYTES 8

/* The seeds of one domain's tags. */
struct psv {
	struct object object;
	u32 pd;
	bool is_set;
	u16 guard;
	u16 application;
	u32 reference;
};

struct signature {
	u8 bsf[BSF_BYTES];
	/* The CQ that hears of errors: that of the queue which set the key up. */
	u32 cqn;
	u32 qpn;
	/* The parity of the errors reported. The key reports one while it expects the next. */
	bool errors;
	/* The wire's tuple, which may arrive in two packets. */
	u8 tuple[TUPLE_BYTES];
};

struct access;
struct mkey;

/* Names what is wrong with a BSF, or returns NULL. */
const char *signature_fault(const struct card *card, const u8 *bsf);
/* The key's length as a peer sees it. */
u64 signature_wire_length(const struct mkey *mkey);
bool signature_move(struct mkey *mkey, const struct access *access, u8 *wire, bool to_guest);

#endif
