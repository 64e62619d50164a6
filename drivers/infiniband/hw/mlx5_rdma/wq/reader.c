// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_umem.h>

#include "wq/reader.h"
#include "wq/size.h"

#define ADDRESS		sizeof(struct mlx5_wqe_raddr_seg)
#define OPERANDS	sizeof(struct mlx5_wqe_atomic_seg)

/* The requests that can have data, and the bytes that they put ahead of it. */
static const struct {
	u8 opcode;
	u8 bytes;
} requests[] = {
	{ MLX5_OPCODE_SEND },
	{ MLX5_OPCODE_SEND_IMM },
	{ MLX5_OPCODE_SEND_INVAL },
	{ MLX5_OPCODE_RDMA_WRITE, ADDRESS },
	{ MLX5_OPCODE_RDMA_WRITE_IMM, ADDRESS },
	{ MLX5_OPCODE_RDMA_READ, ADDRESS },
	{ MLX5_OPCODE_ATOMIC_CS, ADDRESS + OPERANDS },
	{ MLX5_OPCODE_ATOMIC_FA, ADDRESS + OPERANDS },
	{ MLX5_OPCODE_ATOMIC_MASKED_CS, ADDRESS + 2 * OPERANDS },
	{ MLX5_OPCODE_ATOMIC_MASKED_FA, ADDRESS + OPERANDS },
};

static int read_entry(const struct mlxr_queue_view *view, u32 counter, void *to)
{
	const struct mlxr_ring *ring = &view->ring;
	u32 at = ring->offset + ((counter & ring->mask) << ring->log_stride);

	if (view->umem)
		return ib_umem_copy_from(to, view->umem, at, BIT(ring->log_stride));
	memcpy(to, mlxr_ring_entry(ring, counter), BIT(ring->log_stride));
	return 0;
}

int mlxr_wqe_read(const struct mlxr_queue_view *view, u16 counter, struct mlxr_wqe_copy *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = (const void *)wqe->bytes;
	u32 blocks, block;
	int err;

	wqe->length = BIT(view->ring.log_stride);
	err = wqe->length <= sizeof(wqe->bytes) ? read_entry(view, counter, wqe->bytes) : -EINVAL;
	if (err || view->kind != MLXR_SEND_QUEUE)
		return err;

	wqe->length = (be32_to_cpu(control->qpn_ds) & MLX5_WQE_CTRL_DS_MASK) * MLX5_SEND_WQE_DS;
	blocks = DIV_ROUND_UP(wqe->length, MLX5_SEND_WQE_BB);
	if (!blocks || blocks - 1 > view->ring.mask)
		return -EINVAL;
	for (block = 1; block < blocks && !err; block++)
		err = read_entry(view, counter + block, wqe->bytes + block * MLX5_SEND_WQE_BB);
	return err;
}

/* The first block is always there to read, and the caller checks the result against the length. */
static int find_data(const struct mlxr_queue_view *view, const u8 *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = (const void *)wqe;
	const struct mlx5_av *address = (const void *)(control + 1);
	u8 opcode = be32_to_cpu(control->opmod_idx_opcode);
	int at = sizeof(*control), i;

	if (view->kind != MLXR_SEND_QUEUE)
		return view->kind == MLXR_SHARED_QUEUE ? sizeof(struct mlx5_wqe_srq_next_seg) : 0;
	if (view->type == IB_QPT_XRC_INI)
		at += sizeof(struct mlx5_wqe_xrc_seg);
	if (mlxr_is_datagram(view->type) || view->type == MLXR_QPT_DCI)
		at += be32_to_cpu(address->dqp_dct) & MLX5_EXTENDED_UD_AV ?
		      sizeof(*address) : sizeof(struct mlx5_base_av);
	for (i = 0; i < ARRAY_SIZE(requests); i++)
		if (requests[i].opcode == opcode)
			return at + requests[i].bytes;
	return -EINVAL;
}

int mlxr_wqe_ranges(const struct mlxr_queue_view *view, const struct mlxr_wqe_copy *wqe, u32 done,
		    u32 terminator_key, struct mlxr_range *ranges)
{
	bool sends = view->kind == MLXR_SEND_QUEUE;
	int at = find_data(view, wqe->bytes), count = 0;

	if (at < 0)
		return at;
	while (at < wqe->length) {
		const struct mlx5_wqe_data_seg *data = (const void *)wqe->bytes + at;
		u32 word = be32_to_cpu(data->byte_count), length = word & MLXR_SGE_MAX_BYTES;
		u32 key = be32_to_cpu(data->lkey), skipped;

		if (!sends && key == terminator_key)
			return count;
		if (sends && word & MLX5_INLINE_SEG) {
			if (length > wqe->length)
				return -EINVAL;
			at += ALIGN(sizeof(struct mlx5_wqe_inline_seg) + length, MLX5_SEND_WQE_DS);
			done -= min(done, length);
			continue;
		}
		at += sizeof(*data);
		if (!length)
			length = SZ_2G;
		skipped = min(done, length);
		done -= skipped;
		if (skipped < length)
			ranges[count++] = (struct mlxr_range){
				be64_to_cpu(data->addr) + skipped, length - skipped, key
			};
	}
	return at == wqe->length ? count : -EINVAL;
}
