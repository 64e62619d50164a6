/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Two contexts with a QP each. The second is on RDMA_PEER_DEV where there is one. */
#ifndef USER_LINK_H
#define USER_LINK_H

#include "harness.h"

#define PORT 1
#define GID_V2_IPV4 3
#define QKEY 0x1234abcd
#define BUFFER_BYTES (16 * PAGE)
#define ALL_ACCESS \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	/* Full of random bytes, and open to every access. */
	u8 *buffer;
	struct ibv_mr *mr;
	bool may_fall_silent;
};

struct link {
	struct end a, b;
};

/* Makes a new end try its registration again. */
extern bool umrs_are_flaky;

#define REPEAT_BYTES (1021 * PAGE)

void *pages_new(size_t length);
/* One small file, mapped again and again, makes a long list at no cost in memory. */
u8 *repeated_pages_new(size_t length);
struct ibv_context *context_new(bool on_peer);
/* Everything but the QP. */
struct end end_new(bool on_peer);
struct ibv_qp_init_attr_ex qp_wish(const struct end *end, enum ibv_qp_type type);
struct ibv_qp *qp_new(const struct end *end, struct ibv_qp_init_attr_ex wish);
struct ibv_srq *srq_new(const struct end *end);
struct ibv_xrcd *xrcd_new(const struct end *end);
struct ibv_srq *xrc_srq_new(const struct end *end, struct ibv_xrcd *xrcd);
struct ibv_ah_attr address_of(const struct end *end);
/* The steps lead to INIT, RTR and RTS. */
int mask_of_step(enum ibv_qp_type type, u32 step);
/* Serves every step. */
struct ibv_qp_attr attr_towards(const struct end *peer);
/* Takes a QP through RESET to RTS. */
void qp_connect(struct ibv_qp *qp, const struct end *peer);
void link_connect(struct link *link);
struct link link_new(enum ibv_qp_type type);
/* An RC link for a process that exits under traffic. `a` may go first, so `b` never times out. */
struct link doomed_link_new(void);

struct ibv_sge sge_of(const struct end *end, size_t offset, u32 length);
void post(struct ibv_qp *qp, struct ibv_send_wr wr);
void post_send(const struct end *end, struct ibv_sge sge);
void post_receive(const struct end *end, struct ibv_sge sge);
struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc await_status(struct ibv_cq *cq, enum ibv_wc_status status);
struct ibv_wc await(struct ibv_cq *cq);
void await_event(struct ibv_context *context, enum ibv_event_type type);
/* `b` reaches into `a`'s memory, from the start of its own buffer. Returns the status. */
enum ibv_wc_status reach(struct link *link, enum ibv_wr_opcode opcode, u32 rkey, u64 address,
			 u32 length);
/* Checks a WRITE and a READ of `bytes`, which `rkey` maps at `address`. */
void require_reachable(struct link *link, u32 rkey, u64 address, u8 *bytes, u32 length);
/* Connects the link again afterwards. */
void require_unreachable(struct link *link, enum ibv_wr_opcode opcode, u32 rkey, u64 address);
struct ibv_flow *catch_all(struct ibv_qp *raw);

#endif
