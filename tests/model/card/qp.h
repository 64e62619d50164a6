/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Queue pairs and shared receive queues. An Ethernet SQ or RQ is a QP with only that queue, and a
 * DCT one with none.
 */
#ifndef MODEL_CARD_QP_H
#define MODEL_CARD_QP_H

#include "card/cq.h"

#define BLOCK_BYTES 64
#define SEGMENT_BYTES 16
#define WQE_MAX_BYTES 1024
#define MAX_MTU 4096
#define RECEIVE_MAX_SEGMENTS 32

/* As bits, so that a table can name several. */
enum service {
	SERVICE_RC = 1 << 0,
	SERVICE_UC = 1 << 1,
	SERVICE_UD = 1 << 2,
	SERVICE_GSI = 1 << 3,
	SERVICE_UMR = 1 << 4,
	SERVICE_ETHERNET = 1 << 5,
	SERVICE_XRC = 1 << 6,
	SERVICE_SMI = 1 << 7,
	/* A UD QP with no queues, whose number and keys Ethernet queues use for IPoIB. */
	SERVICE_UNDERLAY = 1 << 8,
	SERVICE_DCI = 1 << 9,
	SERVICE_DCT = 1 << 10,
	SERVICE_RELIABLE = SERVICE_RC | SERVICE_XRC,
	SERVICE_CONNECTED = SERVICE_RELIABLE | SERVICE_UC,
	/* Those whose requests are answered. */
	SERVICE_ACKNOWLEDGED = SERVICE_RELIABLE | SERVICE_DCI,
	SERVICE_MANAGEMENT = SERVICE_SMI | SERVICE_GSI,
	SERVICE_DATAGRAM = SERVICE_UD | SERVICE_MANAGEMENT,
	SERVICE_ANY = 0x7ff,
};

struct wqe;

struct send_queue {
	/* Where the queue starts in the ring, and its size in blocks. */
	u32 offset;
	u32 blocks;
	/* Counters of blocks: fetched, and handed back by a completion. */
	u16 fetched;
	u16 reported;
	/* The WQEs between the two, and the first that has yet to start, and to retire. */
	TAILQ_HEAD(, wqe) wqes;
	struct wqe *to_start;
	struct wqe *to_retire;
	/* The first eight bytes of each WQE that no doorbell has passed. */
	TAILQ_HEAD(, header) unrung;
	unsigned int reads_in_flight;
	bool needs_small_fence;
	/* No WQE starts before this time, while the queue waits to retry or is paced. */
	u64 paused_until;
	u64 last_slow_umr;
	unsigned int timeouts;
	unsigned int not_ready_naks;
};

struct header {
	u8 bytes[8];

	TAILQ_ENTRY(header) link;
};

/* A receive WQE that the card has taken. */
struct receive {
	bool taken;
	u16 counter;
	unsigned int segment_count;
	struct mlx5_wqe_data_seg segments[RECEIVE_MAX_SEGMENTS];
};

struct receive_queue {
	u32 entries;
	u32 stride;
	u16 taken;
	u16 posted;
};

struct srq {
	struct object object;
	struct ring ring;
	struct receive_queue queue;
	u64 record;
	u32 pd;
	u32 next;
	u16 limit;
	/* It takes its entries in their order, whatever their links say. */
	bool is_cyclic;
	/* For each entry, whether a QP is still receiving into it. */
	bool *busy;
	/* Of an XRC queue only. */
	struct cq *cq;
	u32 xrcd;
	u32 user_index;
};

/* The message that the responder is in the middle of. */
struct inbound {
	bool open;
	u64 received;
	/* Of a DCT: the DCI that sends it. */
	const struct qp *sender;
	struct receive receive;
};

/* One side of a QP, while it has a page fault. */
struct stall {
	struct fault *fault;
	/* The answer was an error, so the next access runs into the absent page. */
	bool failed;
};

struct qp {
	struct object object;
	u8 context[BYTES(qpc)];
	enum service service;
	/* One of MLX5_QPC_STATE_*. */
	unsigned int state;
	bool failed_by_itself;
	bool established;
	/* A connected RoCE QP keeps its address when the GID entry is cleared. */
	struct gid_entry source;
	bool owes_last_wqe_event;
	struct ring ring;
	u64 record;
	struct cq *send_cq;
	struct cq *receive_cq;
	/* An XRC target has the one that a message names, for as long as that lasts. */
	struct srq *srq;
	/* Of an Ethernet queue only. */
	const struct tis *tis;
	u32 transport_domain;
	bool strips_vlan;
	struct qp *underlay;
	/* Of an underlay only. */
	u32 root_table;
	struct send_queue sq;
	struct receive_queue rq;
	struct inbound inbound;
	struct stall requester, responder;
	struct timer work;
};

struct dct {
	struct qp qp;
	u8 context[BYTES(dctc)];
	struct timer drain;
};

#define QPC(qp, name) GET(qpc, (qp)->context, name)
#define QP_PATH(qp, name) GET(qpc, (qp)->context, primary_address_path.name)

static inline u32 qp_mtu(const struct qp *qp)
{
	return 128 << QPC(qp, mtu);
}

static inline u32 qp_pd(const struct qp *qp)
{
	return QPC(qp, pd);
}

static inline u32 qp_receive_pd(const struct qp *qp)
{
	return qp->srq ? qp->srq->pd : qp_pd(qp);
}

static inline struct cq *qp_receive_cq(const struct qp *qp)
{
	return qp->srq && qp->srq->cq ? qp->srq->cq : qp->receive_cq;
}

#endif
