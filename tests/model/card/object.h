/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Numbered objects, the references between them, and the guest memory that they hold. */
#ifndef MODEL_CARD_OBJECT_H
#define MODEL_CARD_OBJECT_H

#include "card/card.h"

#define OBJECT_USES 12

struct claim;

struct object {
	struct card *card;
	enum kind kind;
	u32 number;
	u16 uid;
	/* Its ring lies in a umem, so a process has laid it out. */
	bool is_in_umem;
	unsigned int users;
	/* It has been freed under its users, and goes with the last of them. */
	bool orphaned;
	/* It lives through a failure that a test has ordered, and so is no driver's leak. */
	bool spared;
	/* Of a PD: it has had a QP on which a process can post UMRs. */
	bool serves_a_process;
	struct object *uses[OBJECT_USES];
	struct claim *claims;
	/* Frees what the kind adds to an object. */
	void (*release)(struct object *object);
};

const char *kind_name(enum kind kind);
struct culprit object_culprit(const struct object *object);

/* `size` covers a structure that begins with the object. NULL when the quota is used up. */
void *object_create(struct card *card, enum kind kind, size_t size);
void *object_find(const struct card *card, enum kind kind, u32 number);
void object_spare(struct object *object);
/* No driver may free what a spared object uses, so that is no leak either. */
void objects_spare_what_is_used(struct card *card);
/* The live objects of a kind that were neither spared nor freed already. */
u32 objects_owed(const struct card *card, enum kind kind);
void object_use(struct object *user, struct object *used);
void object_unuse(struct object *user, struct object *used);
/* References that their holder keeps by number, as it may have any count of them. */
void object_hold(struct card *card, enum kind kind, u32 number);
void object_let_go(struct card *card, enum kind kind, u32 number);
void object_destroy(struct object *object);
void objects_destroy_all(struct card *card);

/* Reports a range that the guest has freed. */
void object_check_memory(const struct object *object, u64 address, u32 length);
bool object_claim(struct object *object, u64 address, u32 length);
void object_unclaim(struct object *object, u64 address);
void object_check_claims(const struct object *object);
/* A process can ring there for any queue, also for one that its driver has just destroyed. */
bool is_uar_of_process(const struct card *card, u32 number);

#endif
