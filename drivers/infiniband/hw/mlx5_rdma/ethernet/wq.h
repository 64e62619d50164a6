/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive work queues, and the tables through which RSS chooses among them. */
#ifndef MLXR_ETHERNET_WQ_H
#define MLXR_ETHERNET_WQ_H

#include <rdma/ib_verbs.h>

struct mlxr_wq_table {
	struct ib_rwq_ind_table ibtable;
};

struct ib_wq *mlxr_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init,
			     struct ib_udata *udata);
int mlxr_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask, struct ib_udata *udata);
int mlxr_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata);
int mlxr_create_wq_table(struct ib_rwq_ind_table *table, struct ib_rwq_ind_table_init_attr *init,
			 struct ib_udata *udata);
int mlxr_destroy_wq_table(struct ib_rwq_ind_table *table);

#endif
