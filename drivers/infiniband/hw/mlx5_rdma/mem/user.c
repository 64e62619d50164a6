// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions over a process's pages or a dma-buf, which stay pinned while the key lives. */
#include "fw/command.h"
#include "mem/cache.h"
#include "mem/key.h"
#include "mem/mr.h"
#include "mem/umr.h"
#include "user/abi.h"
#include "wq/umr.h"

#define RIGHTS_MASK \
	(MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_RR | MLX5_MKEY_MASK_RW)
/* On a card that cannot load a long list by UMR. */
#define MAX_PAGES_IN_COMMAND	BIT(24)

static struct mlxr_dev *device_of(const struct mlxr_mr *mr)
{
	return to_mlxr_dev(mr->region.ibmr.device);
}

static size_t count_pages(const struct mlxr_mr *mr)
{
	return ib_umem_num_dma_blocks(mr->umem, BIT(mr->region.page_shift));
}

static u8 traits_of(const struct mlxr_mr *mr, int access)
{
	const struct mlxr_caps *caps = &device_of(mr)->caps;
	u8 traits = 0;

	if (access & IB_ACCESS_REMOTE_ATOMIC && !caps->wq.umr_atomics)
		traits |= MLXR_TRAIT_ATOMIC;
	if (access & IB_ACCESS_RELAXED_ORDERING)
		traits |= MLXR_TRAIT_RELAXED;
	/* Only with relaxed ordering may a peer device's memory be reached past the IOMMU. */
	if (traits & MLXR_TRAIT_RELAXED && mr->umem->is_dmabuf && caps->address_translation)
		traits |= MLXR_TRAIT_TRANSLATED;
	return traits;
}

static struct mlxr_key_class class_of(const struct mlxr_mr *mr)
{
	return (struct mlxr_key_class){
		.traits = traits_of(mr, mr->access),
		.order = max_t(u8, order_base_2(count_pages(mr)), MLXR_CACHE_MIN_ORDER),
	};
}

static void describe(struct mlx5_mkey_seg *fields, const struct mlxr_mr *mr,
		     const struct ib_pd *pd, int access)
{
	mlxr_write_live_mkey(fields, &mr->region, mr->key, access, 0);
	/* This also withholds remote invalidation, which shares the word. */
	fields->flags_pd = cpu_to_be32(mlxr_pd_number(pd));
}

static u64 with_atomic_right(const struct mlxr_mr *mr, u64 mask)
{
	return mask | (device_of(mr)->caps.wq.umr_atomics ? MLX5_MKEY_MASK_A : 0);
}

static void unpin(struct mlxr_dev *dev, void *umem)
{
	ib_umem_release(*(struct ib_umem **)umem);
}

/* For pages that a key may still have. */
static void keep_pinned(struct mlxr_mr *mr)
{
	mlxr_keep(device_of(mr), unpin, &mr->umem, sizeof(mr->umem));
	mr->umem = NULL;
}

/* Without @with_list the key is parked. */
static int create_key(struct mlxr_mr *mr, bool with_list)
{
	size_t pages = count_pages(mr), listed = with_list ? ALIGN(pages, 2) : 0;
	size_t length = MLX5_ST_SZ_BYTES(create_mkey_in) + listed * sizeof(__be64);
	struct mlxr_key_class class = class_of(mr);
	struct mlxr_dev *dev = device_of(mr);
	void *command, *key;
	int err;

	command = kvzalloc(length, GFP_KERNEL);
	if (!command)
		return -ENOMEM;
	pages = class.order <= MLXR_CACHE_MAX_ORDER ? BIT(class.order) :
						      ALIGN(pages, BIT(MLXR_CACHE_MIN_ORDER));
	mr->key = atomic_inc_return(&dev->last_key_tag);
	key = MLX5_ADDR_OF(create_mkey_in, command, memory_key_mkey_entry);
	describe(key, mr, mr->region.ibmr.pd, mr->access);
	if (!with_list)
		mlxr_key_park(dev, key);
	MLX5_SET(mkc, key, translations_octword_size, pages / 2);
	MLX5_SET(mkc, key, ma_translation_mode, !!(class.traits & MLXR_TRAIT_TRANSLATED));
	if (class.traits & MLXR_TRAIT_RELAXED)
		mlxr_key_relax_ordering(&dev->caps, key);

	MLX5_SET(create_mkey_in, command, translations_octword_actual_size, listed / 2);
	if (with_list)
		mlxr_list_pinned_pages(mr->umem, mr->region.page_shift,
				       command + MLX5_ST_SZ_BYTES(create_mkey_in));
	err = mlxr_firmware(dev, "reg_mr", "key", 0,
			    mlx5_core_create_mkey(dev->mdev, &mr->key, command, length));
	kvfree(command);
	if (err && !mlxr_never_ran(dev, err))
		keep_pinned(mr);
	return err;
}

/* Rewrites every field of a free key. The new tag keeps its last user's key from working. */
static int load_key(struct mlxr_mr *mr)
{
	struct mlxr_key_change change = {
		.mask = with_atomic_right(mr, MLXR_REGISTER_MASK | MLX5_MKEY_MASK_PD),
		.umem = mr->umem,
		.page_shift = mr->region.page_shift,
	};
	int err;

	mr->key = ib_inc_rkey(mr->key);
	change.key = mr->key;
	describe(&change.fields, mr, mr->region.ibmr.pd, mr->access);
	err = mlxr_umr_apply(device_of(mr), &change);
	if (err && !mlxr_cmd_destroy_key(device_of(mr), mr->key))
		keep_pinned(mr);
	return err;
}

static int give_key(struct mlxr_mr *mr, struct mlxr_refusal *why)
{
	struct mlxr_key_class class = class_of(mr);
	struct mlxr_dev *dev = device_of(mr);

	if (class.order <= MLXR_CACHE_MAX_ORDER)
		return mlxr_cache_take(dev, class, &mr->key) ? load_key(mr) : create_key(mr, true);
	if (dev->caps.long_list_offsets && count_pages(mr) <= U32_MAX)
		return create_key(mr, false) ?: load_key(mr);
	if (count_pages(mr) > MAX_PAGES_IN_COMMAND)
		return mlxr_refuse(why, -EINVAL, "a list of", count_pages(mr), "pages is above",
				   MAX_PAGES_IN_COMMAND);
	return create_key(mr, true);
}

static int fill(struct mlxr_mr *mr, struct ib_pd *pd, u64 iova, int access,
		struct mlxr_refusal *why)
{
	unsigned long page_size;

	if (iova + mr->umem->length - 1 < iova)
		return mlxr_refuse_value(why, -EINVAL, "the region wraps from iova", iova);
	page_size = ib_umem_find_best_pgsz(mr->umem, MLXR_PAGE_SIZES, iova);
	if (!page_size)
		return mlxr_refuse_value(why, -EINVAL, "no page size suits iova", iova);

	mr->region.ibmr.device = pd->device;
	mr->region.ibmr.pd = pd;
	mr->region.ibmr.iova = iova;
	mr->region.ibmr.length = mr->umem->length;
	mr->region.ibmr.page_size = page_size;
	mr->region.page_shift = ilog2(page_size);
	mr->region.access_mode = MLX5_MKC_ACCESS_MODE_MTT;
	mr->access = mlxr_usable_access(&device_of(mr)->caps, access);
	return give_key(mr, why);
}

/* Takes over @umem, which may be an error. */
static struct ib_mr *register_pages(struct ib_pd *pd, struct ib_umem *umem, u64 iova, int access)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct mlxr_mr *mr;
	int err;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = kmem_cache_zalloc(mlxr_mr_slab, GFP_KERNEL);
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	mr->umem = umem;
	err = fill(mr, pd, iova, access, &why);
	if (err) {
		ib_umem_release(mr->umem);
		kmem_cache_free(mlxr_mr_slab, mr);
		return ERR_PTR(mlxr_log_refusal(dev, "reg_mr", 0, &why, err));
	}
	mr->region.ibmr.lkey = mr->key;
	mr->region.ibmr.rkey = mr->key;
	atomic_add(ib_umem_num_pages(umem), &dev->mdev->priv.reg_pages);
	return &mr->region.ibmr;
}

static struct ib_mr *pin_and_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	if (access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EOPNOTSUPP);
	return register_pages(pd, ib_umem_get_va(pd->device, start, length, access), iova, access);
}

struct ib_mr *mlxr_reg_pinned_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	struct mlxr_refusal why;

	if (mlxr_user_read_nothing(udata, &why))
		return ERR_PTR(-EOPNOTSUPP);
	return pin_and_register(pd, start, length, iova, access);
}

struct ib_mr *mlxr_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       MLXR_REG_MR_UDATA *udata)
{
	return mlxr_reg_pinned_mr(pd, start, length, iova, access, udata);
}

struct ib_mr *mlxr_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				 int access, MLXR_REG_DMABUF_DATA *user)
{
	struct ib_umem_dmabuf *buffer = ib_umem_dmabuf_get_pinned(pd->device, offset, length, fd,
								  access);

	return IS_ERR(buffer) ? ERR_CAST(buffer) : register_pages(pd, &buffer->umem, iova, access);
}

static int change_in_place(struct mlxr_mr *mr, struct ib_pd *pd, int access)
{
	struct mlxr_key_change change = {
		.key = mr->key,
		.mask = with_atomic_right(mr, RIGHTS_MASK | MLX5_MKEY_MASK_PD),
	};
	int err;

	describe(&change.fields, mr, pd, access);
	err = mlxr_umr_apply(device_of(mr), &change);
	if (!err)
		mr->access = access;
	return err;
}

/* Returns NULL after a change in place. Otherwise the core swaps in the new MR. */
struct ib_mr *mlxr_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	struct mlxr_refusal why;

	if (!mr->umem || mr->umem->is_dmabuf || mlxr_user_read_nothing(udata, &why) ||
	    (flags & IB_MR_REREG_ACCESS && access & IB_ACCESS_ON_DEMAND))
		return ERR_PTR(-EOPNOTSUPP);
	access = flags & IB_MR_REREG_ACCESS ? mlxr_usable_access(&device_of(mr)->caps, access) :
					      mr->access;
	if (flags & IB_MR_REREG_TRANS)
		return pin_and_register(pd, start, length, iova, access);

	/* Pages that were pinned for reading may be shared, and must never be written. */
	if (traits_of(mr, access) == traits_of(mr, mr->access) &&
	    (mr->umem->writable || !ib_access_writable(access)))
		return ERR_PTR(change_in_place(mr, pd, access));
	if (mr->umem->owning_mm != current->mm)
		return ERR_PTR(-EACCES);
	return pin_and_register(pd, mr->umem->address, ibmr->length, ibmr->iova, access);
}

static int retire_key(struct mlxr_mr *mr, bool may_fail)
{
	struct mlxr_key_class class = class_of(mr);
	struct mlxr_dev *dev = device_of(mr);
	u32 index = mlx5_mkey_to_idx(mr->key);
	int err;

	if (class.order <= MLXR_CACHE_MAX_ORDER && !mlxr_umr_revoke(dev, mr->key)) {
		mlxr_cache_give(dev, class, mr->key);
		return 0;
	}
	err = mlxr_cmd_quiesce(dev, MLX5_CMD_OP_DESTROY_MKEY, index);
	if (may_fail && mlxr_is_refusal(dev, err))
		return err;
	if (!mlxr_destroyed(dev, MLX5_CMD_OP_DESTROY_MKEY, "key index", index, err))
		keep_pinned(mr);
	return 0;
}

int mlxr_user_mr_destroy(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);
	size_t pages = ib_umem_num_pages(mr->umem);
	int err = retire_key(mr, mlxr_user_awaits(udata));

	if (err)
		return err;
	atomic_sub(pages, &device_of(mr)->mdev->priv.reg_pages);
	ib_umem_release(mr->umem);
	kmem_cache_free(mlxr_mr_slab, mr);
	return 0;
}
