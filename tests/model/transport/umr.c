// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/chance.h"
#include "transport/umr.h"

#define LIST_ALIGNMENT 2048
#define CHECK_SHIFT 5
#define CHECK_MUST_BE_FREE 1
#define CHECK_MUST_BE_LIVE 2
#define FLAGS_RESERVED 0x07
#define MASK_PAGE_SIZE 1
#define MASK_PD 7
#define MASK_BSF 12
#define MASK_ATOMIC 21
#define MASK_RELAXED_WRITE 25
#define MASK_RELAXED_READ 47

struct umr {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_umr_ctrl_seg header;
	u8 context[BYTES(mkc)];
	u8 list[];
};

static const struct {
	unsigned int bit;
	struct field field;
} maskable[] = {
	{ 0, FIELD(mkc, len) },
	{ 0, FIELD(mkc, length64) },
	{ MASK_PAGE_SIZE, FIELD(mkc, log_page_size) },
	{ 6, FIELD(mkc, start_addr) },
	{ MASK_PD, FIELD(mkc, pd) },
	{ 8, FIELD(mkc, en_rinval) },
	{ 9, FIELD(mkc, expected_sigerr_count) },
	{ MASK_BSF, FIELD(mkc, bsf_en) },
	{ 13, FIELD(mkc, mkey_7_0) },
	{ 14, FIELD(mkc, qpn) },
	{ 17, FIELD(mkc, lr) },
	{ 18, FIELD(mkc, lw) },
	{ 19, FIELD(mkc, rr) },
	{ 20, FIELD(mkc, rw) },
	{ MASK_ATOMIC, FIELD(mkc, a) },
	{ 23, FIELD(mkc, small_fence_on_rdma_read_response) },
	{ MASK_RELAXED_WRITE, FIELD(mkc, relaxed_ordering_write) },
	{ 29, FIELD(mkc, free) },
	{ MASK_RELAXED_READ, FIELD(mkc, relaxed_ordering_read) },
};

static const struct umr *umr_of(const struct wqe *wqe)
{
	return (const struct umr *)wqe->bytes;
}

static u64 mask_of(const struct wqe *wqe)
{
	return be64toh(umr_of(wqe)->header.mkey_mask);
}

bool umr_is_registration(const struct wqe *wqe)
{
	return wqe->operation->verb == VERB_UMR && !GET(mkc, umr_of(wqe)->context, free) &&
	       mask_of(wqe) & MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE;
}

static u64 list_bytes(const struct wqe *wqe)
{
	return be16toh(umr_of(wqe)->header.klm_octowords) * OCTOWORD;
}

static u64 list_offset(const struct wqe *wqe)
{
	const struct mlx5_wqe_umr_ctrl_seg *header = &umr_of(wqe)->header;

	if (!(header->flags & MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET))
		return 0;
	return ((u64)load32(header->rsvd1) << 16 | be16toh(header->translation_offset)) * OCTOWORD;
}

/* The field that holds a list's offset otherwise counts the BSF, which follows the list. */
static u64 bsf_bytes(const struct wqe *wqe)
{
	const struct mlx5_wqe_umr_ctrl_seg *header = &umr_of(wqe)->header;

	if (header->flags & MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET)
		return 0;
	return be16toh(header->bsf_octowords) * OCTOWORD;
}

static bool list_is_inline(const struct wqe *wqe)
{
	return umr_of(wqe)->header.flags & MLX5_WQE_UMR_CTRL_FLAG_INLINE;
}

static bool shape_is_valid(const struct wqe *wqe)
{
	const struct mlx5_wqe_umr_ctrl_seg *header = &umr_of(wqe)->header;
	u64 size = sizeof(struct umr) + bsf_bytes(wqe);

	if (list_bytes(wqe))
		size += list_is_inline(wqe) ? list_bytes(wqe) : SEGMENT_BYTES;

	if (wqe->size != size)
		broken(RULE_WQE_SIZE, wqe_culprit(wqe), "the UMR has %u bytes and needs %llu",
		       wqe->size, size);
	else if (header->flags & FLAGS_RESERVED || !filled_with(header->rsvd0, 0, 3) ||
		 !filled_with(header->rsvd1 + 4, 0, sizeof(header->rsvd1) - 4))
		broken(RULE_RESERVED_BITS, wqe_culprit(wqe), "in the UMR control segment");
	else if ((list_bytes(wqe) | list_offset(wqe)) % TRANSLATION_UNIT)
		broken(RULE_UMR_LIST, wqe_culprit(wqe), "%llu bytes at %llu are not whole units",
		       list_bytes(wqe), list_offset(wqe));
	else
		return true;
	return false;
}

static u64 allowed_mask(const struct card *card)
{
	u64 mask = 0;

	for (size_t i = 0; i < ARRAY_SIZE(maskable); i++)
		mask |= BIT(maskable[i].bit);
	return mask & ~(CAP(card, umr_modify_entity_size_disabled) << MASK_PAGE_SIZE |
			CAP(card, umr_modify_atomic_disabled) << MASK_ATOMIC |
			(u64)!CAP(card, relaxed_ordering_write_umr) << MASK_RELAXED_WRITE |
			(u64)!CAP(card, relaxed_ordering_read_umr) << MASK_RELAXED_READ);
}

/* What the driver must get right. */
static bool request_is_valid(const struct wqe *wqe, const struct mkey *mkey)
{
	const struct card *card = mkey->object.card;
	bool pages = mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_MTT;
	/* libmlx5 names the atomic right whenever it binds a window, on every card. */
	u64 of_windows = pages || QPC(wqe->qp, fre) ? 0 : BIT(MASK_ATOMIC);
	u64 gated = mask_of(wqe) & ~(allowed_mask(card) | of_windows);
	const u8 *context = umr_of(wqe)->context;

	if (gated)
		broken(RULE_UMR_MASK, wqe_culprit(wqe), "mask bits %#llx are not offered", gated);
	else if (pages && list_bytes(wqe) && !QPC(wqe->qp, fre))
		broken(RULE_UMR_ALLOWED, wqe_culprit(wqe), "a page list needs a QP with fre");
	else if (list_offset(wqe) + list_bytes(wqe) > mkey->capacity)
		broken(RULE_UMR_LIST, wqe_culprit(wqe), "%llu bytes at %llu exceed the key's %llu",
		       list_bytes(wqe), list_offset(wqe), mkey->capacity);
	else if (list_offset(wqe) / OCTOWORD >> 16 && !CAP(card, umr_extended_translation_offset))
		broken(RULE_CAPABILITY, wqe_culprit(wqe), "offset %llu is too large",
		       list_offset(wqe));
	else if (pages && mask_of(wqe) & BIT(MASK_PAGE_SIZE) &&
		 GET(mkc, context, log_page_size) < PAGE_SHIFT)
		broken(RULE_UMR_LIST, wqe_culprit(wqe), "pages are smaller than 4 KiB");
	else if (mask_of(wqe) & BIT(MASK_PD) && !object_find(card, KIND_PD, GET(mkc, context, pd)))
		broken(RULE_OBJECT_EXISTS, wqe_culprit(wqe), "there is no PD %#llx",
		       GET(mkc, context, pd));
	else
		return true;
	return false;
}

/* What the consumer must get right. */
static const char *why_key_refuses(const struct wqe *wqe, const struct mkey *mkey)
{
	unsigned int check = umr_of(wqe)->header.flags >> CHECK_SHIFT & 3;

	if (!mkey)
		return "does not exist";
	if (!MKC(mkey, umr_en))
		return "takes no UMR";
	if (wqe->sgl.owner.pd != ANY_PD && wqe->sgl.owner.pd != MKC(mkey, pd))
		return "belongs to another PD";
	if (umr_of(wqe)->header.flags & MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN &&
	    MKC(mkey, qpn) != ANY_QP && MKC(mkey, qpn) != wqe->qp->object.number)
		return "is bound to another QP";
	if (check == CHECK_MUST_BE_FREE && !MKC(mkey, free))
		return "is not free";
	if (check == CHECK_MUST_BE_LIVE && MKC(mkey, free))
		return "is free";
	return NULL;
}

static bool load_by_pointer(struct wqe *wqe, struct mkey *mkey)
{
	const struct mlx5_wqe_data_seg *pointer = (const void *)umr_of(wqe)->list;
	bool loaded;
	u8 *list;

	if (be64toh(pointer->addr) % LIST_ALIGNMENT ||
	    be32toh(pointer->byte_count) != list_bytes(wqe)) {
		broken(RULE_UMR_LIST, wqe_culprit(wqe), "the list is not %llu bytes aligned to %d",
		       list_bytes(wqe), LIST_ALIGNMENT);
		return false;
	}
	wqe->sgl.segments = umr_of(wqe)->list;
	list = allocate(list_bytes(wqe));
	loaded = sgl_gather(&wqe->sgl, 0, list, list_bytes(wqe));
	if (loaded)
		mkey_store(mkey, list_offset(wqe), list, list_bytes(wqe));
	free(list);
	return loaded;
}

static bool load_bsf(const struct wqe *wqe, struct mkey *mkey)
{
	const u8 *context = umr_of(wqe)->context, *bsf = wqe->bytes + wqe->size - BSF_BYTES;
	bool enables = mask_of(wqe) & BIT(MASK_BSF) ? GET(mkc, context, bsf_en) : MKC(mkey, bsf_en);
	const char *why;

	if (!bsf_bytes(wqe) && !(enables && umr_is_registration(wqe)))
		return true;
	if (bsf_bytes(wqe) != BSF_BYTES || MKC(mkey, bsf_octword_size) * OCTOWORD < BSF_BYTES)
		why = "is missing, or the key has no room for it";
	else
		why = signature_fault(mkey->object.card, bsf);
	if (why) {
		broken(RULE_SIGNATURE, wqe_culprit(wqe), "the BSF %s", why);
		return false;
	}
	memcpy(mkey->signature.bsf, bsf, BSF_BYTES);
	mkey->signature.cqn = wqe->qp->send_cq->object.number;
	mkey->signature.qpn = wqe->qp->object.number;
	return true;
}

enum outcome psv_set(const struct wqe *wqe)
{
	const u8 *segment = wqe->bytes + SEGMENT_BYTES;
	struct psv *psv = object_find(wqe->qp->object.card, KIND_PSV, load32(segment));

	if (wqe->size != 2 * SEGMENT_BYTES || !psv || psv->pd != wqe->sgl.owner.pd) {
		broken(RULE_SIGNATURE, wqe_culprit(wqe),
		       "SET_PSV is not one segment that names a PSV of the QP's PD");
		return OUTCOME_MALFORMED;
	}
	psv->is_set = true;
	psv->guard = load16(segment + 8);
	psv->application = load16(segment + 10);
	psv->reference = load32(segment + 12);
	return OUTCOME_SUCCESS;
}

static void change_context(const struct wqe *wqe, struct mkey *mkey)
{
	struct card *card = mkey->object.card;

	object_unuse(&mkey->object, object_find(card, KIND_PD, MKC(mkey, pd)));
	for (size_t i = 0; i < ARRAY_SIZE(maskable); i++)
		if (mask_of(wqe) & BIT(maskable[i].bit))
			field_copy(mkey->context, umr_of(wqe)->context, maskable[i].field);
	object_use(&mkey->object, object_find(card, KIND_PD, MKC(mkey, pd)));
}

/* Chance spares a key that it has just struck, so a second try succeeds. */
static bool is_ordered_to_fail(struct card *card, struct mkey *mkey)
{
	if (card_strikes(card, &card->trouble.failed_umrs))
		return true;
	if (!mkey || !card->trouble.flaky_umrs)
		return false;
	mkey->has_failed_by_chance =
		!mkey->has_failed_by_chance && one_in(card->trouble.flaky_umrs);
	card->counters->injected += mkey->has_failed_by_chance;
	return mkey->has_failed_by_chance;
}

enum outcome umr_run(struct wqe *wqe)
{
	u32 key = be32toh(wqe->control.imm);
	struct card *card = wqe->qp->object.card;
	struct mkey *mkey = object_find(card, KIND_MKEY, key >> 8);
	const char *why;

	if (!shape_is_valid(wqe))
		return OUTCOME_MALFORMED;
	card->counters->umrs += wqe->qp->service == SERVICE_UMR;
	if (wqe->qp->service == SERVICE_UMR && is_ordered_to_fail(card, mkey))
		return OUTCOME_UMR_REFUSED;
	why = why_key_refuses(wqe, mkey);
	if (why) {
		broken(RULE_KEY_STATE, wqe_culprit(wqe), "key %#x %s", key, why);
		return OUTCOME_UMR_REFUSED;
	}
	if (!request_is_valid(wqe, mkey) || !load_bsf(wqe, mkey))
		return OUTCOME_UMR_REFUSED;

	if (list_is_inline(wqe))
		mkey_store(mkey, list_offset(wqe), umr_of(wqe)->list, list_bytes(wqe));
	else if (list_bytes(wqe) && !load_by_pointer(wqe, mkey))
		return OUTCOME_UMR_REFUSED;
	change_context(wqe, mkey);
	if (list_bytes(wqe) && mkey_mode(mkey) == MLX5_MKC_ACCESS_MODE_MTT)
		card->counters->page_lists++;
	return OUTCOME_SUCCESS;
}
