/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's Ethernet send and receive queues, which only processes use. */
#ifndef MLXR_ETHERNET_QUEUE_H
#define MLXR_ETHERNET_QUEUE_H

#include "fw/object.h"
#include "user/context.h"

struct mlxr_eth_queue {
	struct mlxr_object object;
	struct mlxr_queue_memory memory;
	u32 number;
	bool sends;
	bool exists;
};

struct mlxr_eth_shape {
	struct mlxr_wq_size size;
	u64 ring;
	u64 record;
	u32 pdn;
	u32 cqn;
	u32 user_index;
	/* Of a send queue. */
	u32 uar_page;
	u32 tis;
	/* Of a receive queue. */
	bool strips_vlan;
};

/* The caller has set `sends` and `object.report`. */
int mlxr_eth_queue_create(struct mlxr_context *context, struct mlxr_eth_queue *queue,
			  const struct mlxr_eth_shape *shape, struct mlxr_refusal *why);

/* These take a queue that does not exist too. Its state is always RESET. */
int mlxr_eth_queue_state(struct mlxr_dev *dev, struct mlxr_eth_queue *queue,
			 enum ib_wq_state *state);
/*
 * A move to RDY can change one @setting, unless that is NULL: whether a receive queue strips VLAN
 * tags, or a send queue's index in the rate table.
 */
int mlxr_eth_queue_move(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, enum ib_wq_state to,
			const u16 *setting);
int mlxr_eth_queue_destroy(struct mlxr_dev *dev, struct mlxr_eth_queue *queue, bool may_fail);

#endif
