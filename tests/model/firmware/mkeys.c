// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/mkey.h"
#include "firmware/firmware.h"
#include "transport/paging.h"

#define MAX_PSVS 4
/* A card's own memory is finite. */
#define MAX_LIST_BYTES BIT(26)

static bool is_indirect(const struct mkey *mkey)
{
	return mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_KLMS ||
	       mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_KSM;
}

static bool context_is_valid(struct command *command, const struct mkey *mkey)
{
	const struct card *card = command->card;
	unsigned int mode = mkey_mode(mkey);

	if (MKC(mkey, qpn) != ANY_QP)
		return refuse(command, RULE_FIELD_VALUE, "the key is bound to QP %#llx",
			      MKC(mkey, qpn));
	if (MKC(mkey, bsf_en) && !MKC(mkey, free))
		return refuse(command, RULE_SIGNATURE, "the key is live with no BSF");
	if (command->uid && !is_indirect(mkey) &&
	    (mode != MLX5_MKC_ACCESS_MODE_MTT ||
	     !GET(create_mkey_in, command->in, mkey_umem_valid)))
		return refuse(command, RULE_CONTEXT, "the key would reach physical memory");
	if (MKC(mkey, pcie_tph_en))
		return offered(command, "processing hints", true, false);
	if (mode == MLX5_MKC_ACCESS_MODE_MEMIC)
		return offered(command, "such a key of device memory", true,
			       !MKC(mkey, umr_en) && !MKC(mkey, length64) && !MKC(mkey, bsf_en)) &&
		       memic_is_taken_for(command, MKC(mkey, start_addr), MKC(mkey, len));
	if (mode != MLX5_MKC_ACCESS_MODE_PA && !mkey->capacity)
		return refuse(command, RULE_FIELD_VALUE, "the key has no room for translations");
	if (mode == MLX5_MKC_ACCESS_MODE_MTT && MKC(mkey, log_page_size) < PAGE_SHIFT)
		return refuse(command, RULE_FIELD_VALUE, "pages are smaller than 4 KiB");

	return within(command, "the access mode", mode, MLX5_MKC_ACCESS_MODE_KSM) &&
	       offered(command, "keys of equal slots", mode == MLX5_MKC_ACCESS_MODE_KSM,
		       CAP(card, fixed_buffer_size)) &&
	       (mode != MLX5_MKC_ACCESS_MODE_KLMS ||
		within(command, "the list size", mkey->capacity / OCTOWORD,
		       BIT(CAP(card, log_max_klm_list_size)))) &&
	       offered(command, "relaxed writes", MKC(mkey, relaxed_ordering_write),
		       CAP(card, relaxed_ordering_write)) &&
	       offered(command, "relaxed reads", MKC(mkey, relaxed_ordering_read),
		       CAP(card, relaxed_ordering_read) ||
			       CAP(card, relaxed_ordering_read_pci_enabled)) &&
	       offered(command, "remote atomics", MKC(mkey, a), CAP(card, atomic)) &&
	       offered(command, "a signature", MKC(mkey, bsf_en), CAP(card, sho)) &&
	       offered(command, "ATS", MKC(mkey, ma_translation_mode), CAP(card, ats)) &&
	       offered(command, "paging", GET(create_mkey_in, command->in, pg_access),
		       CAP(card, pg));
}

static void map_umem(struct command *command, struct mkey *mkey)
{
	struct place place = { true, UNNAMED(command->in, KEY_UMEM),
			       UNNAMED(command->in, KEY_UMEM_OFFSET) };
	bool is_written = MKC(mkey, lw) || MKC(mkey, rw) || MKC(mkey, a);
	u64 rights = PAGE_READABLE | (is_written ? PAGE_WRITABLE : 0);
	struct ring ring = { .length = MKC(mkey, len) };
	u64 count;

	if (!offered(command, "such a key of a umem", true,
		     !MKC(mkey, umr_en) && !MKC(mkey, length64) && !is_indirect(mkey)) ||
	    !command_take_umem(command, &ring, place, is_written))
		return;
	count = howmany(ring.page_offset + ring.length, PAGE_BYTES);
	if (MKC(mkey, start_addr) % PAGE_BYTES != ring.page_offset)
		refuse(command, RULE_FIELD_VALUE, "the key and its bytes start apart in a page");
	SET(mkc, mkey->context, log_page_size, PAGE_SHIFT);
	for (u64 i = 0; i < count; i++)
		store64(&ring.pages[i], ring.pages[i] | rights);
	mkey_store(mkey, 0, ring.pages, count * sizeof(u64));
	free(ring.pages);
}

static void create_mkey(struct command *command)
{
	u64 bytes = GET(create_mkey_in, command->in, translations_octword_actual_size) * OCTOWORD;
	struct mkey *mkey = command_create(command, sizeof(*mkey));
	const struct object *pd;

	if (!mkey)
		return;
	mkey_init(mkey, AT(create_mkey_in, command->in, memory_key_mkey_entry));
	pd = context_is_valid(command, mkey) ? command_use(command, KIND_PD, MKC(mkey, pd)) : NULL;
	if (!pd)
		return;
	if (GET(create_mkey_in, command->in, mkey_umem_valid)) {
		map_umem(command, mkey);
		return;
	}
	/* A window's list names keys, whose own rights still hold. */
	if (pd->serves_a_process && MKC(mkey, free) && !command->uid &&
	    mkey_mode(mkey) != MLX5_MKC_ACCESS_MODE_KLMS)
		broken(RULE_KEY_EXPOSED, object_culprit(&mkey->object), "it is free in PD %#x",
		       pd->number);
	if (mkey->capacity > MAX_LIST_BYTES) {
		command->status = STATUS_LIMIT;
		return;
	}
	if (bytes > mkey->capacity || BYTES(create_mkey_in) + bytes > command->in_length) {
		refuse(command, RULE_COMMAND_FORMAT, "%llu bytes of translations do not fit",
		       bytes);
		return;
	}
	mkey_store(mkey, 0, AT(create_mkey_in, command->in, klm_pas_mtt), bytes);
	/* A list in the command carries rights only when it says so. */
	if (mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_MTT &&
	    !GET(create_mkey_in, command->in, pg_access))
		for (u64 last = sizeof(u64) - 1; last < bytes; last += sizeof(u64))
			mkey->table[last] |= PAGE_READABLE | PAGE_WRITABLE;
}

static void query_mkey(struct command *command)
{
	const struct mkey *mkey = (struct mkey *)command->object;
	u32 list_at = OFFSET(query_mkey_out, bsf0_klm0_pas_mtt0_1);

	if (!output_holds(command, list_at))
		return;
	memcpy(AT(query_mkey_out, command->out, memory_key_mkey_entry), mkey->context, BYTES(mkc));
	if (mkey->table)
		memcpy(command->out + list_at, mkey->table,
		       MIN(mkey->table_bytes, command->out_length - list_at));
}

static void resume_fault(struct command *command)
{
	const u8 *answer = AT(page_fault_resume_in, command->in, page_fault_info);

	if (!paging_resume(command->card, load32(answer) & MASK(31), load32(answer + 4),
			   GET(trans_page_fault_info, answer, error)))
		refuse(command, RULE_FAULT_RESUME, "no such fault awaits an answer");
}

static void create_psvs(struct command *command)
{
	struct object *pd = command_find(command, KIND_PD, GET(create_psv_in, command->in, pd));
	u32 count = GET(create_psv_in, command->in, num_psv);

	if (!pd || !offered(command, "signatures", true, CAP(command->card, sho)) ||
	    !within(command, "the count", count, MAX_PSVS) ||
	    !output_holds(command, BYTES(create_psv_out)))
		return;
	for (u32 i = 0; i < count; i++) {
		struct object *psv = object_create(command->card, KIND_PSV, sizeof(struct psv));

		if (!psv) {
			command->status = STATUS_LIMIT;
			return;
		}
		((struct psv *)psv)->pd = pd->number;
		object_use(psv, pd);
		command_own(command, psv);
		store32(AT(create_psv_out, command->out, reserved_at_80) + 4 * i, psv->number);
	}
}

static void query_special(struct command *command)
{
	SET(query_special_contexts_out, command->out, resd_lkey, MLX5_INVALID_LKEY);
	if (CAP(command->card, dump_fill_mkey))
		SET(query_special_contexts_out, command->out, dump_fill_mkey, DUMP_FILL_KEY);
	if (output_holds(command, OFFSET(query_special_contexts_out, null_mkey) + 4))
		SET(query_special_contexts_out, command->out, null_mkey, NULL_KEY);
}

const struct command_type mkey_commands[] = {
	RUNNING(CREATE_MKEY, create_mkey, create_mkey, KIND_MKEY),
	ON(DESTROY_MKEY, destroy_mkey, destroy_object, KIND_MKEY, mkey_index),
	ON(QUERY_MKEY, query_mkey, query_mkey, KIND_MKEY, mkey_index),
	RUNNING(PAGE_FAULT_RESUME, page_fault_resume, resume_fault),
	RUNNING(CREATE_PSV, create_psv, create_psvs, KIND_PSV),
	ON(DESTROY_PSV, destroy_psv, destroy_object, KIND_PSV, psvn),
	RUNNING(QUERY_SPECIAL_CONTEXTS, query_special_contexts, query_special),
	{}
};
