/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The life of a QP. */
#ifndef MLXR_QP_QP_H
#define MLXR_QP_QP_H

#include "datapath/queues.h"
#include "qp/plan.h"
#include "user/ucontext.h"

enum mlxr_qp_kind {
	MLXR_QP_KERNEL,
	MLXR_QP_USER,
	/* It belongs to its XRC domain and not to a process, so it comes with no request. */
	MLXR_QP_XRC_TARGET,
	/* A raw packet QP is no QP to the card, but an SQ, an RQ, a TIS and a TIR. */
	MLXR_QP_RAW,
	/* A DC target has no queue, and exists in the card only from RTR on. */
	MLXR_QP_DCT,
};

/**
 * struct mlxr_qp - a queue pair of any kind
 * @queues: what posting and polling see. Beyond `ibqp` and `resource`, only a kernel QP uses it.
 * @kind: who posts on it
 * @mutex: @state, @is_leaving, @counter_set, and the QP context in the card
 * @state: what later transitions depend on
 * @is_leaving: an older core lists a QP until after its destroy, when its parts are gone
 * @counter_set: the card takes a set as the QP leaves RESET, and in RTS
 * @counter_set.desired: the set that the QP is bound to
 * @counter_set.applied: the set that the card has
 * @granted: the sizes that the consumer was given
 * @signalling: whether every request completes
 * @object: the QP in the card. A raw QP has none, but keeps here what its parts use.
 * @shape: what that was made from
 * @memory: its ring and its doorbell record
 * @send_cq: of a kernel QP
 * @receive_cq: likewise
 * @send_seat: its place in @send_cq
 * @receive_seat: and in @receive_cq
 * @uar: the doorbell page of a process's QP
 * @raw: the parts of a raw QP
 * @dct: what a DCT will be made from
 */
struct mlxr_qp {
	struct mlxr_queue_pair queues;
	enum mlxr_qp_kind kind;
	struct mutex mutex; /* see above */
	struct mlxr_qp_state state;
	bool is_leaving;
	struct {
		u8 desired, applied;
	} counter_set;
	struct ib_qp_cap granted;
	enum ib_sig_type signalling;
	struct mlxr_object object;
	struct mlxr_qp_shape shape;
	struct mlxr_memory memory;
	struct mlxr_cq *send_cq;
	struct mlxr_cq *receive_cq;
	u32 send_seat;
	u32 receive_seat;
	struct mlxr_uar *uar;
	struct mlxr_raw_qp *raw;
	struct mlxr_dct_shape *dct;
};

/* QP1 of an InfiniBand port or of a bond. */
struct mlxr_gsi {
	struct mutex mutex; /* the next three */
	/* QP1 while it is in RTS, its P_Key index, and its aliases by P_Key index or by port. */
	struct ib_qp *qp1;
	u16 qp1_index;
	struct xarray aliases;
	struct mlxr_dev *dev;
	/* Follows a change of the P_Key table, and then tells consumers of it. */
	struct work_struct pkey_work;
};

static inline struct mlxr_qp *to_mlxr_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mlxr_qp, queues.ibqp);
}

static inline struct mlxr_dev *mlxr_qp_device(const struct mlxr_qp *qp)
{
	return to_mlxr_dev(qp->queues.ibqp.device);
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
extern const struct ib_device_ops mlxr_qp_counter_operations;

/* On InfiniBand, and wherever QP1 has aliases, these stand before the usual operations. */
extern const struct ib_device_ops mlxr_gsi_operations;
void mlxr_gsi_init(struct mlxr_dev *dev);

/* Gives the card the desired counter set, if it can take one now. The caller holds the mutex. */
int mlxr_qp_apply_counter_set(struct mlxr_qp *qp);
/* Records that the card has stopped the QP by itself. The caller holds the mutex. */
void mlxr_qp_note_failure(struct mlxr_qp *qp, enum ib_qp_state state);
void mlxr_qp_report(struct ib_qp *ibqp, enum ib_event_type type);

/* Each completes the QP's shape, and gives it its memory. */
int mlxr_kernel_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			   struct mlxr_refusal *why);
int mlxr_user_qp_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata, struct mlxr_refusal *why);
void mlxr_kernel_qp_die(struct mlxr_resource *resource);
void mlxr_kernel_qp_free(struct mlxr_qp *qp);
void mlxr_qp_purge_cqs(struct mlxr_qp *qp);
/* Reads and checks a process's request, and takes its UAR. @flags are those that it may hold. */
int mlxr_user_qp_read(struct mlxr_qp *qp, struct ib_udata *udata, u32 flags, u32 max_entries,
		      struct mlx5_ib_create_qp *request, struct mlxr_refusal *why);

int mlxr_dct_prepare(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		     struct ib_udata *udata, struct mlxr_refusal *why);
/* The caller holds the mutex. */
int mlxr_dct_move(struct mlxr_qp *qp, const struct mlxr_modify *request, struct mlxr_refusal *why);
void mlxr_dct_query(const struct mlxr_qp *qp, struct ib_qp_attr *attr);

int mlxr_raw_qp_create(struct mlxr_qp *qp, const struct ib_qp_init_attr *init,
		       struct ib_udata *udata, struct mlxr_refusal *why);
/* @rate_index is NULL unless the rate changes. */
int mlxr_raw_qp_move(struct mlxr_qp *qp, enum ib_qp_state to, const u16 *rate_index);
int mlxr_raw_qp_query(struct mlxr_qp *qp, struct ib_qp_attr *attr);
/* Finds where steering rules send the frames of any QP that a process can name. */
int mlxr_raw_qp_tir(struct ib_qp *ibqp, u32 *tir, struct mlxr_refusal *why);
/* The SQ, RQ, TIS or TIR, which need not exist. */
const struct mlxr_object *mlxr_raw_qp_part(const struct mlxr_qp *qp, enum mlxr_kind kind);
int mlxr_raw_qp_destroy(struct mlxr_qp *qp, bool may_fail);

#endif
