/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bodies of the WQEs that register and invalidate a region, after their control segments. */
#ifndef MLXR_WQ_REGISTRATION_H
#define MLXR_WQ_REGISTRATION_H

#include "wq/refusal.h"
#include "wq/segments.h"

/* A registration sets every right, so that none stays from the key's last use. */
#define MLXR_REGISTER_MASK \
	(MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_KEY | MLX5_MKEY_MASK_START_ADDR | \
	 MLX5_MKEY_MASK_LEN | MLX5_MKEY_MASK_PAGE_SIZE | MLX5_MKEY_MASK_RW | MLX5_MKEY_MASK_RR | \
	 MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_EN_RINVAL | \
	 MLX5_MKEY_MASK_SMALL_FENCE)

/* The kernel's name says what the check refuses; this one says what it demands. */
#define MLXR_KEY_MUST_BE_FREE	MLX5_UMR_CHECK_NOT_FREE

#define MLXR_UMR_BYTES (sizeof(struct mlx5_wqe_umr_ctrl_seg) + sizeof(struct mlx5_mkey_seg))
#define MLXR_SIGNATURE_BYTES	(MLXR_UMR_BYTES + MLXR_LIST_UNIT + sizeof(struct mlx5_bsf))

/* What a queue adds to each registration. */
struct mlxr_umr_setup {
	u64 mask;
	u32 local_dma_lkey;
};

static __always_inline u32 mlxr_registration_bytes(u32 list_bytes)
{
	return MLXR_UMR_BYTES + (list_bytes <= MLXR_LIST_UNIT ? list_bytes :
				 sizeof(struct mlx5_wqe_data_seg));
}

/* @list_bytes is the region's, which the caller may know as a constant. */
static __always_inline void mlxr_write_registration(void *seg, const struct mlxr_umr_setup *setup,
						    const struct mlxr_region *region, u32 key,
						    int access, u8 check, u32 list_bytes)
{
	bool by_pointer = list_bytes > MLXR_LIST_UNIT;

	seg = mlxr_write_umr(seg, check | (by_pointer ? 0 : MLX5_UMR_INLINE), list_bytes,
			     setup->mask);
	seg = mlxr_write_live_mkey(seg, region, key, access, list_bytes);
	if (by_pointer)
		mlxr_write_data(seg, region->list_dma, list_bytes, setup->local_dma_lkey);
	else if (list_bytes)
		memcpy(seg, region->list, MLXR_LIST_UNIT);
}

/* The key's state is not checked, since invalidating a free one must succeed. */
static __always_inline void mlxr_write_invalidation(void *seg)
{
	mlxr_write_free_mkey(mlxr_write_umr(seg, MLX5_UMR_INLINE, 0, MLX5_MKEY_MASK_FREE));
}

int mlxr_signature_check(const struct mlxr_region *region, struct mlxr_refusal *why);
void mlxr_write_signature(void *seg, const struct mlxr_region *region, u32 key, int access);
void mlxr_write_psv(struct mlx5_seg_set_psv *seg, u32 psv, const struct ib_sig_domain *domain);

#endif
