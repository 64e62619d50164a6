// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "odp/slots.h"

/* Linux gives a process a higher address only when it asks for one. */
#define IMPLICIT_BYTES	min_t(u64, ALIGN(TASK_SIZE, BIT_ULL(MLXR_SLOT_SHIFT)), BIT_ULL(48))
#define MAX_PAGES	BIT_ULL(32)

#ifdef CONFIG_HUGETLB_PAGE
#define HUGE_SHIFT	HPAGE_SHIFT
#else
#define HUGE_SHIFT	PAGE_SHIFT
#endif

static u64 page_in_mirror(const struct mlxr_mirror *mirror, u64 address)
{
	return (address - mirror->start) >> mirror->set->page_shift;
}

/* Where a range leaves its first slot. */
static u64 end_in_slot(const struct mlxr_odp_mr *mr, u64 address, u64 end)
{
	if (!mr->is_implicit)
		return end;
	return min(end, (mlxr_slot_of(mr, address) + 1) << MLXR_SLOT_SHIFT);
}

static int map_in_slot(struct mlxr_odp_mr *mr, u64 address, u64 end, enum mlxr_map_mode mode,
		       atomic64_t *counter)
{
	u64 slot = mlxr_slot_of(mr, address), first = address, after = end;
	struct mlxr_mirror *mirror;
	int err;

	/* A stray address must not cost a slot's key, which takes 2 MiB. */
	if (!xa_load(&mr->mirrors, slot)) {
		err = mlxr_pages_clip(mr->set.mm, address, end, &first, &after);
		if (err)
			return err == -EFAULT && mode == MLXR_MAP_PRESENT ? 0 : err;
	}
	mirror = mlxr_slot_need(mr, slot);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror) == -ENOMEM ? -EAGAIN : PTR_ERR(mirror);
	err = mlxr_mirror_map(mirror, page_in_mirror(mirror, address),
			      page_in_mirror(mirror, end - 1) + 1, mode, counter);
	mlxr_slot_put(mr, mirror);
	return err;
}

/* A worker's allocations, the page tables' too, would otherwise be charged to nobody. */
static int map_addresses(struct mlxr_odp_mr *mr, u64 address, u64 end, enum mlxr_map_mode mode,
			 atomic64_t *counter)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(mr->set.mm);
	struct mem_cgroup *previous = set_active_memcg(memcg);
	int err = 0;

	while (address < end && !err) {
		u64 next = end_in_slot(mr, address, end);

		err = map_in_slot(mr, address, next, mode, counter);
		address = next;
	}
	set_active_memcg(previous);
	mem_cgroup_put(memcg);
	return err;
}

int mlxr_odp_map(struct mlxr_odp_mr *mr, u64 iova, u64 length, enum mlxr_map_mode mode,
		 atomic64_t *counter)
{
	u64 address = mlxr_odp_address(mr, iova);

	return map_addresses(mr, address, address + length, mode, counter);
}

void mlxr_odp_map_ahead(struct mlxr_odp_mr *mr, u64 faulted, u64 iova, u64 length)
{
	u64 address = mlxr_odp_address(mr, iova), end = address + length;
	u64 inside = mlxr_odp_address(mr, faulted);

	if (!mlxr_pages_clip(mr->set.mm, inside, inside + 1, &address, &end))
		map_addresses(mr, address, end, MLXR_MAP_AHEAD, &mr->set.counters.faults);
}

u64 mlxr_odp_run_before(struct mlxr_odp_mr *mr, u64 iova, u64 limit)
{
	u64 address = mlxr_odp_address(mr, iova), pages;
	struct mlxr_mirror *mirror = mlxr_slot_find(mr, mlxr_slot_of(mr, address));
	u8 shift = mr->set.page_shift;

	if (!mirror)
		return 0;
	pages = mlxr_mirror_run_before(mirror, page_in_mirror(mirror, address), limit >> shift);
	mlxr_slot_put(mr, mirror);
	return pages << shift;
}

bool mlxr_odp_has_refused_writes(struct mlxr_odp_mr *mr, u64 iova, u64 length)
{
	u64 address = mlxr_odp_address(mr, iova), end = end_in_slot(mr, address, address + length);
	struct mlxr_mirror *mirror = mlxr_slot_find(mr, mlxr_slot_of(mr, address));
	bool has_refused;

	if (!mirror)
		return false;
	has_refused = mlxr_mirror_has_refused_writes(mirror, page_in_mirror(mirror, address),
						     page_in_mirror(mirror, end - 1) + 1);
	mlxr_slot_put(mr, mirror);
	return has_refused;
}

static int start_implicit_mr(struct mlxr_odp_mr *mr, struct mlxr_refusal *why)
{
	struct ib_mr *ibmr = &mr->base.region.ibmr;
	int err;

	if (!(mr->set.dev->caps.odp.general_caps & IB_ODP_SUPPORT_IMPLICIT))
		return -EOPNOTSUPP;
	if (ibmr->iova || mr->access & IB_ACCESS_HUGETLB)
		return mlxr_refuse_value(why, -EINVAL,
					 "an implicit MR has small pages and iova 0, not" AS_HEX,
					 ibmr->iova);
	mr->is_implicit = true;
	mr->set.reaper = &mr->reaper;
	ibmr->length = IMPLICIT_BYTES;
	err = mlxr_slots_create_key(mr);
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
		return mlxr_refuse_value(why, -EINVAL, "the region wraps from iova" AS_HEX,
					 ibmr->iova);
	if (!IS_ALIGNED(ibmr->iova - mr->address, BIT(mr->set.page_shift)))
		return mlxr_refuse(why, -EINVAL, "iova" AS_HEX, ibmr->iova,
				   "has another offset than the address in a page of",
				   BIT(mr->set.page_shift));

	mirror = mlxr_slot_need(mr, 0);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror);
	ibmr->lkey = mirror->key.mkey.key;
	mlxr_slot_put(mr, mirror);
	/* Whatever this leaves out comes in by a fault. */
	mlxr_odp_map(mr, ibmr->iova, ibmr->length, MLXR_MAP_PRESENT, NULL);
	return 0;
}

static void release_odp_mr(struct kref *users)
{
	struct mlxr_odp_mr *mr = container_of(users, struct mlxr_odp_mr, owner.users);

	mlxr_slots_free(mr);
	mmdrop(mr->set.mm);
	mlxr_space_put(mr->set.space);
	kfree(mr);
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
	mr->set.space = mlxr_space_join(dev, mlxr_pd_id(pd).number);
	if (IS_ERR(mr->set.space)) {
		err = PTR_ERR(mr->set.space);
		kfree(mr);
		return ERR_PTR(err);
	}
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
	mlxr_owner_init(&mr->owner, mlxr_pd_id(pd).number, 0, release_odp_mr);
	mlxr_slots_init(mr);

	if (!start && length == U64_MAX)
		err = start_implicit_mr(mr, &why);
	else
		err = start_explicit_mr(mr, &why);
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
	mlxr_slots_close(mr);
	mlxr_owner_put(&mr->owner);
}
