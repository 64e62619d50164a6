/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * QPs, SRQs and CQs, as posting and polling see them.
 *
 * A CQ's lock may be held while a queue's is taken. No other two of these spinlocks nest.
 */
#ifndef MLXR_DATAPATH_QUEUES_H
#define MLXR_DATAPATH_QUEUES_H

#include "fw/cq.h"
#include "fw/resource.h"
#include "wq/cqe.h"
#include "wq/receive.h"
#include "wq/send.h"

struct mlxr_datapath {
	/* struct mlxr_protection, by its mkey's index. The lock also covers their errors. */
	struct xarray signatures;
	/* After the card's death: the queues whose flushed work still waits for a poll. */
	atomic_t unpolled;
};

struct mlxr_srq {
	struct ib_srq ibsrq;
	/* Its lock also covers the record. */
	struct mlxr_rq rq;
	struct mlxr_memory memory;
	struct mlxr_resource resource;
	struct mlxr_object object;
};

/* The other end of a connected QP, for the log. */
struct mlxr_peer {
	/* All zeros on a path without a GRH. */
	union ib_gid gid;
	u32 qpn;
	u16 lid;
	/* The netdev of our own GID, as it was called then. It is empty on InfiniBand. */
	char netdev[IFNAMSIZ];
	/* Whether the consumer has stopped the QP, and how many requests it had posted by then. */
	bool is_given_up;
	u32 posted;
};

struct mlxr_queue_pair {
	struct ib_qp ibqp;
	struct mlxr_resource resource;
	/* NULL when the QP has its own receive queue. */
	struct mlxr_srq *srq;
	bool is_datagram;

	/* Each queue's lock also covers its record, and the order of its doorbells. */
	struct {
		__be32 *record;
		struct mlxr_rq rq;
		struct list_head in_dead_cq;
	} receive ____cacheline_aligned_in_smp;

	struct {
		__be32 *record;
		void __iomem *doorbell;
		struct list_head in_dead_cq;
		struct mlxr_sq sq;
	} send;

	struct mlxr_peer peer;
};

/**
 * struct mlxr_cq - a completion queue. A process's uses only @fw, @resize_mutex and the next two.
 * @ibcq: what the RDMA core sees
 * @lock: the consumer index, @span, @seats, the dead queues, and retiring requests
 * @owner: the owner bit that the entries of @span have once they are ours
 * @is_dead: the card has died, and a QP of this CQ has been flushed
 * @is_armed: the consumer waits for an event
 * @span: the contiguous entries from the consumer index on
 * @stride: the size of an entry
 * @ring: the entries
 * @fw: the CQ in the card
 * @uar: the page on which it is armed
 * @next_ring: the ring that follows the current one's resize entry
 * @resize_mutex: keeps a purge away while entries lie in two rings
 * @user_uar: a process's doorbell page, or NULL in the kernel
 * @padded: the card writes all of a wide entry
 * @dead_sends: after the card's death, the send queues that have work to flush
 * @dead_receives: the same for receive queues
 * @wake_work: stands in for a dead card's interrupt
 * @queue_pairs: counts the kernel QPs that complete here
 * @has_missed_event: an event came while there was none
 * @taken_seats: gives each of those QPs a number. QPs beyond the last seat share the seats.
 * @seats: the QP that an entry with this seat was last found to belong to
 * @seats.qpns: its number, as an entry has it
 * @seats.qps: the QP itself
 */
struct mlxr_cq {
	struct ib_cq ibcq;
	spinlock_t lock; /* see above */
	u8 owner;
	bool is_dead;
	bool is_armed;
	struct mlxr_span span;
	u32 stride;
	struct mlxr_ring ring;
	struct mlxr_fw_cq fw;
	void __iomem *uar;
	struct mlxr_ring next_ring;
	struct mutex resize_mutex; /* see above */
	struct mlxr_uar *user_uar;
	bool padded;
	struct list_head dead_sends, dead_receives;
	struct work_struct wake_work;
	atomic_t queue_pairs;
	bool has_missed_event;
	struct ida taken_seats;
	struct {
		__be32 qpns[MLXR_CQ_SEATS];
		struct mlxr_queue_pair *qps[MLXR_CQ_SEATS];
	} seats;
};

static inline struct mlxr_queue_pair *to_mlxr_queue_pair(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mlxr_queue_pair, ibqp);
}

static inline struct mlxr_srq *to_mlxr_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct mlxr_srq, ibsrq);
}

static inline struct mlxr_cq *to_mlxr_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mlxr_cq, ibcq);
}

int mlxr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
int mlxr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);
int mlxr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);
/* Follows the card into a state. For RESET, the QP's completions must be purged first. */
void mlxr_queues_set_state(struct mlxr_queue_pair *qp, enum ib_qp_state state);

void mlxr_cq_start(struct mlxr_cq *cq);
int mlxr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int mlxr_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
/* Removes every trace of a QP, which the card has stopped, from a CQ. */
void mlxr_cq_purge(struct mlxr_cq *cq, struct mlxr_queue_pair *qp);
/* Leaves the old ring, once the card has. It may be freed when this returns. */
void mlxr_cq_finish_resize(struct mlxr_cq *cq);

/* A kernel CQ calls its handler only while a QP is attached. Returns the QP's seat, or an error. */
int mlxr_cq_attach(struct mlxr_cq *cq);
/* The QP has been purged. */
void mlxr_cq_detach(struct mlxr_cq *cq, u32 seat);
void mlxr_cq_notify(struct mlxr_cq *cq);

/* These come before a modify that stops a running QP, and after any that has succeeded. */
void mlxr_peer_give_up(struct mlxr_queue_pair *qp);
void mlxr_peer_note(struct mlxr_queue_pair *qp, const struct ib_qp_attr *attr, int mask);
/* Logs an error completion, unless it is a plain flush, before its WQE is retired. */
void mlxr_log_failure(struct mlxr_queue_pair *qp, const struct mlx5_err_cqe *cqe, bool is_send);

/* After the card's death: refuses new work, and has the CQs complete the old. */
void mlxr_queues_flush(struct mlxr_queue_pair *qp, struct mlxr_cq *send_cq,
		       struct mlxr_cq *receive_cq);
void mlxr_srq_die(struct mlxr_resource *resource);
/* The caller holds the lock, and has taken the card's own completions. */
int mlxr_cq_flush(struct mlxr_cq *cq, int budget, struct ib_wc *wc);
/* The caller holds the lock. @queue is a queue's `in_dead_cq`, listed or not. */
void mlxr_cq_delist(struct mlxr_cq *cq, struct list_head *queue);
void mlxr_cq_wake(struct work_struct *work);
/* Gives consumers a second to poll the work that has been flushed, if there is any. */
void mlxr_flush_await(struct mlxr_dev *dev);

#endif
