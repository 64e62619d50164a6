// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/mm.h>

#include "fw/command.h"
#include "mem/umr.h"
#include "odp/odp_mr.h"

#define SLOT_SHIFT	30
/* Linux gives a process a higher address only when it asks for one. */
#define IMPLICIT_BYTES	min_t(u64, ALIGN(TASK_SIZE, BIT_ULL(SLOT_SHIFT)), BIT_ULL(48))
#define UNIT_WORDS	(MLXR_LIST_UNIT / sizeof(__be64))
#define SLOT_WORDS	(sizeof(struct mlx5_klm) / sizeof(__be64))
#define MAX_PAGES	BIT_ULL(32)
/* With pages of this size, one unit of the list covers every address. */
#define NULL_KEY_SHIFT	61
/* Mark a mirror that the card's slot leads to, and one that it is about to lose. */
#define IN_SLOT		XA_MARK_0
#define LEAVING		XA_MARK_1

#ifdef CONFIG_HUGETLB_PAGE
#define HUGE_SHIFT	HPAGE_SHIFT
#else
#define HUGE_SHIFT	PAGE_SHIFT
#endif

static void fill_nothing(const void *source, __be64 *words, u64 first, u32 count)
{
	memset(words, 0, count * sizeof(*words));
}

static void fill_slots(const void *source, __be64 *words, u64 first, u32 count)
{
	struct mlxr_odp_mr *mr = (struct mlxr_odp_mr *)source;
	struct mlx5_klm *slot = (struct mlx5_klm *)words;
	u64 index;

	for (index = first / SLOT_WORDS; index < (first + count) / SLOT_WORDS; index++) {
		const struct mlxr_mirror *mirror = xa_load(&mr->mirrors, index);
		bool leads = mirror && !xa_get_mark(&mr->mirrors, index, LEAVING);

		*slot++ = (struct mlx5_klm){
			.bcount = cpu_to_be32(BIT(SLOT_SHIFT)),
			.key = cpu_to_be32(leads ? mirror->key.mkey.key : mr->null_key.mkey.key),
			.va = cpu_to_be64(leads || mr->null_key.owner ? index << SLOT_SHIFT : 0),
		};
	}
}

/* The key is parked until its whole list, of @words, says that nothing is present. */
static int create_odp_key(struct mlxr_odp_mr *mr, struct mlxr_odp_key *key,
			  struct mlxr_mkey_shape *shape, u64 words)
{
	struct mlxr_key_change change = {
		.mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,
		.fields.flags_pd = cpu_to_be32(mr->owner.pdn),
		.fill = shape->access_mode == MLX5_MKC_ACCESS_MODE_KSM ? fill_slots : fill_nothing,
		.source = mr,
		.count = ALIGN(words, UNIT_WORDS),
	};
	struct mlxr_dev *dev = mr->set.dev;
	int err;

	shape->access = mr->access;
	shape->octowords = change.count / SLOT_WORDS;
	shape->is_parked = true;
	shape->is_relaxed = mr->access & IB_ACCESS_RELAXED_ORDERING;
	err = mlxr_mkey_create(dev, "reg_mr", &key->mkey, mr->base.region.ibmr.pd, shape);
	if (err)
		return err;

	key->owner = &mr->owner;
	change.key = key->mkey.key;
	err = mlxr_umr_apply(dev, &change);
	if (!err)
		err = mlxr_odp_key_publish(dev, key);
	if (err)
		mlxr_odp_key_destroy(dev, key);
	return err;
}

static struct mlxr_mirror *add_mirror(struct mlxr_odp_mr *mr, u64 slot, u64 iova, u64 length)
{
	u64 address = iova - mr->base.region.ibmr.iova + mr->address, pages;
	struct mlxr_mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL_ACCOUNT);
	struct mlxr_mkey_shape shape = {
		MLX5_MKC_ACCESS_MODE_MTT, mr->set.page_shift, .iova = iova, .length = length,
	};
	int err = mirror ? xa_reserve(&mr->mirrors, slot, GFP_KERNEL) : -ENOMEM;

	if (err)
		goto free;
	mirror->set = &mr->set;
	mirror->start = round_down(address, BIT(shape.page_shift));
	pages = ((address + length - 1 - mirror->start) >> shape.page_shift) + 1;
	err = create_odp_key(mr, &mirror->key, &shape, pages);
	if (err)
		goto free;
	err = mlxr_mirror_start(mirror, pages);
	if (err)
		goto destroy_key;
	xa_store(&mr->mirrors, slot, mirror, GFP_KERNEL);
	return mirror;

destroy_key:
	mlxr_odp_key_destroy(mr->set.dev, &mirror->key);
free:
	kfree(mirror);
	return ERR_PTR(err);
}

static int load_slot(struct mlxr_odp_mr *mr, u64 slot)
{
	const struct mlxr_key_change change = {
		.key = mr->key.mkey.key,
		.fill = fill_slots,
		.source = mr,
		.first = round_down(slot * SLOT_WORDS, UNIT_WORDS),
		.count = UNIT_WORDS,
	};

	return mlxr_umr_apply(mr->set.dev, &change);
}

static struct mlxr_mirror *need_mirror(struct mlxr_odp_mr *mr, u64 slot)
{
	struct mlxr_mirror *mirror;
	int err;

	mutex_lock(&mr->mutex);
	mirror = xa_load(&mr->mirrors, slot);
	if (!mirror)
		mirror = add_mirror(mr, slot, slot << SLOT_SHIFT, BIT(SLOT_SHIFT));
	err = PTR_ERR_OR_ZERO(mirror);
	if (!err && mr->is_implicit && !xa_get_mark(&mr->mirrors, slot, IN_SLOT))
		err = load_slot(mr, slot);
	if (!err)
		xa_set_mark(&mr->mirrors, slot, IN_SLOT);
	mutex_unlock(&mr->mutex);
	return err ? ERR_PTR(err == -ENOMEM ? -EAGAIN : err) : mirror;
}

/* The slot is emptied first, so that the card never follows it to a key that is gone. */
static void remove_mirror(struct mlxr_odp_mr *mr, u64 slot, struct mlxr_mirror *mirror)
{
	xa_clear_mark(&mr->mirrors, slot, IN_SLOT);
	xa_set_mark(&mr->mirrors, slot, LEAVING);
	if (load_slot(mr, slot)) {
		xa_clear_mark(&mr->mirrors, slot, LEAVING);
		return;
	}
	xa_erase(&mr->mirrors, slot);
	mlxr_mirror_stop(mirror);
	kfree(mirror);
}

static void reap_idle_mirrors(struct work_struct *work)
{
	struct mlxr_odp_mr *mr = container_of(work, struct mlxr_odp_mr, reaper.work);
	struct mlxr_mirror *mirror;
	unsigned long slot;

	if (!refcount_inc_not_zero(&mr->owner.users))
		return;
	/* Waiting would put every new fault behind the slowest. */
	if (down_write_trylock(&mr->in_use)) {
		xa_for_each(&mr->mirrors, slot, mirror)
			if (mlxr_mirror_is_idle(mirror))
				remove_mirror(mr, slot, mirror);
		up_write(&mr->in_use);
	} else {
		schedule_delayed_work(&mr->reaper, MLXR_IDLE_DELAY);
	}
	mlxr_owner_put(&mr->owner);
}

static u64 slot_of(const struct mlxr_odp_mr *mr, u64 address)
{
	return mr->is_implicit ? address >> SLOT_SHIFT : 0;
}

/* A stray address must not cost a slot's key, which takes 2 MiB. */
static bool is_mapped_in_process(struct mm_struct *mm, u64 first, u64 last)
{
	bool found;

	if (!mmget_not_zero(mm))
		return false;
	mmap_read_lock(mm);
	found = find_vma_intersection(mm, first, last + 1);
	mmap_read_unlock(mm);
	mmput_async(mm);
	return found;
}

int mlxr_odp_map(struct mlxr_odp_mr *mr, u64 iova, u64 length, enum mlxr_map_mode mode,
		 atomic64_t *counter)
{
	u64 address = iova - mr->base.region.ibmr.iova + mr->address, end = address + length, last;
	u8 shift = mr->set.page_shift;
	int err = 0;

	down_read(&mr->in_use);
	for (; address < end && !err; address = last + 1) {
		u64 slot = slot_of(mr, address);
		struct mlxr_mirror *mirror;

		last = (mr->is_implicit ? min(end, (slot + 1) << SLOT_SHIFT) : end) - 1;
		if (!xa_load(&mr->mirrors, slot) &&
		    !is_mapped_in_process(mr->set.mm, address, last)) {
			err = mode == MLXR_MAP_PRESENT ? 0 : -EFAULT;
			continue;
		}
		mirror = need_mirror(mr, slot);
		err = PTR_ERR_OR_ZERO(mirror);
		if (!err)
			err = mlxr_mirror_map(mirror, (address - mirror->start) >> shift,
					      ((last - mirror->start) >> shift) + 1, mode, counter);
	}
	up_read(&mr->in_use);
	return err;
}

u64 mlxr_odp_run_before(struct mlxr_odp_mr *mr, u64 iova, u64 limit)
{
	u64 address = iova - mr->base.region.ibmr.iova + mr->address;
	u8 shift = mr->set.page_shift;
	struct mlxr_mirror *mirror;
	u64 pages = 0;

	down_read(&mr->in_use);
	mirror = xa_load(&mr->mirrors, slot_of(mr, address));
	if (mirror)
		pages = mlxr_mirror_run_before(mirror, (address - mirror->start) >> shift,
					       limit >> shift);
	up_read(&mr->in_use);
	return pages << shift;
}

static int find_null_key(struct mlxr_odp_mr *mr)
{
	struct mlxr_mkey_shape all = { MLX5_MKC_ACCESS_MODE_MTT, NULL_KEY_SHIFT, .covers_all = 1 };
	u32 out[MLX5_ST_SZ_DW(query_special_contexts_out)] = {};
	struct mlxr_dev *dev = mr->set.dev;
	int err;

	if (dev->caps.memory_faults)
		return create_odp_key(mr, &mr->null_key, &all, UNIT_WORDS);
	err = mlxr_cmd_query(dev, MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS, NULL, out, sizeof(out));
	mr->null_key.mkey.key = MLX5_GET(query_special_contexts_out, out, null_mkey);
	return err;
}

static int start_implicit_mr(struct mlxr_odp_mr *mr, struct mlxr_refusal *why)
{
	struct mlxr_mkey_shape shape = { MLX5_MKC_ACCESS_MODE_KSM, SLOT_SHIFT };
	struct ib_mr *ibmr = &mr->base.region.ibmr;
	int err;

	if (!(mr->set.dev->caps.odp.general_caps & IB_ODP_SUPPORT_IMPLICIT))
		return -EOPNOTSUPP;
	if (ibmr->iova || mr->access & IB_ACCESS_HUGETLB)
		return mlxr_refuse_value(why, -EINVAL,
					 "an implicit MR has small pages and iova 0, not iova",
					 ibmr->iova);
	mr->is_implicit = true;
	mr->set.reaper = &mr->reaper;
	ibmr->length = IMPLICIT_BYTES;
	shape.length = ibmr->length;
	err = find_null_key(mr);
	if (err)
		return err;
	err = create_odp_key(mr, &mr->key, &shape, (shape.length >> SLOT_SHIFT) * SLOT_WORDS);
	ibmr->lkey = mr->key.mkey.key;
	return err;
}

static int start_explicit_mr(struct mlxr_odp_mr *mr, struct mlxr_refusal *why)
{
	struct ib_mr *ibmr = &mr->base.region.ibmr;
	struct mlxr_mirror *mirror;
	u64 limit;

	if (mr->access & IB_ACCESS_HUGETLB)
		mr->set.page_shift = HUGE_SHIFT;
	limit = min_t(u64, TASK_SIZE - min(mr->address, TASK_SIZE), MAX_PAGES << PAGE_SHIFT);
	if (!ibmr->length || ibmr->length > limit)
		return mlxr_refuse(why, -EINVAL, "length", ibmr->length, "is outside 1 to", limit);
	if (ibmr->iova + ibmr->length - 1 < ibmr->iova)
		return mlxr_refuse_value(why, -EINVAL, "the region wraps from iova", ibmr->iova);
	if (!IS_ALIGNED(ibmr->iova - mr->address, BIT(mr->set.page_shift)))
		return mlxr_refuse(why, -EINVAL, "iova", ibmr->iova,
				   "has another offset than the address in a page of",
				   BIT(mr->set.page_shift));

	mirror = add_mirror(mr, 0, ibmr->iova, ibmr->length);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror);
	ibmr->lkey = mirror->key.mkey.key;
	/* Whatever this leaves out comes in by a fault. */
	mlxr_odp_map(mr, ibmr->iova, ibmr->length, MLXR_MAP_PRESENT, NULL);
	return 0;
}

struct ib_mr *mlxr_odp_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct mlxr_odp_mr *mr;
	struct ib_mr *ibmr;
	int err;

	if (!current->mm)
		return ERR_PTR(-EINVAL);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	ibmr = &mr->base.region.ibmr;
	*ibmr = (struct ib_mr){ .device = pd->device, .pd = pd, .iova = iova, .length = length };
	mr->base.kind = MLXR_MR_ODP;
	mr->access = mlxr_usable_access(&dev->caps, access);
	mr->set.dev = dev;
	mr->set.mm = current->mm;
	mr->set.is_writable = ib_access_writable(access);
	mr->set.page_shift = PAGE_SHIFT;
	mr->address = start;
	mmgrab(mr->set.mm);
	mlxr_owner_init(&mr->owner, pd, 0);
	mutex_init(&mr->mutex);
	init_rwsem(&mr->in_use);
	xa_init(&mr->mirrors);
	INIT_DELAYED_WORK(&mr->reaper, reap_idle_mirrors);

	err = !start && length == U64_MAX ? start_implicit_mr(mr, &why) :
					    start_explicit_mr(mr, &why);
	if (err) {
		mlxr_odp_destroy(mr);
		return ERR_PTR(mlxr_log_refusal(dev, "reg_mr", 0, &why, err));
	}
	ibmr->rkey = ibmr->lkey;
	ibmr->page_size = BIT(mr->set.page_shift);
	return ibmr;
}

void mlxr_odp_destroy(struct mlxr_odp_mr *mr)
{
	struct mlxr_mirror *mirror;
	unsigned long slot;

	mlxr_owner_retire(&mr->owner);
	mlxr_odp_key_destroy(mr->set.dev, &mr->key);
	mlxr_odp_key_destroy(mr->set.dev, &mr->null_key);
	xa_for_each(&mr->mirrors, slot, mirror) {
		mlxr_mirror_stop(mirror);
		kfree(mirror);
	}
	cancel_delayed_work_sync(&mr->reaper);
	xa_destroy(&mr->mirrors);
	mmdrop(mr->set.mm);
	mutex_destroy(&mr->mutex);
	kfree(mr);
}
