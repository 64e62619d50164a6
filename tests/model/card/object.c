// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <assert.h>
#include <search.h>

#include "base/guest.h"
#include "card/object.h"

/* What a guest with page_poison=1 writes to a page that it frees. */
#define PAGE_POISON 0xaa

struct claim {
	u64 address;
	u32 length;
	struct object *owner;
	struct claim *next;
};

static const struct {
	const char *name;
	/* Not zero, so that a field left unset names nothing. */
	u32 first;
	struct field log_quota;
	u32 quota;
} kinds[KIND_COUNT] = {
	[KIND_PD] = { "PD", 0x11, FIELD(cmd_hca_cap, log_max_pd) },
	[KIND_UAR] = { "UAR", 0x10, .quota = UAR_PAGES - 0x10 },
	[KIND_XRCD] = { "XRCD", 0x21, FIELD(cmd_hca_cap, log_max_xrcd) },
	[KIND_TRANSPORT_DOMAIN] = { "transport domain", 1,
				    FIELD(cmd_hca_cap, log_max_transport_domain) },
	[KIND_COUNTER_SET] = { "counter set", 1, .quota = 127 },
	[KIND_EQ] = { "EQ", 0x10, FIELD(cmd_hca_cap, log_max_eq) },
	[KIND_CQ] = { "CQ", 0x401, FIELD(cmd_hca_cap, log_max_cq) },
	[KIND_MKEY] = { "mkey", 0x1001, FIELD(cmd_hca_cap, log_max_mkey) },
	[KIND_PSV] = { "PSV", 0x2001, .quota = 0x100000 },
	[KIND_RMP] = { "RMP", 0x31, FIELD(cmd_hca_cap, log_max_rmp) },
	[KIND_XRC_SRQ] = { "XRC SRQ", 0x900000, FIELD(cmd_hca_cap, log_max_srq) },
	[KIND_QP] = { "QP", 0x101, FIELD(cmd_hca_cap, log_max_qp) },
	/* SQs ring the same doorbells as QPs, so the numbers are kept apart. */
	[KIND_SQ] = { "SQ", 0x100000, .quota = 0x10000 },
	[KIND_RQ] = { "RQ", 0x200000, .quota = 0x10000 },
	[KIND_RQT] = { "RQT", 1, FIELD(cmd_hca_cap, log_max_rqt) },
	[KIND_TIR] = { "TIR", 1, FIELD(cmd_hca_cap, log_max_tir) },
	[KIND_TIS] = { "TIS", 1, FIELD(cmd_hca_cap, log_max_tis) },
	[KIND_FLOW_TABLE] = { "flow table", 1, .quota = 0x10000 },
	[KIND_FLOW_GROUP] = { "flow group", 1, .quota = 0x10000 },
	[KIND_DEFINER] = { "match definer", 1, .quota = 0x100 },
	[KIND_FLOW_COUNTER] = { "bulk of flow counters", 1, .quota = 0x1000 },
	[KIND_CONTEXT] = { "user context", 1, FIELD(cmd_hca_cap, log_max_uctx) },
	[KIND_UMEM] = { "umem", 0x41, FIELD(cmd_hca_cap, log_max_umem) },
	[KIND_DCT] = { "DCT", 0x300000, .quota = 0x10000 },
	[KIND_MEMIC] = { "piece of device memory", 1, .quota = MEMIC_BYTES },
};

const char *kind_name(enum kind kind)
{
	return kinds[kind].name;
}

struct culprit object_culprit(const struct object *object)
{
	return (struct culprit){
		.kind = kind_name(object->kind),
		.number = object->number,
		.may_be_a_process = object->is_in_umem,
	};
}

/* The lowest free number is reused at once, which exposes a driver's stale references. */
void *object_create(struct card *card, enum kind kind, size_t size)
{
	u64 quota = kinds[kind].quota ?:
		    BIT(field_get(card->caps[CAP_GENERAL], kinds[kind].log_quota));
	struct object_table *table = &card->objects[kind];
	u32 slot = table->search_from;
	struct object *object;

	if (table->live >= quota)
		return NULL;
	while (slot < table->size && table->slots[slot])
		slot++;
	if (slot == table->size) {
		table->size = 2 * slot + 16;
		table->slots = grow(table->slots, slot * sizeof(object),
				    table->size * sizeof(object));
	}

	object = allocate(size);
	object->card = card;
	object->kind = kind;
	object->number = kinds[kind].first + slot;
	table->slots[slot] = object;
	table->search_from = slot + 1;
	table->live++;
	return object;
}

void *object_find(const struct card *card, enum kind kind, u32 number)
{
	const struct object_table *table = &card->objects[kind];
	u32 slot = number - kinds[kind].first;

	return slot < table->size ? table->slots[slot] : NULL;
}

void object_spare(struct object *object)
{
	object->spared = true;
	object->card->trouble.has_spared = true;
}

u32 objects_owed(const struct card *card, enum kind kind)
{
	const struct object_table *table = &card->objects[kind];
	u32 count = 0;

	for (u32 slot = 0; slot < table->size; slot++)
		count += table->slots[slot] && !table->slots[slot]->spared &&
			 !table->slots[slot]->orphaned;
	return count;
}

static struct object **use_of(struct object *user, const struct object *used)
{
	struct object **use = user->uses;

	while (*use != used) {
		use++;
		assert(use < user->uses + OBJECT_USES);
	}
	return use;
}

void object_use(struct object *user, struct object *used)
{
	*use_of(user, NULL) = used;
	used->users++;
}

void object_unuse(struct object *user, struct object *used)
{
	if (!used)
		return;
	*use_of(user, used) = NULL;
	if (!--used->users && used->orphaned)
		object_destroy(used);
}

void object_hold(struct card *card, enum kind kind, u32 number)
{
	((struct object *)object_find(card, kind, number))->users++;
}

void object_let_go(struct card *card, enum kind kind, u32 number)
{
	struct object *object = object_find(card, kind, number);

	/* A reset destroys objects in any order. */
	if (object)
		object->users--;
}

/* Claims that overlap compare equal. */
static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return (a->address >= b->address + b->length) - (b->address >= a->address + a->length);
}

bool object_claim(struct object *object, u64 address, u32 length)
{
	struct claim *claim = allocate(sizeof(*claim));
	struct claim *found;

	*claim = (struct claim){ address, length, object, object->claims };
	found = *(struct claim **)tsearch(claim, &object->card->claims, compare_claims);
	if (found != claim) {
		broken(RULE_MEMORY_OVERLAP, object_culprit(object),
		       "%u bytes at %#llx are in use by %s %#x", length, address,
		       kind_name(found->owner->kind), found->owner->number);
		free(claim);
		return false;
	}
	object->claims = claim;
	return true;
}

void object_unclaim(struct object *object, u64 address)
{
	for (struct claim **link = &object->claims; *link; link = &(*link)->next) {
		struct claim *claim = *link;

		if (claim->address == address) {
			*link = claim->next;
			tdelete(claim, &object->card->claims, compare_claims);
			free(claim);
			return;
		}
	}
}

void object_check_memory(const struct object *object, u64 address, u32 length)
{
	if (guest_filled_with(address, PAGE_POISON, length))
		broken(RULE_MEMORY_FREED, object_culprit(object),
		       "%u bytes at %#llx hold the guest's poison", length, address);
}

void object_check_claims(const struct object *object)
{
	for (const struct claim *claim = object->claims; claim; claim = claim->next)
		object_check_memory(object, claim->address, claim->length);
}

static void drop_uses(struct object *object)
{
	for (int i = 0; i < OBJECT_USES; i++)
		object_unuse(object, object->uses[i]);
}

void object_destroy(struct object *object)
{
	struct object_table *table = &object->card->objects[object->kind];
	u32 slot = object->number - kinds[object->kind].first;

	if (object->release)
		object->release(object);
	while (object->claims)
		object_unclaim(object, object->claims->address);
	drop_uses(object);
	table->slots[slot] = NULL;
	table->search_from = MIN(table->search_from, slot);
	table->live--;
	free(object);
}

static void visit_all(struct card *card, void (*visit)(struct object *object))
{
	for (struct object_table *t = card->objects; t < card->objects + KIND_COUNT; t++)
		for (u32 slot = 0; slot < t->size; slot++)
			if (t->slots[slot])
				visit(t->slots[slot]);
}

static void spare_what_is_used(struct object *object)
{
	for (int i = 0; i < OBJECT_USES && object->spared; i++) {
		if (object->uses[i] && !object->uses[i]->spared) {
			object->uses[i]->spared = true;
			spare_what_is_used(object->uses[i]);
		}
	}
}

void objects_spare_what_is_used(struct card *card)
{
	visit_all(card, spare_what_is_used);
}

void objects_destroy_all(struct card *card)
{
	visit_all(card, drop_uses);
	visit_all(card, object_destroy);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		free(card->objects[kind].slots);
	memset(card->objects, 0, sizeof(card->objects));
}

bool is_uar_of_process(const struct card *card, u32 number)
{
	const struct object *uar = object_find(card, KIND_UAR, number);

	return uar && uar->uid;
}
