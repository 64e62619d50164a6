// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The segments that set up a key for T10 protection information. */
#include "wq/registration.h"

#define BSF_HAS_INLINE_DOMAINS	BIT(7)
#define BSF_SAME_BLOCKS		BIT(4)
#define MKEY_EXPECTED_ERRORS	BIT(26)

static bool is_protected(const struct ib_sig_domain *domain)
{
	return domain->sig_type == IB_SIG_TYPE_T10_DIF;
}

/* The card's code for a domain's block size, or zero. */
static u8 block_code(const struct ib_sig_domain *domain)
{
	if (!is_protected(domain))
		return 0;
	switch (domain->sig.dif.pi_interval) {
	case 512:
		return 1;
	case 520:
		return 2;
	case 4096:
		return 3;
	case 4160:
		return 4;
	default:
		return 0;
	}
}

static __always_inline int check_domain(const struct ib_sig_domain *domain,
					struct mlxr_refusal *why)
{
	if (mlxr_check_limit(why, "sig_type", domain->sig_type, IB_SIG_TYPE_T10_DIF))
		return -EINVAL;
	if (!is_protected(domain))
		return 0;
	if (!block_code(domain))
		return mlxr_refuse_value(why, -EINVAL, "512, 520, 4096 or 4160 is not pi_interval",
					 domain->sig.dif.pi_interval);
	return mlxr_check_limit(why, "bg_type", domain->sig.dif.bg_type, IB_T10DIF_CSUM);
}

int mlxr_signature_check(const struct mlxr_region *region, struct mlxr_refusal *why)
{
	const struct ib_sig_domain *memory = &region->ibmr.sig_attrs->mem;
	const struct ib_sig_domain *wire = &region->ibmr.sig_attrs->wire;
	const struct mlxr_protection *protection = region->protection;
	u32 block = (is_protected(memory) ? memory : wire)->sig.dif.pi_interval;
	u32 tuple = is_protected(memory) ? MLX5_DIF_SIZE : 0;
	u32 data = protection->data.length, meta = protection->meta.length;

	if (check_domain(memory, why) || check_domain(wire, why))
		return -EINVAL;
	if (!is_protected(memory) && !is_protected(wire))
		return mlxr_refuse_value(why, -EINVAL, "both domains have sig_type",
					 wire->sig_type);
	if (is_protected(wire) && wire->sig.dif.pi_interval != block)
		return mlxr_refuse(why, -EINVAL, "the wire's pi_interval",
				   wire->sig.dif.pi_interval, "is not the memory's", block);

	/* Without a buffer of their own, the tuples lie between the blocks. */
	if (!meta)
		block += tuple;
	if (!data || data % block)
		return mlxr_refuse(why, -EINVAL, "the data's length", data,
				   "is not whole blocks of", block);
	if (meta && meta != data / block * tuple)
		return mlxr_refuse(why, -EINVAL, "the metadata's length", meta, "is not",
				   data / block * tuple);
	return 0;
}

static void *write_stride(struct mlx5_stride_block_entry *entry, const struct ib_sge *range,
			  u16 bytes)
{
	*entry = (struct mlx5_stride_block_entry){
		.va = cpu_to_be64(range->addr),
		.key = cpu_to_be32(range->lkey),
		.bcount = cpu_to_be16(bytes),
		.stride = cpu_to_be16(bytes),
	};
	return entry + 1;
}

/* The key shows memory as blocks with their tuples, so separate buffers are dealt out in turn. */
static void *write_layout(void *seg, const struct mlxr_protection *protection, u32 block)
{
	struct mlx5_stride_block_ctrl_seg *pattern = seg;

	mlxr_clear_segment(seg, MLXR_LIST_UNIT);
	if (protection->meta.length) {
		pattern->op = cpu_to_be32(MLX5_STRIDE_BLOCK_OP);
		pattern->num_entries = cpu_to_be16(2);
		pattern->repeat_count = cpu_to_be32(protection->data.length / block);
		pattern->bcount_per_cycle = cpu_to_be32(block + MLX5_DIF_SIZE);
		write_stride(write_stride((void *)(pattern + 1), &protection->data, block),
			     &protection->meta, MLX5_DIF_SIZE);
	} else {
		/* A key range has the layout of a data segment. */
		mlxr_write_sge(seg, &protection->data);
	}
	return seg + MLXR_LIST_UNIT;
}

static __always_inline struct mlx5_bsf_inl describe_domain(const struct ib_t10_dif_domain *dif)
{
	u8 escape = dif->ref_escape ? MLX5_BSF_APPREF_ESCAPE : MLX5_BSF_APPTAG_ESCAPE;

	return (struct mlx5_bsf_inl){
		.sig_type = dif->bg_type == IB_T10DIF_CSUM ? MLX5_DIF_IPCS : MLX5_DIF_CRC,
		.dif_reftag = cpu_to_be32(dif->ref_tag),
		.dif_apptag = cpu_to_be16(dif->app_tag),
		.dif_app_bitmask_check = cpu_to_be16(dif->apptag_check_mask),
		.dif_inc_ref_guard_check = (dif->app_escape ? escape : 0) |
					   (dif->ref_remap ? MLX5_BSF_INC_REFTAG : 0),
		.rp_inv_seed = MLX5_BSF_REPEAT_BLOCK,
		.vld_refresh = cpu_to_be16(MLX5_BSF_REFRESH_DIF | MLX5_BSF_INL_VALID),
	};
}

/* A field that means the same on both sides passes as it is, so a bad one stays bad. */
static u8 fields_to_copy(const struct ib_t10_dif_domain *one, const struct ib_t10_dif_domain *other)
{
	return (one->bg_type == other->bg_type && one->bg == other->bg ? MLX5_CPY_GRD_MASK : 0) |
	       (one->app_tag == other->app_tag ? MLX5_CPY_APP_MASK : 0) |
	       (one->ref_tag == other->ref_tag ? MLX5_CPY_REF_MASK : 0);
}

static void write_bsf(struct mlx5_bsf *bsf, const struct ib_sig_attrs *attrs,
		      const struct mlxr_protection *protection)
{
	mlxr_clear_segment(bsf, sizeof(*bsf));
	bsf->basic.bsf_size_sbs = BSF_HAS_INLINE_DOMAINS;
	bsf->basic.check_byte_mask = attrs->check_mask;
	bsf->basic.wire.bs_selector = block_code(&attrs->wire);
	bsf->basic.mem.bs_selector = block_code(&attrs->mem);
	bsf->basic.raw_data_size = cpu_to_be32(protection->data.length);
	if (is_protected(&attrs->wire)) {
		bsf->w_inl = describe_domain(&attrs->wire.sig.dif);
		bsf->basic.w_bfs_psv = cpu_to_be32(protection->wire_psv);
	}
	if (is_protected(&attrs->mem)) {
		bsf->m_inl = describe_domain(&attrs->mem.sig.dif);
		bsf->basic.m_bfs_psv = cpu_to_be32(protection->memory_psv);
	}
	if (is_protected(&attrs->wire) && is_protected(&attrs->mem)) {
		bsf->basic.bsf_size_sbs |= BSF_SAME_BLOCKS;
		bsf->basic.wire.copy_byte_mask = fields_to_copy(&attrs->mem.sig.dif,
								&attrs->wire.sig.dif);
	}
}

void mlxr_write_signature(void *seg, const struct mlxr_region *region, u32 key, int access)
{
	const struct mlxr_protection *protection = region->protection;
	const struct ib_sig_attrs *attrs = region->ibmr.sig_attrs;
	bool expected_errors = READ_ONCE(protection->expected_errors) & 1;
	struct mlx5_wqe_umr_ctrl_seg *umr = seg;
	struct mlx5_mkey_seg *mkey;

	mkey = mlxr_write_umr(umr, MLXR_KEY_MUST_BE_FREE | MLX5_UMR_INLINE, MLXR_LIST_UNIT,
			      MLXR_REGISTER_MASK | MLX5_MKEY_MASK_BSF_EN |
				      MLX5_MKEY_MASK_EN_SIGERR);
	umr->bsf_octowords = cpu_to_be16(MLX5_MKEY_BSF_OCTO_SIZE);

	seg = mlxr_write_live_mkey(mkey, region, key, access, MLXR_LIST_UNIT);
	mkey->flags_pd |= cpu_to_be32(MLX5_MKEY_BSF_EN |
				      (expected_errors ? MKEY_EXPECTED_ERRORS : 0));
	mkey->bsfs_octo_size = cpu_to_be32(MLX5_MKEY_BSF_OCTO_SIZE);

	write_bsf(write_layout(seg, protection, attrs->mem.sig.dif.pi_interval), attrs, protection);
}

void mlxr_write_psv(struct mlx5_seg_set_psv *seg, u32 psv, const struct ib_sig_domain *domain)
{
	const struct ib_t10_dif_domain *dif = &domain->sig.dif;

	*seg = (struct mlx5_seg_set_psv){ .psv_num = cpu_to_be32(psv) };
	if (!is_protected(domain))
		return;
	seg->ref_tag = cpu_to_be32(dif->ref_tag);
	seg->transient_sig = cpu_to_be32((u32)dif->bg << 16 | dif->app_tag);
}
