/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A minimal driver, which calls the model directly. A case bends one of its steps. */
#ifndef MODEL_SELFTEST_CLIENT_H
#define MODEL_SELFTEST_CLIENT_H

#include "card/mkey.h"
#include "card/qp.h"
#include "firmware/command.h"

#define SQ_BLOCKS 16
#define RQ_ENTRIES 4
#define CQ_ENTRIES 8
#define SMALL_FENCE 0x20
#define READ_FENCE 0x40
#define SIGNALLED 0x08

struct client {
	struct card card;
	struct counters counters;
	u8 in[2 * PAGE_BYTES];
	u8 out[2 * PAGE_BYTES];
	u32 uar, pd, xrcd, eq, cq, rmp, qp, dma_key, free_key;
	/* Guest addresses. */
	u64 eq_ring, cq_ring, cq_record, rmp_ring, rmp_record, qp_ring, qp_record, data;
	u16 head;
};

extern struct client client;

#define check(condition) check_that(condition, #condition, __LINE__)
void check_that(bool holds, const char *text, int line);

u64 new_page(void);
u8 *at(u64 address);

/* Clears the input, and returns it. */
u8 *command(u16 opcode);
enum status execute(void);
enum status execute_on(u16 opcode, u32 number);
u32 create(void);
/* One with a list is free. */
u32 create_key(unsigned int mode);
u8 *cq_command(u64 ring, u64 record);
u8 *transition_command(u16 opcode);

/* Starts a card, with one RC QP that is connected to itself. */
void client_start(const char *profile, bool eager);
void qp_connect(void);
/* Destroys everything but the PD. */
void client_stop(void);

/* Each returns the WQE in the ring. */
u8 *wqe_begin(u8 opcode, u8 segments, u8 flags);
u8 *wqe_rdma(u8 opcode, u8 flags, u64 local, u32 lkey, u64 remote);
u8 *wqe_write(void);
/* Maps `page` at address 0 of the free key. */
u8 *wqe_register(u8 flags, u64 page);
void put_data(u8 *segment, u32 length, u32 key, u64 address);
void write_record(void);
void write_doorbell(u32 uar, const u8 *bytes);
void ring(const u8 *wqe);
void settle(void);
struct mlx5_err_cqe *cqe_at(u32 index);

#endif
