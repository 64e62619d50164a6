// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/sched/mm.h>

#include "mem/umr.h"
#include "odp/mr.h"
#include "wq/segments.h"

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
			.key = cpu_to_be32(leads ? mirror->key.key : mr->null_key.key),
			.va = cpu_to_be64(leads || mr->null_key.owner ? index << SLOT_SHIFT : 0),
		};
	}
}

struct key_shape {
	u8 mode;
	u8 shift;
	u64 iova;
	/* Zero stands for every address. */
	u64 length;
	u64 words;
};

/* The key is parked until its whole list says that nothing is present. */
static int create_key(struct mlxr_odp_mr *mr, struct mlxr_paged_key *key, struct key_shape shape)
{
	u32 command[MLX5_ST_SZ_DW(create_mkey_in)] __aligned(8) = {};
	void *fields = MLX5_ADDR_OF(create_mkey_in, command, memory_key_mkey_entry);
	struct mlxr_key_change change = {
		.mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,
		.fields.flags_pd = cpu_to_be32(mr->owner.pdn),
		.fill = shape.mode == MLX5_MKC_ACCESS_MODE_KSM ? fill_slots : fill_nothing,
		.source = mr,
		.count = ALIGN(shape.words, UNIT_WORDS),
	};
	struct mlxr_dev *dev = mr->set.dev;
	int err;

	((struct mlx5_mkey_seg *)fields)->flags = MLX5_PERM_UMR_EN | shape.mode |
						  mlxr_mkey_rights(mr->base.access);
	mlxr_key_park(dev, fields);
	MLX5_SET(mkc, fields, qpn, MLXR_MKEY_ANY_QP);
	MLX5_SET(mkc, fields, mkey_7_0, atomic_inc_return(&dev->last_key_tag));
	MLX5_SET(mkc, fields, log_page_size, shape.shift);
	MLX5_SET(mkc, fields, translations_octword_size, change.count / SLOT_WORDS);
	MLX5_SET(mkc, fields, length64, !shape.length);
	MLX5_SET64(mkc, fields, start_addr, shape.iova);
	MLX5_SET64(mkc, fields, len, shape.length);
	if (mr->base.access & IB_ACCESS_RELAXED_ORDERING)
		mlxr_key_relax_ordering(&dev->caps, fields);
	err = mlxr_firmware(dev, "reg_mr", "on-demand key", 0,
			    mlx5_core_create_mkey(dev->mdev, &key->key, command, sizeof(command)));
	if (err)
		return err;

	key->owner = &mr->owner;
	change.key = key->key;
	err = mlxr_umr_apply(dev, &change) ?: mlxr_paged_key_publish(dev, key);
	if (err) {
		mlxr_paged_key_destroy(dev, key);
		key->owner = NULL;
	}
	return err;
}

static struct mlxr_mirror *add_mirror(struct mlxr_odp_mr *mr, u64 slot, u64 iova, u64 length)
{
	u64 address = iova - mr->base.region.ibmr.iova + mr->address;
	struct mlxr_mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL_ACCOUNT);
	struct key_shape shape = { MLX5_MKC_ACCESS_MODE_MTT, mr->set.page_shift, iova, length };
	int err = mirror ? xa_reserve(&mr->mirrors, slot, GFP_KERNEL) : -ENOMEM;

	if (err)
		goto free;
	mirror->set = &mr->set;
	mirror->start = round_down(address, BIT(shape.shift));
	shape.words = ((address + length - 1 - mirror->start) >> shape.shift) + 1;
	err = create_key(mr, &mirror->key, shape);
	if (err)
		goto free;
	err = mlxr_mirror_start(mirror, shape.words);
	if (!err) {
		xa_store(&mr->mirrors, slot, mirror, GFP_KERNEL);
		return mirror;
	}
	mlxr_paged_key_destroy(mr->set.dev, &mirror->key);
free:
	kfree(mirror);
	return ERR_PTR(err);
}

static int load_slot(struct mlxr_odp_mr *mr, u64 slot)
{
	const struct mlxr_key_change change = {
		.key = mr->key.key,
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
	mirror = xa_load(&mr->mirrors, slot) ?:
		 add_mirror(mr, slot, slot << SLOT_SHIFT, BIT(SLOT_SHIFT));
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
		err = PTR_ERR_OR_ZERO(mirror) ?:
		      mlxr_mirror_map(mirror, (address - mirror->start) >> shift,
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
	u32 reply[MLX5_ST_SZ_DW(query_special_contexts_out)] = {};
	u32 query[MLX5_ST_SZ_DW(query_special_contexts_in)] = {};
	int err;

	if (mr->set.dev->caps.memory_faults)
		return create_key(mr, &mr->null_key, (struct key_shape){
			MLX5_MKC_ACCESS_MODE_MTT, NULL_KEY_SHIFT, .words = UNIT_WORDS });
	MLX5_SET(query_special_contexts_in, query, opcode, MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS);
	err = mlx5_cmd_exec_inout(mr->set.dev->mdev, query_special_contexts, query, reply);
	mr->null_key.key = MLX5_GET(query_special_contexts_out, reply, null_mkey);
	return err;
}

static int start_implicit(struct mlxr_odp_mr *mr, struct mlxr_refusal *why)
{
	struct ib_mr *ibmr = &mr->base.region.ibmr;
	int err;

	if (!(mr->set.dev->caps.paging.general_caps & IB_ODP_SUPPORT_IMPLICIT))
		return -EOPNOTSUPP;
	if (ibmr->iova || mr->base.access & IB_ACCESS_HUGETLB)
		return mlxr_refuse_value(why, -EINVAL,
					 "an implicit MR has small pages and iova 0, not iova",
					 ibmr->iova);
	mr->is_implicit = true;
	mr->set.reaper = &mr->reaper;
	ibmr->length = IMPLICIT_BYTES;
	err = find_null_key(mr) ?: create_key(mr, &mr->key, (struct key_shape){
		MLX5_MKC_ACCESS_MODE_KSM, SLOT_SHIFT, 0, ibmr->length,
		(ibmr->length >> SLOT_SHIFT) * SLOT_WORDS });
	ibmr->lkey = mr->key.key;
	return err;
}

static int start_explicit(struct mlxr_odp_mr *mr, struct mlxr_refusal *why)
{
	struct ib_mr *ibmr = &mr->base.region.ibmr;
	struct mlxr_mirror *mirror;
	u64 limit;

	if (mr->base.access & IB_ACCESS_HUGETLB)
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
	ibmr->lkey = mirror->key.key;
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
	mr->base.is_paged = true;
	mr->base.access = mlxr_usable_access(&dev->caps, access);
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

	err = !start && length == U64_MAX ? start_implicit(mr, &why) : start_explicit(mr, &why);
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
	if (mr->key.owner)
		mlxr_paged_key_destroy(mr->set.dev, &mr->key);
	if (mr->null_key.owner)
		mlxr_paged_key_destroy(mr->set.dev, &mr->null_key);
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
