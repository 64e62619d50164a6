// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/sgl.h"

#define INLINE_HEADER 4

struct access qp_access(const struct qp *qp, u32 pd)
{
	return (struct access){
		.card = qp->object.card,
		.culprit = object_culprit(&qp->object),
		.pd = pd,
		.qpn = qp->object.number,
	};
}

static bool is_inline(const u8 *segment)
{
	return load32(segment) & MLX5_INLINE_SEG;
}

static u64 data_length(const u8 *segment)
{
	return is_inline(segment) ? load32(segment) & MASK(31) : load32(segment) ?: BIT(31);
}

static u64 segment_size(const u8 *segment)
{
	return is_inline(segment) ? roundup(INLINE_HEADER + data_length(segment), SEGMENT_BYTES) :
				    SEGMENT_BYTES;
}

bool sgl_measure(struct sgl *sgl)
{
	for (u32 at = 0; at < sgl->segment_bytes; at += segment_size(sgl->segments + at)) {
		const u8 *segment = sgl->segments + at;

		if (segment_size(segment) > sgl->segment_bytes - at) {
			broken(RULE_WQE_SIZE, sgl->owner.culprit,
			       "%llu inline bytes overrun the WQE", data_length(segment));
			return false;
		}
		if (!load32(segment))
			broken(RULE_DATA_LENGTH, sgl->owner.culprit,
			       "data segment %u has length 0, which means 2 GiB",
			       at / SEGMENT_BYTES);
		sgl->has_inline |= is_inline(segment);
		sgl->length += data_length(segment);
	}
	return true;
}

struct sgl sgl_take_first(struct sgl *sgl)
{
	struct sgl first = *sgl;

	first.segment_bytes = segment_size(sgl->segments);
	first.length = data_length(sgl->segments);
	sgl->segments += first.segment_bytes;
	sgl->segment_bytes -= first.segment_bytes;
	sgl->length -= first.length;
	return first;
}

struct access sgl_access_at(const struct sgl *sgl, u64 offset, u64 *bytes_in_segment)
{
	const u8 *segment = sgl->segments;
	struct access access = sgl->owner;

	for (; offset >= data_length(segment); segment += segment_size(segment))
		offset -= data_length(segment);
	*bytes_in_segment = data_length(segment) - offset;
	access.length = is_inline(segment) ? 0 : *bytes_in_segment;
	access.key = load32(segment + offsetof(struct mlx5_wqe_data_seg, lkey));
	access.address = load64(segment + offsetof(struct mlx5_wqe_data_seg, addr)) + offset;
	return access;
}

static bool copy(const struct sgl *sgl, u64 offset, u8 *buffer, u64 length, enum right right)
{
	struct access access = sgl->owner;

	access.right = right;
	for (const u8 *segment = sgl->segments; length; segment += segment_size(segment)) {
		if (offset >= data_length(segment)) {
			offset -= data_length(segment);
			continue;
		}
		access.length = MIN(length, data_length(segment) - offset);
		access.key = load32(segment + offsetof(struct mlx5_wqe_data_seg, lkey));
		access.address = load64(segment + offsetof(struct mlx5_wqe_data_seg, addr)) +
				 offset;

		if (is_inline(segment))
			memcpy(buffer, segment + INLINE_HEADER + offset, access.length);
		else if (right == RIGHT_LOCAL_READ ? !mkey_read(&access, buffer) :
						     !mkey_write(&access, buffer))
			return false;
		buffer += access.length;
		length -= access.length;
		offset = 0;
	}
	return true;
}

bool sgl_gather(const struct sgl *sgl, u64 offset, void *to, u64 length)
{
	return copy(sgl, offset, to, length, RIGHT_LOCAL_READ);
}

bool sgl_scatter(const struct sgl *sgl, u64 offset, const void *from, u64 length)
{
	return copy(sgl, offset, (u8 *)from, length, RIGHT_LOCAL_WRITE);
}
