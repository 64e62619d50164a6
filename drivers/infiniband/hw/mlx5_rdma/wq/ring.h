/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ring of equal entries, in a buffer of page-sized fragments. */
#ifndef MLXR_WQ_RING_H
#define MLXR_WQ_RING_H

#include <linux/minmax.h>
#include <linux/mlx5/driver.h>
#include <linux/mm.h>

struct mlxr_ring {
	const struct mlx5_buf_list *frags;
	/* Where entry 0 lies in the buffer, which may be in mid-fragment. */
	u32 offset;
	u32 mask;
	u32 log_stride;
};

static inline void mlxr_ring_init(struct mlxr_ring *ring, const struct mlx5_buf_list *frags,
				  u32 offset, u32 entries, u32 log_stride)
{
	*ring = (struct mlxr_ring){ frags, offset, entries - 1, log_stride };
}

static __always_inline void *mlxr_ring_byte(const struct mlxr_ring *ring, u32 byte)
{
	byte += ring->offset;
	return ring->frags[byte >> PAGE_SHIFT].buf + offset_in_page(byte);
}

/* @counter runs freely. No entry crosses an edge, but a run of entries may. */
static __always_inline void *mlxr_ring_entry(const struct mlxr_ring *ring, u32 counter)
{
	return mlxr_ring_byte(ring, (counter & ring->mask) << ring->log_stride);
}

/* The bytes from an entry to the end of its fragment or of the ring, whichever is nearer. */
static inline u32 mlxr_ring_contiguous(const struct mlxr_ring *ring, u32 counter)
{
	u32 byte = (counter & ring->mask) << ring->log_stride;

	return min_t(u32, PAGE_SIZE - offset_in_page(ring->offset + byte),
		     ((ring->mask + 1) << ring->log_stride) - byte);
}

/* A run of contiguous entries, which a hot path walks without ring arithmetic. */
struct mlxr_span {
	void *next;
	void *end;
};

static inline struct mlxr_span mlxr_ring_span(const struct mlxr_ring *ring, u32 counter,
					      u32 max_entries)
{
	void *next = mlxr_ring_entry(ring, counter);
	u32 bytes = min(mlxr_ring_contiguous(ring, counter), max_entries << ring->log_stride);

	return (struct mlxr_span){ next, next + bytes };
}

static inline void mlxr_ring_write(const struct mlxr_ring *ring, u32 counter, const void *from,
				   u32 length)
{
	while (length) {
		u32 part = min(length, mlxr_ring_contiguous(ring, counter));

		memcpy(mlxr_ring_entry(ring, counter), from, part);
		counter += part >> ring->log_stride;
		from += part;
		length -= part;
	}
}

#endif
