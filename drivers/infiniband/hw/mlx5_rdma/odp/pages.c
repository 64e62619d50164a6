// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>

#include "odp/pages.h"

static unsigned long hmm_request(struct vm_area_struct *vma, enum mlxr_map_mode mode,
				 bool mr_is_writable)
{
	if (mode == MLXR_MAP_AHEAD && !vma_is_anonymous(vma))
		return 0;
	if (mode == MLXR_MAP_FOR_READING)
		return HMM_PFN_REQ_FAULT;
	if (mode == MLXR_MAP_FOR_WRITING || (mr_is_writable && vma->vm_flags & VM_WRITE))
		return HMM_PFN_REQ_FAULT | HMM_PFN_REQ_WRITE;
	return HMM_PFN_REQ_FAULT;
}

/*
 * hmm_range_fault() would wait for a disk with the mmap lock held, and through any signal.
 * Returns how many pages of the snapshot were missing.
 */
static int fault_missing_pages(const struct hmm_range *range, bool writes)
{
	unsigned long wanted = HMM_PFN_VALID, address;
	const unsigned long *pfn = range->hmm_pfns;
	unsigned int flags = FAULT_FLAG_REMOTE;
	int missing = 0;

	if (writes) {
		wanted |= HMM_PFN_WRITE;
		flags |= FAULT_FLAG_WRITE;
	}
	for (address = range->start; address < range->end; address += PAGE_SIZE, pfn++) {
		bool has_unlocked;
		int err;

		if (*pfn & HMM_PFN_ERROR)
			return -EFAULT;
		if ((*pfn & wanted) == wanted)
			continue;
		err = fixup_user_fault(range->notifier->mm, address, flags, &has_unlocked);
		if (err)
			return err;
		missing++;
	}
	return missing;
}

static int walk_locked(struct hmm_range *range, enum mlxr_map_mode mode, bool mr_is_writable,
		       bool is_snapshot)
{
	unsigned long request = 0;
	int err;

	if (mode != MLXR_MAP_PRESENT) {
		struct vm_area_struct *vma = vma_lookup(range->notifier->mm, range->start);

		if (!vma)
			return -EFAULT;
		range->end = min(range->end, vma->vm_end);
		request = hmm_request(vma, mode, mr_is_writable);
	}
	range->default_flags = is_snapshot ? 0 : request;
	err = hmm_range_fault(range);
	if (err || !is_snapshot || !request)
		return err;
	return fault_missing_pages(range, request & HMM_PFN_REQ_WRITE);
}

static int walk_pages(struct hmm_range *range, enum mlxr_map_mode mode, bool mr_is_writable,
		      bool is_snapshot)
{
	struct mm_struct *mm = range->notifier->mm;
	int result;

	range->notifier_seq = mmu_interval_read_begin(range->notifier);
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	result = walk_locked(range, mode, mr_is_writable, is_snapshot);
	mmap_read_unlock(mm);
	return result;
}

int mlxr_pages_find(struct hmm_range *range, enum mlxr_map_mode mode, bool mr_is_writable)
{
	int missing;

	/* A look ahead keeps the lock, so that no file can take its mapping's place. */
	if (mode != MLXR_MAP_AHEAD) {
		missing = walk_pages(range, mode, mr_is_writable, true);
		if (missing <= 0)
			return missing;
	}
	return walk_pages(range, mode, mr_is_writable, false);
}

int mlxr_pages_clip(struct mm_struct *mm, unsigned long from, unsigned long to, u64 *start,
		    u64 *end)
{
	struct vm_area_struct *vma;
	int err;

	if (!mmget_not_zero(mm))
		return -EFAULT;
	err = mmap_read_lock_killable(mm);
	if (err)
		goto put_mm;
	vma = find_vma_intersection(mm, from, to);
	if (vma) {
		*start = max_t(u64, *start, vma->vm_start);
		*end = min_t(u64, *end, vma->vm_end);
	} else {
		err = -EFAULT;
	}
	mmap_read_unlock(mm);
put_mm:
	mmput_async(mm);
	return err;
}
