// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fw/command.h"
#include "mem/umr.h"
#include "odp/slots.h"

#define UNIT_WORDS	(MLXR_LIST_UNIT / sizeof(__be64))
#define SLOT_WORDS	(sizeof(struct mlx5_klm) / sizeof(__be64))
/* With pages of this size, one unit of the list covers every address. */
#define NULL_KEY_SHIFT	61
/* Mark a mirror that the card's slot leads to, and one that it is about to lose. */
#define IN_SLOT		XA_MARK_0
#define LEAVING		XA_MARK_1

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
		u64 start = index << MLXR_SLOT_SHIFT;

		*slot++ = (struct mlx5_klm){
			.bcount = cpu_to_be32(BIT(MLXR_SLOT_SHIFT)),
			.key = cpu_to_be32(leads ? mirror->key.mkey.key : mr->null_key.mkey.key),
			.va = cpu_to_be64(leads || mr->null_key.owner ? start : 0),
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

int mlxr_slots_create_key(struct mlxr_odp_mr *mr)
{
	struct mlxr_mkey_shape shape = {
		MLX5_MKC_ACCESS_MODE_KSM, MLXR_SLOT_SHIFT, .length = mr->base.region.ibmr.length,
	};
	int err = find_null_key(mr);

	if (err)
		return err;
	return create_odp_key(mr, &mr->key, &shape, (shape.length >> MLXR_SLOT_SHIFT) * SLOT_WORDS);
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

/* What of the MR one mirror covers. */
struct slot_extent {
	u64 iova, length;
	unsigned long start;
	u64 pages;
};

static struct slot_extent extent_of(const struct mlxr_odp_mr *mr, u64 slot)
{
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	struct slot_extent extent = { ibmr->iova, ibmr->length };
	u64 address;

	if (mr->is_implicit) {
		extent.iova = slot << MLXR_SLOT_SHIFT;
		extent.length = BIT(MLXR_SLOT_SHIFT);
	}
	address = mlxr_odp_address(mr, extent.iova);
	extent.start = round_down(address, BIT(mr->set.page_shift));
	extent.pages = ((address + extent.length - 1 - extent.start) >> mr->set.page_shift) + 1;
	return extent;
}

static void free_mirror(struct mlxr_mirror *mirror)
{
	mlxr_mirror_stop(mirror);
	kvfree(mirror->deposit);
	kfree(mirror);
}

/* This may wait for the process's memory cgroup and its mmap lock, so it holds no lock. */
static struct mlxr_mirror *alloc_mirror(struct mlxr_odp_mr *mr, u64 slot)
{
	struct mlxr_mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL_ACCOUNT);
	struct slot_extent extent = extent_of(mr, slot);
	int err = -ENOMEM;

	if (!mirror)
		return ERR_PTR(err);
	/* A module can charge a cgroup only by allocating. */
	if (mr->is_implicit) {
		mirror->deposit = kvmalloc_array(extent.pages, sizeof(__be64),
						 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		if (!mirror->deposit)
			goto free;
	}
	mirror->set = &mr->set;
	mirror->start = extent.start;
	err = mlxr_mirror_start(mirror, extent.pages);
	if (!err)
		return mirror;
free:
	kvfree(mirror->deposit);
	kfree(mirror);
	return ERR_PTR(err);
}

static int add_mirror(struct mlxr_odp_mr *mr, u64 slot, struct mlxr_mirror *mirror)
{
	struct slot_extent extent = extent_of(mr, slot);
	struct mlxr_mkey_shape shape = {
		MLX5_MKC_ACCESS_MODE_MTT, mr->set.page_shift, .iova = extent.iova,
		.length = extent.length,
	};
	int err = create_odp_key(mr, &mirror->key, &shape, extent.pages);

	if (err)
		return err;
	err = xa_insert(&mr->mirrors, slot, mirror, GFP_KERNEL);
	if (err)
		mlxr_mirror_close(mirror);
	return err;
}

/* Takes *@spare if the slot is empty, and without one gives NULL. */
static struct mlxr_mirror *use_slot(struct mlxr_odp_mr *mr, u64 slot, struct mlxr_mirror **spare)
{
	struct mlxr_mirror *mirror = xa_load(&mr->mirrors, slot);
	int err;

	if (mr->is_dead)
		return ERR_PTR(-EAGAIN);
	if (!mirror) {
		if (!*spare)
			return NULL;
		err = add_mirror(mr, slot, *spare);
		if (err)
			return ERR_PTR(err);
		swap(mirror, *spare);
	}
	if (mr->is_implicit && !xa_get_mark(&mr->mirrors, slot, IN_SLOT)) {
		err = load_slot(mr, slot);
		if (err) {
			mlxr_mirrors_reap_soon(&mr->set);
			return ERR_PTR(err);
		}
		xa_set_mark(&mr->mirrors, slot, IN_SLOT);
	}
	mirror->users++;
	return mirror;
}

static struct mlxr_mirror *lock_and_use_slot(struct mlxr_odp_mr *mr, u64 slot,
					     struct mlxr_mirror *spare)
{
	struct mlxr_mirror *mirror = ERR_PTR(-EINTR);

	if (!mutex_lock_killable(&mr->mutex)) {
		mirror = use_slot(mr, slot, &spare);
		mutex_unlock(&mr->mutex);
	}
	if (spare)
		free_mirror(spare);
	return mirror;
}

struct mlxr_mirror *mlxr_slot_find(struct mlxr_odp_mr *mr, u64 slot)
{
	struct mlxr_mirror *mirror = lock_and_use_slot(mr, slot, NULL);

	return IS_ERR(mirror) ? NULL : mirror;
}

struct mlxr_mirror *mlxr_slot_need(struct mlxr_odp_mr *mr, u64 slot)
{
	struct mlxr_mirror *mirror = lock_and_use_slot(mr, slot, NULL);

	if (mirror)
		return mirror;
	mirror = alloc_mirror(mr, slot);
	return IS_ERR(mirror) ? mirror : lock_and_use_slot(mr, slot, mirror);
}

void mlxr_slot_put(struct mlxr_odp_mr *mr, struct mlxr_mirror *mirror)
{
	mutex_lock(&mr->mutex);
	if (!--mirror->users && !mr->is_dead && !READ_ONCE(mirror->mapped_pages))
		mlxr_mirrors_reap_soon(&mr->set);
	mutex_unlock(&mr->mutex);
}

/* The slot is emptied first, so that the card never follows it to a key that is gone. */
static bool remove_if_idle(struct mlxr_odp_mr *mr, u64 slot, struct mlxr_mirror *mirror)
{
	if (mr->is_dead || mirror->users || !mlxr_mirror_is_idle(mirror))
		return false;
	xa_clear_mark(&mr->mirrors, slot, IN_SLOT);
	xa_set_mark(&mr->mirrors, slot, LEAVING);
	if (load_slot(mr, slot)) {
		xa_clear_mark(&mr->mirrors, slot, LEAVING);
		return false;
	}
	xa_erase(&mr->mirrors, slot);
	mlxr_mirror_close(mirror);
	return true;
}

static void reap_idle_mirrors(struct work_struct *work)
{
	struct mlxr_odp_mr *mr = container_of(work, struct mlxr_odp_mr, reaper.work);
	struct mlxr_mirror *mirror;
	unsigned long slot;

	xa_for_each(&mr->mirrors, slot, mirror) {
		bool is_removed;

		mutex_lock(&mr->mutex);
		is_removed = remove_if_idle(mr, slot, mirror);
		mutex_unlock(&mr->mutex);
		if (is_removed)
			free_mirror(mirror);
		cond_resched();
	}
}

void mlxr_slots_init(struct mlxr_odp_mr *mr)
{
	mutex_init(&mr->mutex);
	xa_init_flags(&mr->mirrors, XA_FLAGS_ACCOUNT);
	INIT_DELAYED_WORK(&mr->reaper, reap_idle_mirrors);
}

void mlxr_slots_close(struct mlxr_odp_mr *mr)
{
	struct mlxr_mirror *mirror;
	unsigned long slot;

	mutex_lock(&mr->mutex);
	mr->is_dead = true;
	mutex_unlock(&mr->mutex);
	mlxr_odp_key_destroy(mr->set.dev, &mr->key);
	mlxr_odp_key_destroy(mr->set.dev, &mr->null_key);
	xa_for_each(&mr->mirrors, slot, mirror)
		mlxr_mirror_close(mirror);
	cancel_delayed_work_sync(&mr->reaper);
}

void mlxr_slots_free(struct mlxr_odp_mr *mr)
{
	struct mlxr_mirror *mirror;
	unsigned long slot;

	xa_for_each(&mr->mirrors, slot, mirror)
		free_mirror(mirror);
	xa_destroy(&mr->mirrors);
	mutex_destroy(&mr->mutex);
}
