/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Handing finished WQEs to the card. */
#ifndef MLXR_DATAPATH_DOORBELL_H
#define MLXR_DATAPATH_DOORBELL_H

#include <linux/mlx5/driver.h>
#include <linux/mlx5/qp.h>

/* Kernel QPs share doorbell registers, and halves of two writes must not mix in one. */
static_assert(BITS_PER_LONG == 64, "a doorbell needs a 64-bit write");

static __always_inline void mlxr_ring_doorbell(__be32 *record, u16 head, void __iomem *doorbell,
					       struct mlx5_wqe_ctrl_seg *last)
{
	/* The card may fetch a WQE as soon as the record covers it. */
	dma_wmb();
	WRITE_ONCE(*record, cpu_to_be32(head));
	/* The record must be in memory before the register write sends the card to read it. */
	wmb();
	mlx5_write64((__be32 *)last, doorbell);
}

static __always_inline void mlxr_publish_receives(__be32 *record, u16 posted)
{
	/* The card may take a WQE as soon as the record covers it. */
	dma_wmb();
	WRITE_ONCE(*record, cpu_to_be32(posted));
}

#endif
