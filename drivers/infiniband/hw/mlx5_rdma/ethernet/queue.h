/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's Ethernet send and receive queues, which only processes use. */
#ifndef MLXR_ETHERNET_QUEUE_H
#define MLXR_ETHERNET_QUEUE_H

#include "fw/kinds.h"
#include "fw/resource.h"
#include "user/ucontext.h"

struct mlxr_eth_queue {
	struct mlxr_object object;
	struct mlxr_memory memory;
	struct mlxr_resource resource;
	/* Where the process has put them. */
	u64 ring, record;
};

/* The caller has set those two, `object.uses` and `resource.report`, and destroys a failure. */
int mlxr_eth_queue_create(struct mlxr_ucontext *ucontext, struct mlxr_eth_queue *queue,
			  enum mlxr_kind kind, const struct mlxr_wq_shape *shape,
			  struct mlxr_refusal *why);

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
