// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registration, prefetching and counters of ODP MRs. */
#include <rdma/restrack.h>

#include "mem/mr.h"
#include "odp/odp_mr.h"
#include "user/abi.h"

struct prefetch {
	struct work_struct work;
	enum mlxr_map_mode mode;
	u32 count;
	struct {
		struct mlxr_odp_mr *mr;
		struct ib_sge sge;
	} parts[];
};

static struct mlxr_odp_mr *odp_mr_of(struct ib_mr *ibmr)
{
	struct mlxr_mr *mr = to_mlxr_mr(ibmr);

	return mr->kind == MLXR_MR_ODP ? container_of(mr, struct mlxr_odp_mr, base) : NULL;
}

static struct ib_mr *odp_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				     MLXR_REG_MR_UDATA *udata)
{
	int err;

	if (!(access & IB_ACCESS_ON_DEMAND))
		return mlxr_reg_pinned_mr(pd, start, length, iova, access, udata);
	if (mlxr_user_read_nothing(udata))
		return ERR_PTR(-EOPNOTSUPP);
	err = mlxr_faults_listen(to_mlxr_dev(pd->device));
	return err ? ERR_PTR(err) : mlxr_odp_register(pd, start, length, iova, access);
}

static int odp_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	if (!odp_mr_of(ibmr))
		return mlxr_dereg_mr(ibmr, udata);
	mlxr_odp_destroy(odp_mr_of(ibmr));
	return 0;
}

static int add_prefetch_part(struct prefetch *prefetch, struct ib_pd *pd, const struct ib_sge *sge,
			     struct mlxr_refusal *why)
{
	struct mlxr_key_owner *owner = mlxr_owner_get(to_mlxr_dev(pd->device), sge->lkey);
	struct mlxr_odp_mr *mr = owner && !owner->klms ? to_mlxr_odp_mr(owner) : NULL;
	int err = 0;

	if (!mr)
		err = mlxr_refuse_value(why, -ENOENT, "no on-demand MR has key" AS_HEX, sge->lkey);
	else if (owner->pdn != mlxr_pd_id(pd).number)
		err = mlxr_refuse_value(why, -EPERM, "another PD has key" AS_HEX, sge->lkey);
	else if (prefetch->mode == MLXR_MAP_FOR_WRITING && !mr->set.is_writable)
		err = mlxr_refuse_value(why, -EPERM, "nothing may write through key" AS_HEX,
					sge->lkey);
	else if (!mlxr_odp_holds(mr, sge->addr, sge->length))
		err = mlxr_refuse(why, -EFAULT, "a range of length", sge->length,
				  "lies outside key" AS_HEX, sge->lkey);
	if (err) {
		if (owner)
			mlxr_owner_put(owner);
		return err;
	}
	prefetch->parts[prefetch->count].mr = mr;
	prefetch->parts[prefetch->count++].sge = *sge;
	return 0;
}

/* Maps the parts until one fails, or none after an earlier @err, and frees the prefetch. */
static int finish_prefetch(struct prefetch *prefetch, int err)
{
	u32 i;

	for (i = 0; i < prefetch->count; i++) {
		const struct ib_sge *sge = &prefetch->parts[i].sge;
		struct mlxr_odp_mr *mr = prefetch->parts[i].mr;

		if (!err)
			err = mlxr_odp_map(mr, sge->addr, sge->length, prefetch->mode,
					   &mr->set.counters.prefetch);
		mlxr_owner_put(&mr->owner);
	}
	kvfree(prefetch);
	return err;
}

/* Every part is in one PD. */
static struct mlxr_space *space_of(const struct prefetch *prefetch)
{
	return prefetch->parts[0].mr->set.space;
}

static void finish_prefetch_later(struct work_struct *work)
{
	struct prefetch *prefetch = container_of(work, struct prefetch, work);
	struct mlxr_space *space = space_of(prefetch);
	u32 count = prefetch->count;

	/* A space outlives the work on its queues. */
	finish_prefetch(prefetch, 0);
	atomic_sub(count, &space->queued_ranges);
}

static int queue_prefetch(struct prefetch *prefetch, struct mlxr_refusal *why)
{
	struct mlxr_space *space = space_of(prefetch);
	int err = mlxr_check_limit(why, "num_sge", prefetch->count, MLXR_QUEUED_RANGES), queued;

	if (err)
		return err;
	queued = atomic_add_return(prefetch->count, &space->queued_ranges);
	if (queued > MLXR_QUEUED_RANGES) {
		atomic_sub(prefetch->count, &space->queued_ranges);
		return mlxr_refuse(why, -EAGAIN, "a backlog of", queued, "ranges is above",
				   MLXR_QUEUED_RANGES);
	}
	INIT_WORK(&prefetch->work, finish_prefetch_later);
	queue_work(space->prefetches, &prefetch->work);
	return 0;
}

static int odp_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			 struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs)
{
	static const u8 modes[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = MLXR_MAP_FOR_READING,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = MLXR_MAP_FOR_WRITING,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = MLXR_MAP_PRESENT,
	};
	struct mlxr_dev *dev = to_mlxr_dev(pd->device);
	struct mlxr_refusal why = {};
	struct prefetch *prefetch;
	int err = 0;

	if (advice >= ARRAY_SIZE(modes) || flags & ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH)
		return -EOPNOTSUPP;
	prefetch = kvzalloc(struct_size(prefetch, parts, count), GFP_KERNEL_ACCOUNT);
	if (!prefetch)
		return -ENOMEM;
	prefetch->mode = modes[advice];
	while (prefetch->count < count && !err)
		err = add_prefetch_part(prefetch, pd, &sges[prefetch->count], &why);
	if (!err && count && !(flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH)) {
		err = queue_prefetch(prefetch, &why);
		if (!err)
			return 0;
	}
	return mlxr_log_refusal(dev, "advise_mr", 0, &why, finish_prefetch(prefetch, err));
}

static int put_counter(struct sk_buff *message, const char *name, const atomic64_t *pages)
{
	return rdma_nl_stat_hwcounter_entry(message, name, atomic64_read(pages));
}

static bool put_counters(struct sk_buff *message, const struct ib_odp_counters *counters)
{
	return put_counter(message, "page_faults", &counters->faults) ||
	       put_counter(message, "page_invalidations", &counters->invalidations) ||
	       put_counter(message, "page_prefetch", &counters->prefetch);
}

/* For `rdma stat show mr`. */
static int odp_fill_stat_mr(struct sk_buff *message, struct ib_mr *ibmr)
{
	const struct mlxr_odp_mr *mr = odp_mr_of(ibmr);
	struct nlattr *table;

	if (!mr)
		return 0;
	table = nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table || put_counters(message, &mr->set.counters)) {
		nla_nest_cancel(message, table);
		return -EMSGSIZE;
	}
	nla_nest_end(message, table);
	return 0;
}

const struct ib_device_ops mlxr_odp_operations = {
	.reg_user_mr = odp_reg_user_mr,
	.dereg_mr = odp_dereg_mr,
	.advise_mr = odp_advise_mr,
	.fill_stat_mr_entry = odp_fill_stat_mr,
};
