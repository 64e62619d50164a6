/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers, keys and pairs of connected QPs. Everything made here ends with the case. */
#ifndef CONSUMER_LINK_H
#define CONSUMER_LINK_H

#include "harness.h"

#define PORT 1
#define QKEY 0x1234abcd
#define GRH_BYTES sizeof(struct ib_grh)
#define WAIT (20 * HZ)
#define ALL_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

/* The port's GID table, once it has an IPv4 address. */
enum { GID_ROCE_V1, GID_V2_IPV6, GID_V1_IPV4, GID_V2_IPV4 };

struct buffer {
	struct device *device;
	u8 *bytes;
	dma_addr_t dma;
	size_t size;
};

struct end {
	struct ib_qp *qp;
	struct ib_cq *cq;
	struct ib_qp_cap granted;
	/* enum ib_event_type, as bits. */
	unsigned long events;
	atomic_t notifications;
};

/* `a` sends from `source`, and `b` has `target`, which has `rkey` on an RC link. */
struct link {
	struct end *a, *b;
	struct buffer *source, *target;
	u32 rkey;
};

/* Full of random bytes. */
struct buffer *buffer_new(struct test *t, size_t size);
void buffer_scramble(struct test *t, struct buffer *buffer);
struct ib_sge sge_of(struct test *t, const struct buffer *buffer, u32 offset, u32 length);
struct ib_sge inline_sge_of(const struct buffer *buffer, u32 offset, u32 length);
void free_mr(void *mr);
struct ib_mr *mr_new(struct test *t, enum ib_mr_type type, u32 entries);
void mr_map(struct test *t, struct ib_mr *mr, const struct buffer *buffer, u32 offset, u32 length);
struct ib_reg_wr registration(struct ib_mr *mr, int access);
/* Registers a whole buffer through a QP. Its remote address is its DMA address. */
struct ib_mr *expose(struct test *t, struct end *end, const struct buffer *buffer, int access);

struct ib_qp_init_attr qp_wish(enum ib_qp_type type);
void need_roce(struct test *t);
void note_event(struct ib_event *event, void *end);
void free_cq(void *cq);
void free_srq(void *srq);
struct ib_cq *cq_new(struct test *t, struct end *end, u32 entries);
/* Makes a CQ unless the wish names one. */
struct end *end_new(struct test *t, struct ib_qp_init_attr wish);
/* InfiniBand has only one GID, which stands for every @index. */
struct rdma_ah_attr own_address(struct test *t, int index);
struct ib_ah *ah_new(struct test *t, struct rdma_ah_attr address);
/* Takes a QP through a run of the states INIT, RTR and RTS. */
void end_step(struct test *t, struct end *end, const struct end *peer, enum ib_qp_state first,
	      enum ib_qp_state last);
/* Takes a QP from RESET up to a state. */
void end_raise(struct test *t, struct end *end, const struct end *peer, enum ib_qp_state state);
void end_move(struct test *t, struct end *end, enum ib_qp_state state);
struct link link_of(struct test *t, struct end *a, struct end *b, size_t buffer_size);
struct link link_new(struct test *t, enum ib_qp_type type, size_t buffer_size);

/* A signalled request, aimed at the start of the link's target. */
struct ib_rdma_wr request(const struct link *link, enum ib_wr_opcode opcode, struct ib_sge *sges,
			  int count);
struct ib_ud_wr datagram(const struct link *link, struct ib_ah *ah, struct ib_sge *sge);
/*
 * Writes the headers of an IPoIB frame, with zero checksums, and returns their length. The bytes
 * after them serve as TCP options and payload.
 */
u32 write_tcp_headers(void *at, u32 option_bytes, u32 payload);
struct ib_send_wr invalidation(u32 key);
void post_receive(struct test *t, struct end *end, struct ib_sge sge, u64 wr_id);
struct ib_wc await_status(struct test *t, struct end *end, enum ib_wc_status status);
struct ib_wc await(struct test *t, struct end *end, enum ib_wc_opcode opcode);
void await_event(struct test *t, struct end *end, enum ib_event_type event);
void require_notifications(struct test *t, struct end *end, int count);
void require_idle(struct test *t, struct end *end);
/* The link's rkey lets no WRITE in, which ends the link. */
void require_write_refused(struct test *t, const struct link *link);
void require_arrived(struct test *t, const struct link *link, u32 offset, u32 length);

#endif
