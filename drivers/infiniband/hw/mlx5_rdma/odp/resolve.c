// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/moduleparam.h>
#include <mlxr/ifc.h>

#include "fw/resource.h"
#include "fw/trace.h"
#include "odp/odp_mr.h"
#include "odp/resolve.h"

#define ANY_PD		U32_MAX
/* Of a receive buffer, whose message has an unknown length. */
#define RECEIVE_BYTES	SZ_2M

static unsigned int fault_ahead_kib = 2048;
module_param(fault_ahead_kib, uint, 0644);
MODULE_PARM_DESC(fault_ahead_kib, "The most to map beyond a sequential page fault (0: nothing)");

static enum mlxr_map_mode fault_map_mode(const struct mlxr_odp_mr *mr)
{
	return mr->set.is_writable ? MLXR_MAP_FOR_WRITING : MLXR_MAP_FOR_READING;
}

/* A stream leaves mapped pages behind it, so their count sets the window and no state is kept. */
static int fault_in(struct mlxr_odp_mr *mr, u64 iova, u64 length)
{
	u64 limit = (u64)READ_ONCE(fault_ahead_kib) * SZ_1K, ahead;
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	atomic64_t *counter = &mr->set.counters.faults;
	int err;

	if (!mlxr_odp_holds(mr, iova, length)) {
		trace_mlx5_rdma_page_fault(ibmr, iova, length, 0, -EFAULT);
		return -EFAULT;
	}
	ahead = round_down(mlxr_odp_run_before(mr, iova, 2 * limit) / 2, PAGE_SIZE);
	ahead = min(ahead, ibmr->length - (iova - ibmr->iova) - length);
	err = mlxr_odp_map(mr, iova, length, fault_map_mode(mr), counter);
	if (!err && ahead)
		mlxr_odp_map(mr, iova + length, ahead, fault_map_mode(mr), counter);
	trace_mlx5_rdma_page_fault(ibmr, iova, length, ahead, err);
	return err;
}

static int resolve_range(struct mlxr_dev *dev, u32 pdn, struct mlxr_range range, u8 depth);

/* A process binds a window by itself, so only the card knows where it leads. */
static int follow_window(struct mlxr_dev *dev, const struct mlxr_key_owner *window,
			 struct mlxr_range range, u8 depth)
{
	size_t list_at = MLX5_BYTE_OFF(query_mkey_out, bsf0_klm0_pas_mtt0_1);
	size_t size = list_at + window->klms * sizeof(struct mlx5_klm);
	const struct mlx5_klm *part;
	void *reply;
	u64 offset;
	int err;

	if (depth >= dev->caps.max_key_depth)
		return -ELOOP;
	reply = kzalloc(size, GFP_KERNEL);
	if (!reply)
		return -EAGAIN;
	err = mlx5_core_query_mkey(dev->mdev, range.key, reply, size);
	offset = range.address -
		 MLX5_GET64(query_mkey_out, reply, memory_key_mkey_entry.start_addr);
	for (part = reply + list_at; (void *)part < reply + size && range.length && !err; part++) {
		u32 bytes = part->bcount ? be32_to_cpu(part->bcount) : SZ_2G;
		struct mlxr_range inner = { .key = be32_to_cpu(part->key) };

		if (offset < bytes) {
			inner.address = be64_to_cpu(part->va) + offset;
			inner.length = min_t(u64, range.length, bytes - offset);
			range.length -= inner.length;
			err = resolve_range(dev, window->pdn, inner, depth + 1);
		}
		offset -= min_t(u64, offset, bytes);
	}
	kfree(reply);
	return err;
}

/* Gives -ENOENT for a key that is pinned, gone, or in another PD. */
static int resolve_range(struct mlxr_dev *dev, u32 pdn, struct mlxr_range range, u8 depth)
{
	struct mlxr_key_owner *owner = mlxr_owner_get(dev, range.key);
	int err = -ENOENT;

	if (!owner)
		return err;
	if (pdn == ANY_PD || pdn == owner->pdn)
		err = owner->klms ? follow_window(dev, owner, range, depth) :
				      fault_in(to_mlxr_odp_mr(owner), range.address, range.length);
	mlxr_owner_put(owner);
	return err;
}

/* Resolves the first @bytes of a list, in which at least one key must be paged. */
static int resolve_list(struct mlxr_dev *dev, u32 pdn, const struct mlxr_range *ranges, int count,
			u64 bytes)
{
	int result = -ENOENT;

	for (; count-- && bytes; ranges++) {
		struct mlxr_range range = *ranges;
		int err;

		range.length = min_t(u64, range.length, bytes);
		bytes -= range.length;
		err = resolve_range(dev, pdn, range, 0);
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

int mlxr_resolve_wqe_fault(struct mlxr_dev *dev, const void *event)
{
	u32 type = MLX5_GET(mlxr_wqe_fault, event, page_fault_type);
	u32 queue = MLX5_GET(mlxr_wqe_fault, event, wq_number);
	u16 counter = MLX5_GET(mlxr_wqe_fault, event, wqe_index);
	u32 done = MLX5_GET(mlxr_wqe_fault, event, bytes_committed);
	u32 packet = MLX5_GET(mlxr_wqe_fault, event, packet_length);
	bool shared = type == MLX5_WQE_PF_TYPE_RMP, sends = type & MLX5_PFAULT_REQUESTOR;
	struct mlxr_queue_view view;
	struct {
		struct mlxr_wqe_copy wqe;
		struct mlxr_range ranges[MLXR_MAX_RANGES];
	} *room = kmalloc(sizeof(*room), GFP_KERNEL);
	int count, err;

	if (!room)
		return -EAGAIN;
	count = mlxr_resource_read_wqe(shared ? &dev->srqs : &dev->qps, queue, sends, counter,
				       &view, &room->wqe);
	if (!count)
		count = mlxr_wqe_ranges(&view, &room->wqe, done, dev->caps.wq.terminator_key,
					room->ranges);
	err = count < 0 ? count : resolve_list(dev, view.pdn, room->ranges, count,
					       sends ? U64_MAX : RECEIVE_BYTES);
	/* A short message may arrive in a buffer whose end is not mapped. */
	if (err == -EFAULT && count > 0 && !sends && packet)
		err = resolve_list(dev, view.pdn, room->ranges, count,
				   packet + (view.type == IB_QPT_UD ? sizeof(struct ib_grh) : 0));
	kfree(room);
	/* A queue that is gone is no news. */
	if (is_failure(err) && count != -ENOENT)
		ibdev_warn_ratelimited(&dev->ibdev, "%s %u: paging in %s WQE %u failed (%pe)\n",
				       shared ? "SRQ" : "QP", queue, sends ? "send" : "receive",
				       counter, ERR_PTR(err));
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

int mlxr_resolve_rdma_fault(struct mlxr_dev *dev, const void *event)
{
	u32 length = MLX5_GET(mlxr_rdma_fault, event, rdma_op_len);
	u32 done = MLX5_GET(mlxr_rdma_fault, event, bytes_committed);
	struct mlxr_range range = {
		.address = address_at(MLX5_ADDR_OF(mlxr_rdma_fault, event, rdma_va)) + done,
		/* In mid-message the card may know only the packet. */
		.length = length > done ? length - done :
					  MLX5_GET(mlxr_rdma_fault, event, packet_length),
		.key = MLX5_GET(mlxr_rdma_fault, event, r_key),
	};

	return log_failed_fault(dev, range.key, range.address, range.length,
				resolve_range(dev, ANY_PD, range, 0));
}

/* The card counts in whole pages, which may reach past either end of the MR. */
static int fault_in_pages(struct mlxr_odp_mr *mr, u64 address, u64 before, u64 after)
{
	const struct ib_mr *ibmr = &mr->base.region.ibmr;
	u64 first = address - min(address, before * MLX5_ADAPTER_PAGE_SIZE);
	u64 last = address + min(~address, after * MLX5_ADAPTER_PAGE_SIZE - 1);

	first = max(first, ibmr->iova);
	last = min(last, ibmr->iova + ibmr->length - 1);
	return first <= last ? fault_in(mr, first, last - first + 1) : -EFAULT;
}

int mlxr_resolve_memory_fault(struct mlxr_dev *dev, const void *event)
{
	u64 address = address_at(MLX5_ADDR_OF(mlxr_memory_fault, event, va));
	u32 before = MLX5_GET(mlxr_memory_fault, event, pre_demand_fault_pages);
	u32 after = MLX5_GET(mlxr_memory_fault, event, post_demand_fault_pages);
	u64 pages = max(MLX5_GET(mlxr_memory_fault, event, demand_fault_pages), 1U);
	u32 key = MLX5_GET(mlxr_memory_fault, event, mkey);
	struct mlxr_key_owner *owner = mlxr_owner_get(dev, key);
	int err = -ENOENT;

	/* An idle mirror's key can go while its fault is queued. The card then looks again. */
	if (!owner)
		return -EAGAIN;
	if (!owner->klms) {
		err = fault_in_pages(to_mlxr_odp_mr(owner), address, before, pages + after);
		/* The margins are only advice. */
		if (err)
			err = fault_in_pages(to_mlxr_odp_mr(owner), address, 0, pages);
	}
	mlxr_owner_put(owner);
	return log_failed_fault(dev, key, address, pages * MLX5_ADAPTER_PAGE_SIZE, err);
}
