// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory regions over a process's pages or a dma-buf, which stay pinned while the key lives. */
#include "mem/key_cache.h"
#include "mem/mr.h"
#include "mem/umr.h"
#include "user/abi.h"
#include "wq/registration.h"

#define RIGHTS_MASK \
	(MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_RR | MLX5_MKEY_MASK_RW)
/* On a card that cannot load a long list by UMR. */
#define MAX_PAGES_IN_COMMAND	BIT(24)

struct pinned_mr {
	struct mlxr_mr base;
	struct mlxr_memory memory;
	int access;
};

static struct pinned_mr *to_pinned_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct pinned_mr, base.region.ibmr);
}

static size_t count_pinned_pages(const struct pinned_mr *mr)
{
	return ib_umem_num_dma_blocks(mr->memory.umem, BIT(mr->base.region.page_shift));
}

static u8 mkey_traits(const struct mlxr_caps *caps, const struct pinned_mr *mr, int access)
{
	u8 traits = 0;

	if (access & IB_ACCESS_REMOTE_ATOMIC && !caps->wq.umr_atomics)
		traits |= MLXR_TRAIT_ATOMIC;
	if (access & IB_ACCESS_RELAXED_ORDERING)
		traits |= MLXR_TRAIT_RELAXED;
	/* Only with relaxed ordering may a peer device's memory be reached past the IOMMU. */
	if (traits & MLXR_TRAIT_RELAXED && mr->memory.umem->is_dmabuf && caps->address_translation)
		traits |= MLXR_TRAIT_TRANSLATED;
	return traits;
}

static struct mlxr_mkey_class mkey_class(const struct mlxr_caps *caps, const struct pinned_mr *mr)
{
	return (struct mlxr_mkey_class){
		.traits = mkey_traits(caps, mr, mr->access),
		.order = max_t(u8, order_base_2(count_pinned_pages(mr)), MLXR_CACHE_MIN_ORDER),
	};
}

/* Sets the PD, the rights, and what else @change names. */
static int change_pinned_mkey(struct mlxr_dev *dev, struct pinned_mr *mr, const struct ib_pd *pd,
			      int access, struct mlxr_key_change *change)
{
	change->key = mr->base.mkey.key;
	change->mask |= MLX5_MKEY_MASK_PD | RIGHTS_MASK;
	if (dev->caps.wq.umr_atomics)
		change->mask |= MLX5_MKEY_MASK_A;
	mlxr_write_live_mkey(&change->fields, &mr->base.region, change->key, access, 0);
	/* This also withholds remote invalidation, which shares the word. */
	change->fields.flags_pd = cpu_to_be32(mlxr_pd_id(pd).number);
	return mlxr_umr_apply(dev, change);
}

/* Without @with_list the key is parked. */
static int create_pinned_mkey(struct mlxr_dev *dev, struct pinned_mr *mr, bool with_list)
{
	struct mlxr_mkey_class class = mkey_class(&dev->caps, mr);
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	size_t pages = count_pinned_pages(mr);
	struct mlxr_mkey_shape shape = {
		.access_mode = MLX5_MKC_ACCESS_MODE_MTT,
		.page_shift = mr->base.region.page_shift,
		.access = mr->access,
		.iova = ibmr->iova,
		.length = ibmr->length,
		.octowords = ALIGN(pages, BIT(MLXR_CACHE_MIN_ORDER)) / 2,
		.is_parked = !with_list,
		.is_relaxed = class.traits & MLXR_TRAIT_RELAXED,
		.is_translated = class.traits & MLXR_TRAIT_TRANSLATED,
	};

	if (class.order <= MLXR_CACHE_MAX_ORDER)
		shape.octowords = BIT(class.order) / 2;
	mr->memory.buffer.page_shift = shape.page_shift;
	mr->memory.buffer.npages = with_list ? pages : 0;
	return mlxr_mkey_create(dev, "reg_mr", &mr->base.mkey, ibmr->pd, &shape);
}

/* Rewrites every field of a free key. The new tag keeps its last user's key from working. */
static int load_pinned_mkey(struct mlxr_dev *dev, struct pinned_mr *mr)
{
	struct mlxr_key_change change = {
		.mask = MLXR_REGISTER_MASK,
		.umem = mr->memory.umem,
		.page_shift = mr->base.region.page_shift,
	};

	mr->base.mkey.key = ib_inc_rkey(mr->base.mkey.key);
	return change_pinned_mkey(dev, mr, mr->base.region.ibmr.pd, mr->access, &change);
}

static int get_pinned_mkey(struct mlxr_dev *dev, struct pinned_mr *mr, struct mlxr_refusal *why)
{
	struct mlxr_mkey_class class = mkey_class(&dev->caps, mr);
	size_t pages = count_pinned_pages(mr);
	u32 key;
	int err;

	if (class.order <= MLXR_CACHE_MAX_ORDER) {
		if (!mlxr_key_cache_take(dev, class, &key))
			return create_pinned_mkey(dev, mr, true);
		mlxr_mkey_adopt(dev, &mr->base.mkey, mr->base.region.ibmr.pd, key);
		return load_pinned_mkey(dev, mr);
	}
	if (dev->caps.long_list_offsets && pages <= U32_MAX) {
		err = create_pinned_mkey(dev, mr, false);
		return err ? err : load_pinned_mkey(dev, mr);
	}
	if (pages > MAX_PAGES_IN_COMMAND)
		return mlxr_refuse(why, -EINVAL, "a list of", pages, "pages is above",
				   MAX_PAGES_IN_COMMAND);
	return create_pinned_mkey(dev, mr, true);
}

static int choose_page_size(struct mlxr_region *region, struct ib_umem *umem,
			    struct mlxr_refusal *why)
{
	u64 iova = region->ibmr.iova;

	if (iova + umem->length - 1 < iova)
		return mlxr_refuse_value(why, -EINVAL, "the region wraps from iova" AS_HEX, iova);
	region->ibmr.page_size = ib_umem_find_best_pgsz(umem, MLXR_PAGE_SIZES, iova);
	if (!region->ibmr.page_size)
		return mlxr_refuse_value(why, -EINVAL, "no page size suits iova" AS_HEX, iova);
	region->page_shift = ilog2(region->ibmr.page_size);
	return 0;
}

/* Takes over @umem, which may be an error. */
static struct ib_mr *register_pages(struct ib_pd *pd, struct ib_umem *umem, u64 iova, int access)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct pinned_mr *mr;
	struct ib_mr *ibmr;
	int err;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	ibmr = &mr->base.region.ibmr;
	*ibmr = (struct ib_mr){ pd->device, pd, .iova = iova, .length = umem->length };
	mr->base.kind = MLXR_MR_PINNED;
	mr->base.region.access_mode = MLX5_MKC_ACCESS_MODE_MTT;
	mr->base.mkey.object.memory = &mr->memory;
	mr->memory.umem = umem;
	mr->access = mlxr_usable_access(&dev->caps, access);

	err = choose_page_size(&mr->base.region, umem, &why);
	if (!err)
		err = get_pinned_mkey(dev, mr, &why);
	if (err) {
		mlxr_object_destroy(dev, &mr->base.mkey.object);
		kfree(mr);
		return ERR_PTR(mlxr_log_refusal(dev, "reg_mr", 0, &why, err));
	}
	ibmr->lkey = mr->base.mkey.key;
	ibmr->rkey = mr->base.mkey.key;
	atomic_add(ib_umem_num_pages(umem), &dev->mdev->priv.reg_pages);
	return ibmr;
}

static struct ib_mr *pin_and_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	if (access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EOPNOTSUPP);
	return register_pages(pd, mlxr_pin(pd->device, start, length, access), iova, access);
}

struct ib_mr *mlxr_reg_pinned_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 struct ib_udata *udata)
{
	if (mlxr_user_read_nothing(udata))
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

/* Returns NULL after a change in place. Otherwise the core swaps in the new MR. */
struct ib_mr *mlxr_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibmr->device);
	struct pinned_mr *mr = to_pinned_mr(ibmr);
	struct mlxr_key_change change = {};
	int err;

	if (to_mlxr_mr(ibmr)->kind != MLXR_MR_PINNED || mr->memory.umem->is_dmabuf ||
	    mlxr_user_read_nothing(udata) ||
	    (flags & IB_MR_REREG_ACCESS && access & IB_ACCESS_ON_DEMAND))
		return ERR_PTR(-EOPNOTSUPP);
	access = flags & IB_MR_REREG_ACCESS ? mlxr_usable_access(&dev->caps, access) : mr->access;
	if (flags & IB_MR_REREG_TRANS)
		return pin_and_register(pd, start, length, iova, access);

	/* Pages that were pinned for reading may be shared, and must never be written. */
	if (mkey_traits(&dev->caps, mr, access) != mkey_traits(&dev->caps, mr, mr->access) ||
	    (!mr->memory.umem->writable && ib_access_writable(access))) {
		if (mr->memory.umem->owning_mm != current->mm)
			return ERR_PTR(-EACCES);
		return pin_and_register(pd, mr->memory.umem->address, ibmr->length, ibmr->iova,
					access);
	}
	err = change_pinned_mkey(dev, mr, pd, access, &change);
	if (err)
		return ERR_PTR(err);
	mr->base.mkey.object.uses.pd = mlxr_pd_id(pd);
	mr->access = access;
	return NULL;
}

int mlxr_pinned_mr_destroy(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlxr_dev *dev = to_mlxr_dev(ibmr->device);
	struct pinned_mr *mr = to_pinned_mr(ibmr);
	struct mlxr_mkey_class class = mkey_class(&dev->caps, mr);
	size_t pages = ib_umem_num_pages(mr->memory.umem);
	struct mlxr_mkey *mkey = &mr->base.mkey;
	int err = 0;

	if (class.order <= MLXR_CACHE_MAX_ORDER && !mlxr_umr_revoke(dev, mkey->key)) {
		mlxr_key_cache_give(dev, class, mkey->key);
		mlxr_object_release(dev, &mkey->object, 0);
	} else {
		err = mlxr_object_try_destroy(dev, &mkey->object, mlxr_user_awaits(udata));
	}
	if (err)
		return err;
	atomic_sub(pages, &dev->mdev->priv.reg_pages);
	kfree(mr);
	return 0;
}
