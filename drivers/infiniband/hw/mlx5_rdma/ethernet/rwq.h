/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive work queues (RWQs), and the tables through which RSS chooses among them. */
#ifndef MLXR_ETHERNET_RWQ_H
#define MLXR_ETHERNET_RWQ_H

#include "ethernet/queue.h"

struct mlxr_rwq {
	struct ib_wq ibwq;
	struct mlxr_eth_queue queue;
};

static inline struct mlxr_rwq *to_mlxr_rwq(struct ib_wq *ibwq)
{
	return container_of(ibwq, struct mlxr_rwq, ibwq);
}

struct mlxr_rwq_table {
	struct ib_rwq_ind_table ibtable;
	struct mlxr_object object;
};

struct ib_wq *mlxr_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init,
			     struct ib_udata *udata);
int mlxr_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask, struct ib_udata *udata);
int mlxr_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata);
int mlxr_create_rwq_table(struct ib_rwq_ind_table *table, struct ib_rwq_ind_table_init_attr *init,
			  struct ib_udata *udata);
int mlxr_destroy_rwq_table(struct ib_rwq_ind_table *table);

#endif
