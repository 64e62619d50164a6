// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bitfield.h>
#include <linux/memremap.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <mlxr/wqe.h>

#include "fw/fatal.h"
#include "mem/umr.h"
#include "odp/mirror.h"

#define LEAF_PAGES	512
#define UNIT_PAGES	(MLXR_LIST_UNIT / sizeof(__be64))
#define RIGHTS		(MLX5_EN_RD | MLX5_EN_WR)
/* When the page was mapped, in ticks that wrap. */
#define STAMP		GENMASK_ULL(11, 2)
#define ADDRESS		GENMASK_ULL(63, 12)
#define OLD_TICKS	4

/* Made when one of its pages is first mapped, and kept. One more field would double its memory. */
struct leaf {
	/* A DMA address, its stamp and its rights. */
	u64 entries[LEAF_PAGES];
	struct page *pages[LEAF_PAGES];
};

/* A failed invalidation costs a mirror its key. */
static bool mirror_has_key(const struct mlxr_mirror *mirror)
{
	return mlxr_object_exists(&mirror->key.mkey.object);
}

static void fill_from_leaf(const void *source, __be64 *words, u64 first, u32 count)
{
	const struct leaf *leaf = source;
	const u64 *entry = leaf->entries + first % LEAF_PAGES;

	for (; count--; entry++)
		*words++ = cpu_to_be64(*entry & RIGHTS ? *entry & ~STAMP : 0);
}

/* An IOMMU then keeps the card from writing a page that the process may only read. */
static enum dma_data_direction direction_for(bool is_writable)
{
	return is_writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

/* Here and below, @from and @to count from the start of the leaf at @index. */
static int load_leaf(struct mlxr_mirror *mirror, unsigned long index, u32 from, u32 to)
{
	const struct mlxr_key_change change = {
		.key = mirror->key.mkey.key,
		.fill = fill_from_leaf,
		.source = xa_load(&mirror->leaves, index),
		.first = (u64)index * LEAF_PAGES + ALIGN_DOWN(from, UNIT_PAGES),
		.count = ALIGN(to, UNIT_PAGES) - ALIGN_DOWN(from, UNIT_PAGES),
	};

	if (!mirror_has_key(mirror))
		return -EIO;
	return mlxr_umr_apply(mirror->set->dev, &change);
}

/* The pages are about to be freed, so the card must lose them by any means. */
static void cut_mirror_off(struct mlxr_mirror *mirror)
{
	struct mlxr_dev *dev = mirror->set->dev;
	unsigned int flags = memalloc_noreclaim_save();
	int err = mlxr_odp_key_destroy(dev, &mirror->key);

	memalloc_noreclaim_restore(flags);
	if (err)
		mlxr_card_reset(dev, mlxr_mkey_id(mirror->key.mkey.key));
	else if (!mlxr_card_is_dead(dev))
		ibdev_err(&dev->ibdev, "key %#x would not give up its pages, and was destroyed\n",
			  mirror->key.mkey.key);
}

static void drop_from_leaf(struct mlxr_mirror *mirror, unsigned long index, u32 from, u32 to)
{
	struct leaf *leaf = xa_load(&mirror->leaves, index);
	struct mlxr_mirror_set *set = mirror->set;
	DECLARE_BITMAP(written, LEAF_PAGES) = {};
	u32 i;

	while (from < to && !leaf->pages[from])
		from++;
	while (from < to && !leaf->pages[to - 1])
		to--;
	for (i = from; i < to; i++) {
		__assign_bit(i, written, leaf->entries[i] & MLX5_EN_WR);
		leaf->entries[i] &= ~(u64)RIGHTS;
	}
	if (from < to && mirror_has_key(mirror) && load_leaf(mirror, index, from, to))
		cut_mirror_off(mirror);

	for (i = from; i < to; i++) {
		if (!leaf->pages[i])
			continue;
		ib_dma_unmap_page(&set->dev->ibdev, leaf->entries[i] & ADDRESS,
				  BIT(set->page_shift), direction_for(test_bit(i, written)));
		/* The page is still mapped in the process, which stands in for its lock. */
		if (test_bit(i, written))
			set_page_dirty(compound_head(leaf->pages[i]));
		WRITE_ONCE(leaf->pages[i], NULL);
		mirror->mapped_pages--;
		atomic64_inc(&set->counters.invalidations);
	}
}

static void drop_mirrored_pages(struct mlxr_mirror *mirror, u64 first, u64 last)
{
	unsigned long index;
	struct leaf *leaf;

	xa_for_each_range(&mirror->leaves, index, leaf, first / LEAF_PAGES, last / LEAF_PAGES) {
		u64 base = (u64)index * LEAF_PAGES;

		mutex_lock(&mirror->mutex);
		drop_from_leaf(mirror, index, max(first, base) - base,
			       min_t(u64, last - base, LEAF_PAGES - 1) + 1);
		if (!mirror->mapped_pages && !mirror->is_closed)
			mlxr_mirrors_reap_soon(mirror->set);
		mutex_unlock(&mirror->mutex);
		cond_resched();
	}
}

static bool invalidate_mirror(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct mlxr_mirror *mirror = container_of(notifier, struct mlxr_mirror, notifier);
	u8 shift = mirror->set->page_shift;

	if (!mmu_notifier_range_blockable(range))
		return false;
	/* From here to the end of the invalidation, no page can enter. */
	mutex_lock(&mirror->mutex);
	mmu_interval_set_seq(notifier, sequence);
	mutex_unlock(&mirror->mutex);
	drop_mirrored_pages(mirror, (max(range->start, mirror->start) - mirror->start) >> shift,
			    (range->end - 1 - mirror->start) >> shift);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_operations = {
	.invalidate = invalidate_mirror,
};

static struct leaf *need_leaf(struct mlxr_mirror *mirror, u64 page)
{
	struct leaf *leaf = xa_load(&mirror->leaves, page / LEAF_PAGES), *other;

	if (leaf)
		return leaf;
	leaf = kvzalloc(sizeof(*leaf), GFP_KERNEL_ACCOUNT);
	if (!leaf)
		return NULL;
	other = xa_cmpxchg(&mirror->leaves, page / LEAF_PAGES, NULL, leaf, GFP_KERNEL);
	if (!other)
		return leaf;
	kvfree(leaf);
	return xa_is_err(other) ? NULL : other;
}

static bool may_write(const struct mlxr_mirror_set *set, unsigned long pfn)
{
	return set->is_writable && pfn & HMM_PFN_WRITE;
}

/* Returns whether the page is new. Without an invalidation, a mapped one is still the same. */
static int enter_page(const struct mlxr_mirror_set *set, struct leaf *leaf, u32 i,
		      unsigned long pfn)
{
	struct page *page = hmm_pfn_to_page(pfn);
	u64 address;

	if (PAGE_SHIFT + hmm_pfn_to_map_order(pfn) < set->page_shift || is_pci_p2pdma_page(page))
		return -EFAULT;
	if (leaf->pages[i])
		return false;
	address = ib_dma_map_page(&set->dev->ibdev, page, 0, BIT(set->page_shift),
				  direction_for(may_write(set, pfn)));
	if (ib_dma_mapping_error(&set->dev->ibdev, address))
		return -EAGAIN;
	address |= FIELD_PREP(STAMP, jiffies / MLXR_STAMP_TICK);
	WRITE_ONCE(leaf->entries[i], address | (may_write(set, pfn) ? RIGHTS : MLX5_EN_RD));
	WRITE_ONCE(leaf->pages[i], page);
	return true;
}

/* A page can become writable without an invalidation, and then needs a new DMA mapping. */
static bool any_gains_writing(const struct mlxr_mirror_set *set, const u64 *entries,
			      const unsigned long *pfns, u32 count)
{
	while (count--)
		if ((entries[count] & RIGHTS) == MLX5_EN_RD && may_write(set, pfns[count]))
			return true;
	return false;
}

static int enter_pages(struct mlxr_mirror *mirror, struct leaf *leaf, u64 first, u32 count,
		       const unsigned long *pfns, atomic64_t *counter)
{
	unsigned long index = first / LEAF_PAGES;
	u32 from = first % LEAF_PAGES, i;
	int added = 0, err;

	if (any_gains_writing(mirror->set, leaf->entries + from, pfns, count))
		drop_from_leaf(mirror, index, from, from + count);
	for (i = 0; i < count && added >= 0; i++) {
		if (!(pfns[i] & HMM_PFN_VALID))
			continue;
		added = enter_page(mirror->set, leaf, from + i, pfns[i]);
		mirror->mapped_pages += added > 0;
		if (added > 0 && counter)
			atomic64_inc(counter);
	}
	err = load_leaf(mirror, index, from, from + count);
	return err ? err : min(added, 0);
}

static bool any_is_present(const unsigned long *pfns, u32 count)
{
	while (count--)
		if (pfns[count] & HMM_PFN_VALID)
			return true;
	return false;
}

struct mapping {
	struct hmm_range range;
	enum mlxr_map_mode mode;
	atomic64_t *counter;
};

/* Maps pages of one leaf, and returns how many. -EBUSY means that an invalidation came between. */
static int try_mapping_pages(struct mlxr_mirror *mirror, struct mapping *job, u64 first, u32 count)
{
	struct hmm_range *range = &job->range;
	struct leaf *leaf;
	int err;

	if (READ_ONCE(mirror->is_closed))
		return -EAGAIN;
	range->start = mirror->start + (first << mirror->set->page_shift);
	range->end = range->start + count * PAGE_SIZE;
	err = mlxr_pages_find(range, job->mode, mirror->set->is_writable);
	if (err)
		return err;
	count = (range->end - range->start) / PAGE_SIZE;
	if (!any_is_present(range->hmm_pfns, count))
		return count;
	leaf = need_leaf(mirror, first);
	if (!leaf)
		return -EAGAIN;

	mutex_lock(&mirror->mutex);
	if (mirror->is_closed || mmu_interval_read_retry(&mirror->notifier, range->notifier_seq))
		err = -EBUSY;
	else
		err = enter_pages(mirror, leaf, first, count, range->hmm_pfns, job->counter);
	mutex_unlock(&mirror->mutex);
	return err ? err : (int)count;
}

/*
 * An invalidation anywhere in the mirror spoils a try, so each new one takes half as many pages.
 * The clock starts only once a single page has failed, as that try may have waited for a disk.
 */
static int map_some_pages(struct mlxr_mirror *mirror, struct mapping *job, u64 first, u32 count)
{
	unsigned long deadline;
	int mapped;

	while ((mapped = try_mapping_pages(mirror, job, first, count)) == -EBUSY && count > 1) {
		count /= 2;
		cond_resched();
	}
	deadline = jiffies + msecs_to_jiffies(HMM_RANGE_DEFAULT_TIMEOUT);
	while (mapped == -EBUSY && time_before(jiffies, deadline)) {
		cond_resched();
		mapped = try_mapping_pages(mirror, job, first, count);
	}
	return mapped;
}

static int map_leaves(struct mlxr_mirror *mirror, struct mapping *job, u64 first, u64 end)
{
	/* The first small page of a huge one stands for all of it. */
	u32 step = mirror->set->page_shift == PAGE_SHIFT ? LEAF_PAGES : 1;

	while (first < end) {
		u32 count = min_t(u64, end - first, step - first % step);
		int mapped;

		if (fatal_signal_pending(current))
			return -EINTR;
		mapped = map_some_pages(mirror, job, first, count);
		if (mapped < 0)
			return mapped == -EBUSY || mapped == -ENOMEM ? -EAGAIN : mapped;
		first += mapped;
		cond_resched();
	}
	return 0;
}

int mlxr_mirror_map(struct mlxr_mirror *mirror, u64 first, u64 end, enum mlxr_map_mode mode,
		    atomic64_t *counter)
{
	struct mapping job = { { .notifier = &mirror->notifier }, mode, counter };
	int err = -EFAULT;

	job.range.hmm_pfns = kcalloc(LEAF_PAGES, sizeof(*job.range.hmm_pfns), GFP_KERNEL);
	if (!job.range.hmm_pfns)
		return -EAGAIN;
	if (mmget_not_zero(mirror->set->mm)) {
		err = map_leaves(mirror, &job, first, end);
		mmput_async(mirror->set->mm);
	}
	kfree(job.range.hmm_pfns);
	return err;
}

bool mlxr_mirror_is_idle(struct mlxr_mirror *mirror)
{
	bool is_idle;

	mutex_lock(&mirror->mutex);
	is_idle = mirror_has_key(mirror) && !mirror->mapped_pages;
	mutex_unlock(&mirror->mutex);
	return is_idle;
}

/* Gives zero for a page that the card does not have. */
static u64 peek_at_entry(struct mlxr_mirror *mirror, u64 page)
{
	const struct leaf *leaf = xa_load(&mirror->leaves, page / LEAF_PAGES);
	u64 entry = leaf ? READ_ONCE(leaf->entries[page % LEAF_PAGES]) : 0;

	return entry & RIGHTS ? entry : 0;
}

u64 mlxr_mirror_run_before(struct mlxr_mirror *mirror, u64 page, u64 limit)
{
	u64 run = 0;

	while (run < limit && page-- && peek_at_entry(mirror, page))
		run++;
	return run;
}

bool mlxr_mirror_has_refused_writes(struct mlxr_mirror *mirror, u64 first, u64 end)
{
	bool has_read_only = false;

	for (; first < end; first++) {
		u64 entry = peek_at_entry(mirror, first);
		u64 age = (jiffies / MLXR_STAMP_TICK - FIELD_GET(STAMP, entry)) & FIELD_MAX(STAMP);

		if (!entry || age < OLD_TICKS)
			return false;
		has_read_only |= !(entry & MLX5_EN_WR);
	}
	return has_read_only;
}

int mlxr_mirror_start(struct mlxr_mirror *mirror, u64 pages)
{
	struct mm_struct *mm = mirror->set->mm;
	int err;

	mutex_init(&mirror->mutex);
	xa_init_flags(&mirror->leaves, XA_FLAGS_ACCOUNT);
	if (!mmget_not_zero(mm))
		return -EFAULT;
	err = mmu_interval_notifier_insert(&mirror->notifier, mm, mirror->start,
					   pages << mirror->set->page_shift, &notifier_operations);
	mmput_async(mm);
	return err;
}

void mlxr_mirror_close(struct mlxr_mirror *mirror)
{
	mutex_lock(&mirror->mutex);
	WRITE_ONCE(mirror->is_closed, true);
	mutex_unlock(&mirror->mutex);
	drop_mirrored_pages(mirror, 0, U64_MAX);
	mlxr_odp_key_destroy(mirror->set->dev, &mirror->key);
}

void mlxr_mirror_stop(struct mlxr_mirror *mirror)
{
	unsigned long index;
	struct leaf *leaf;

	mmu_interval_notifier_remove(&mirror->notifier);
	xa_for_each(&mirror->leaves, index, leaf)
		kvfree(leaf);
	xa_destroy(&mirror->leaves);
	mutex_destroy(&mirror->mutex);
}
