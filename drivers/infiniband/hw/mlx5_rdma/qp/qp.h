/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The life of a QP. */
#ifndef MLXR_QP_QP_H
#define MLXR_QP_QP_H

#include "datapath/queues.h"
#include "qp/plan.h"

struct mlxr_qp {
	struct mlxr_queue_pair queues;
	struct mutex mutex; /* state, and the QP's context in the card */
	struct mlxr_qp_state state;
	u32 create_flags;
	struct mlxr_queue_memory memory;
	/* Where a consumer names only one, the card is given it for both. */
	struct mlxr_cq *send_cq;
	struct mlxr_cq *receive_cq;
};

static inline struct mlxr_qp *to_mlxr_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mlxr_qp, queues.ibqp);
}

int mlxr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int mlxr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int mlxr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);
int mlxr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int mlxr_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);
int mlxr_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);

/* Writes the fields that creation sets and that every transition repeats. */
void mlxr_qp_encode_identity(const struct mlxr_qp *qp, void *qpc);
void mlxr_qp_purge_cqs(struct mlxr_qp *qp);
struct ib_qp_cap mlxr_qp_granted(const struct mlxr_qp *qp);

#endif
