// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <mlxr/ifc.h>

#include "fw/resource.h"
#include "fw/trace.h"
#include "odp/resolve.h"

/* Of a receive buffer, whose message has an unknown length. */
#define RECEIVE_BYTES	SZ_2M

void mlxr_fault_look_ahead(struct mlxr_fault *fault)
{
	u32 i;

	for (i = 0; i < fault->demand_count; i++) {
		mlxr_look_ahead(&fault->demands[i]);
		mlxr_owner_put(&fault->demands[i].mr->owner);
	}
}

static int fault_in(struct mlxr_fault *fault, struct mlxr_demand demand)
{
	struct mlxr_odp_mr *mr = demand.mr;
	enum mlxr_map_mode mode = mr->set.is_writable ? fault->mode : MLXR_MAP_FOR_READING;
	int err = -EFAULT;

	if (mlxr_odp_holds(mr, demand.iova, demand.length))
		err = mlxr_odp_map(mr, demand.iova, demand.length, mode, &mr->set.counters.faults);
	if (err || !demand.length || fault->demand_count == ARRAY_SIZE(fault->demands)) {
		trace_mlx5_rdma_page_fault(&mr->base.region.ibmr, demand.iova, demand.length, 0,
					   err);
		return err;
	}
	kref_get(&mr->owner.users);
	fault->demands[fault->demand_count++] = demand;
	return 0;
}

/* Gives NULL for a key that is pinned, gone, or in another PD. */
static struct mlxr_key_owner *get_owner(const struct mlxr_fault *fault, u32 key)
{
	struct mlxr_key_owner *owner = mlxr_owner_get(fault->dev, key);

	if (!owner || owner->pdn == fault->pdn)
		return owner;
	mlxr_owner_put(owner);
	return NULL;
}

static int resolve_range(struct mlxr_fault *fault, struct mlxr_range range, u8 depth);

/* The entries of some keys have no length, and are all of one size. */
static u64 part_bytes(const void *mkc, const struct mlx5_klm *part)
{
	if (MLX5_GET(mkc, mkc, access_mode_1_0) == MLX5_MKC_ACCESS_MODE_KSM)
		return BIT_ULL(MLX5_GET(mkc, mkc, log_page_size));
	return part->bcount ? be32_to_cpu(part->bcount) : SZ_2G;
}

/* Only the card knows where an indirect key leads. Puts the key. */
static int follow_window(struct mlxr_fault *fault, struct mlxr_key_owner *window,
			 struct mlxr_range range, u8 depth)
{
	size_t list_at = MLX5_BYTE_OFF(query_mkey_out, bsf0_klm0_pas_mtt0_1);
	size_t size = list_at + window->klms * sizeof(struct mlx5_klm);
	void *reply = kvzalloc(size, GFP_KERNEL), *mkc;
	const struct mlx5_klm *part;
	bool is_paged = false;
	int err = -ELOOP;
	u64 offset;

	if (reply && depth < fault->dev->caps.max_key_depth)
		err = mlx5_core_query_mkey(fault->dev->mdev, range.key, reply, size);
	mlxr_owner_put(window);
	if (!reply)
		return -EAGAIN;

	mkc = MLX5_ADDR_OF(query_mkey_out, reply, memory_key_mkey_entry);
	offset = range.address - MLX5_GET64(mkc, mkc, start_addr);
	for (part = reply + list_at; (void *)part < reply + size && range.length && !err; part++) {
		struct mlxr_range inner = { .key = be32_to_cpu(part->key) };
		u64 bytes = part_bytes(mkc, part);

		if (offset < bytes) {
			inner.address = be64_to_cpu(part->va) + offset;
			inner.length = min_t(u64, range.length, bytes - offset);
			range.length -= inner.length;
			err = resolve_range(fault, inner, depth + 1);
			is_paged |= !err;
			if (err == -ENOENT)
				err = 0;
		}
		offset -= min(offset, bytes);
		cond_resched();
	}
	kvfree(reply);
	if (!err && !is_paged)
		return -ENOENT;
	return err;
}

static int resolve_range(struct mlxr_fault *fault, struct mlxr_range range, u8 depth)
{
	struct mlxr_key_owner *owner = get_owner(fault, range.key);
	struct mlxr_demand demand = { .iova = range.address, .length = range.length };
	int err;

	if (!owner)
		return -ENOENT;
	if (owner->klms)
		return follow_window(fault, owner, range, depth);
	demand.mr = to_mlxr_odp_mr(owner);
	err = fault_in(fault, demand);
	mlxr_owner_put(owner);
	return err;
}

/* Resolves the first @bytes of a list, in which at least one key must be paged. */
static int resolve_list(struct mlxr_fault *fault, const struct mlxr_range *ranges, int count,
			u64 bytes)
{
	int result = -ENOENT;

	for (; count-- && bytes; ranges++) {
		struct mlxr_range range = *ranges;
		int err;

		range.length = min_t(u64, range.length, bytes);
		bytes -= range.length;
		err = resolve_range(fault, range, 0);
		if (err && err != -ENOENT)
			return err;
		if (!err)
			result = 0;
	}
	return result;
}

static bool is_failure(int err)
{
	return err && err != -EAGAIN;
}

/* Gives -ENOENT for a destroyed queue. Of @view, only the kind and the type stay valid. */
static int copy_faulting_wqe(const struct mlxr_fault *fault, bool sends, u16 counter,
			     struct mlxr_queue_view *view, struct mlxr_wqe_copy *wqe)
{
	struct mlxr_resource *queue =
		mlxr_resource_hold(fault->table, fault->number, fault->generation);
	int err = -EOPNOTSUPP;

	if (!queue)
		return -ENOENT;
	if (queue->view && queue->view(queue, sends, view))
		err = mlxr_wqe_read(view, counter, wqe);
	mlxr_resource_put(queue);
	return err;
}

int mlxr_resolve_wqe_fault(struct mlxr_fault *fault)
{
	const void *event = &fault->event.data;
	u32 type = MLX5_GET(mlxr_wqe_fault, event, page_fault_type);
	u16 counter = MLX5_GET(mlxr_wqe_fault, event, wqe_index);
	u32 done = MLX5_GET(mlxr_wqe_fault, event, bytes_committed);
	u32 packet = MLX5_GET(mlxr_wqe_fault, event, packet_length);
	bool shared = type == MLX5_WQE_PF_TYPE_RMP, sends = type & MLX5_PFAULT_REQUESTOR;
	struct mlxr_dev *dev = fault->dev;
	struct mlxr_queue_view view;
	struct {
		struct mlxr_wqe_copy wqe;
		struct mlxr_range ranges[MLXR_MAX_RANGES];
	} *room = kmalloc(sizeof(*room), GFP_KERNEL);
	int count, err;

	if (!room)
		return -EAGAIN;
	if (type != MLX5_WQE_PF_TYPE_REQ_SEND_OR_WRITE)
		fault->mode = MLXR_MAP_FOR_WRITING;
	count = copy_faulting_wqe(fault, sends, counter, &view, &room->wqe);
	if (!count)
		count = mlxr_wqe_ranges(&view, &room->wqe, done, dev->caps.wq.terminator_key,
					room->ranges);
	err = count;
	if (count >= 0)
		err = resolve_list(fault, room->ranges, count, sends ? U64_MAX : RECEIVE_BYTES);
	/* A short message may arrive in a buffer whose end is not mapped. */
	if (err == -EFAULT && count > 0 && !sends && packet)
		err = resolve_list(fault, room->ranges, count,
				   packet + (view.type == IB_QPT_UD ? sizeof(struct ib_grh) : 0));
	kfree(room);
	/* A queue that is gone is no news. */
	if (is_failure(err) && count != -ENOENT)
		ibdev_warn_ratelimited(&dev->ibdev, "%s %u: paging in %s WQE %u failed (%pe)\n",
				       shared ? "SRQ" : "QP", fault->number,
				       sends ? "send" : "receive", counter, ERR_PTR(err));
	return err;
}

static int log_failed_fault(struct mlxr_dev *dev, u32 key, u64 address, u64 length, int err)
{
	if (is_failure(err))
		ibdev_warn_ratelimited(&dev->ibdev,
				       "key %#x: paging in %llu bytes at %#llx failed (%pe)\n", key,
				       length, address, ERR_PTR(err));
	return err;
}

/* An event's address need not be aligned. */
static u64 address_at(const __be32 *words)
{
	return (u64)be32_to_cpu(words[0]) << 32 | be32_to_cpu(words[1]);
}

int mlxr_resolve_rdma_fault(struct mlxr_fault *fault)
{
	const void *event = &fault->event.data;
	u32 length = MLX5_GET(mlxr_rdma_fault, event, rdma_op_len);
	u32 done = MLX5_GET(mlxr_rdma_fault, event, bytes_committed);
	struct mlxr_range range = {
		.address = address_at(MLX5_ADDR_OF(mlxr_rdma_fault, event, rdma_va)) + done,
		/* In mid-message the card may know only the packet. */
		.length = length > done ? length - done :
					  MLX5_GET(mlxr_rdma_fault, event, packet_length),
		.key = MLX5_GET(mlxr_rdma_fault, event, r_key),
	};

	if (MLX5_GET(mlxr_rdma_fault, event, page_fault_type) & MLX5_PFAULT_WRITE)
		fault->mode = MLXR_MAP_FOR_WRITING;
	return log_failed_fault(fault->dev, range.key, range.address, range.length,
				resolve_range(fault, range, 0));
}

/*
 * These events do not say whether the access writes. One that is new, for pages that the card has
 * long been able to read, can only be a write.
 */
static bool is_refused_write(const struct mlxr_fault *fault, struct mlxr_odp_mr *mr, u64 iova,
			     u64 length)
{
	return mr->set.is_writable && mlxr_odp_has_refused_writes(mr, iova, length) &&
	       time_is_after_jiffies(fault->arrival + MLXR_STAMP_TICK);
}

/* The card counts in whole pages, which may reach past either end of the MR. */
static int fault_in_pages(struct mlxr_fault *fault, struct mlxr_odp_mr *mr, u64 address, u64 bytes)
{
	const void *event = &fault->event.data;
	u64 before = MLX5_GET(mlxr_memory_fault, event, pre_demand_fault_pages);
	u64 after = MLX5_GET(mlxr_memory_fault, event, post_demand_fault_pages);
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	u64 first = max(address, ibmr->iova);
	u64 last = min(address + min(~address, bytes - 1), ibmr->iova + ibmr->length - 1);
	int err;

	if (first > last)
		return -EFAULT;
	err = fault_in(fault, (struct mlxr_demand){
		mr, first, last - first + 1,
		before * MLX5_ADAPTER_PAGE_SIZE, after * MLX5_ADAPTER_PAGE_SIZE,
	});
	if (err)
		return err;
	return is_refused_write(fault, mr, first, last - first + 1) ? -EFAULT : 0;
}

int mlxr_resolve_memory_fault(struct mlxr_fault *fault)
{
	const void *event = &fault->event.data;
	u64 address = address_at(MLX5_ADDR_OF(mlxr_memory_fault, event, va));
	u64 pages = max(MLX5_GET(mlxr_memory_fault, event, demand_fault_pages), 1U);
	u64 bytes = pages * MLX5_ADAPTER_PAGE_SIZE;
	u32 key = MLX5_GET(mlxr_memory_fault, event, mkey);
	struct mlxr_key_owner *owner = get_owner(fault, key);
	int err = -ENOENT;

	/* An idle mirror's key can go while its fault is queued. The card then looks again. */
	if (!owner)
		return -EAGAIN;
	if (!owner->klms)
		err = fault_in_pages(fault, to_mlxr_odp_mr(owner), address, bytes);
	mlxr_owner_put(owner);
	return log_failed_fault(fault->dev, key, address, bytes, err);
}
