/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Entry points for PDs, XRC domains, address handles, CQs and SRQs. */
#ifndef MLXR_VERBS_VERBS_H
#define MLXR_VERBS_VERBS_H

#include "compat/rdma.h"
#include "fw/object.h"

/* The widths of the CQ context's moderation fields. */
#define MLXR_MAX_CQ_PERIOD	0xfff
#define MLXR_MAX_CQ_COUNT	0xffff

struct mlxr_xrcd {
	struct ib_xrcd ibxrcd;
	struct mlxr_object object;
};

static inline struct mlxr_xrcd *to_mlxr_xrcd(struct ib_xrcd *ibxrcd)
{
	return container_of(ibxrcd, struct mlxr_xrcd, ibxrcd);
}

int mlxr_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int mlxr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata);
int mlxr_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int mlxr_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

int mlxr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *attr, struct ib_udata *udata);
int mlxr_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *address);
int mlxr_destroy_ah(struct ib_ah *ibah, u32 flags);

int mlxr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct mlxr_cq_user_data *user);
int mlxr_modify_cq(struct ib_cq *ibcq, u16 count, u16 period);
int mlxr_resize_cq(struct ib_cq *ibcq, MLXR_CQ_SIZE cqe, struct ib_udata *udata);
int mlxr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

int mlxr_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int mlxr_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata);
int mlxr_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int mlxr_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

#endif
