/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The life of a QP. */
#ifndef MLXR_QP_QP_H
#define MLXR_QP_QP_H

#include "datapath/queues.h"
#include "qp/plan.h"
#include "user/context.h"

/* A UD QP whose packets come from QP1. */
#define MLXR_QP_CREATE_AS_QP1 IB_QP_CREATE_RESERVED_START

struct mlxr_qp {
	/* Beyond `ibqp` and `object`, only a kernel QP uses these. */
	struct mlxr_queue_pair queues;
	struct mutex mutex; /* state, and the QP's context in the card */
	struct mlxr_qp_state state;
	/* An older core lists a QP until after its destroy, when its parts are gone. */
	bool is_leaving;
	/* The card takes a set as the QP leaves RESET, and in RTS. */
	struct {
		u8 desired, applied;
	} counter_set;
	struct ib_qp_cap granted;
	enum ib_sig_type signalling;
	u32 create_flags;
	struct mlxr_queue_memory memory;
	/* The receive queue comes first in that memory. */
	u32 receive_entries, send_blocks;
	u8 log_receive_stride;
	u32 pdn;
	u32 send_cqn;
	u32 receive_cqn;

	/* Of a kernel QP only. Where a consumer names only one, it stands for both. */
	struct mlxr_cq *send_cq;
	struct mlxr_cq *receive_cq;
	/* Of a process's QP only. */
	struct mlxr_uar *uar;
	/* A raw packet QP is no QP to the card, but these parts. */
	struct mlxr_raw_qp *raw;
};

/* The receive queue comes first in the buffer, and the send queue follows it. */
struct mlxr_qp_layout {
	struct mlxr_wq_size rq;
	struct mlxr_wq_size sq;
	u32 uar_page;
	u32 user_index;
	/* Whether short messages, and short responses, may arrive in the CQE. */
	bool scatters_receives;
	bool scatters_responses;
};

static inline struct mlxr_qp *to_mlxr_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mlxr_qp, queues.ibqp);
}

static inline bool mlxr_qp_is_kernel(const struct mlxr_qp *qp)
{
	return qp->send_cq;
}

int mlxr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int mlxr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int mlxr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);
int mlxr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int mlxr_attach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);
int mlxr_detach_mcast(struct ib_qp *ibqp, union ib_gid *group, u16 lid);
struct ib_flow *mlxr_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				 struct ib_udata *udata);
extern const struct uapi_definition mlxr_steering_ioctls[];
extern const struct ib_device_ops mlxr_qp_counter_operations;

/* On InfiniBand these stand before the usual operations, for the sake of QP0 and QP1. */
extern const struct ib_device_ops mlxr_management_operations;
/* Lets QP1 send under every key that the P_Key table holds now. */
void mlxr_qp1_follow_pkeys(struct mlxr_dev *dev);

/* Writes the fields that creation sets and that every transition repeats. */
void mlxr_qp_encode_identity(const struct mlxr_qp *qp, void *qpc);
/* Gives the card the desired counter set, if it can take one now. The caller holds the mutex. */
int mlxr_qp_apply_counter_set(struct mlxr_qp *qp);
/* Records that the card has stopped the QP by itself. The caller holds the mutex. */
void mlxr_qp_note_failure(struct mlxr_qp *qp, enum ib_qp_state state);
void mlxr_qp_report(struct ib_qp *ibqp, enum ib_event_type type);

/* Each sizes the queues and gives the QP its memory. */
int mlxr_kernel_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			   struct mlxr_qp_layout *layout, struct mlxr_refusal *why);
int mlxr_user_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata, struct mlxr_qp_layout *layout,
			 struct mlxr_refusal *why);
void mlxr_kernel_qp_die(struct mlxr_object *object);
void mlxr_kernel_qp_free(struct mlxr_qp *qp);
void mlxr_qp_purge_cqs(struct mlxr_qp *qp);
/* Reads and checks a process's request, and takes its UAR. @flags are those that it may hold. */
int mlxr_user_qp_read(struct mlxr_qp *qp, struct ib_udata *udata, u32 flags, u32 max_entries,
		      struct mlx5_ib_create_qp *request, struct mlxr_qp_layout *layout,
		      struct mlxr_refusal *why);

int mlxr_raw_qp_create(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		       struct ib_udata *udata, struct mlxr_refusal *why);
/* @rate_index is NULL unless the rate changes. */
int mlxr_raw_qp_move(struct mlxr_qp *qp, enum ib_qp_state to, const u16 *rate_index);
int mlxr_raw_qp_query(struct mlxr_qp *qp, struct ib_qp_attr *attr);
/* Finds where steering rules send the frames of any QP that a process can name. */
int mlxr_raw_qp_tir(struct ib_qp *ibqp, u32 *tir, struct mlxr_refusal *why);
int mlxr_raw_qp_destroy(struct mlxr_qp *qp, bool may_fail);

#endif
