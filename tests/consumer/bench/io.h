/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One end of a consumer, with a crowd of connections. Its calls are metered, and its peers' are
 * not. Every request is checked to have done its work.
 */
#ifndef CONSUMER_BENCH_IO_H
#define CONSUMER_BENCH_IO_H

#include "meter.h"

#define CONNECTIONS 16
#define PAGES 256
#define MAX_REQUESTS 32
#define MAX_SGES 30
#define MAX_KEYS 9

/* Which queues complete on one CQ. */
enum sharing {
	/* All of all connections. */
	POOLED,
	POOLED_ON_SRQ,
	/* The sends of all connections, and on another CQ their receives. */
	BY_DIRECTION,
	BY_CONNECTION,
	BY_QUEUE,
	BY_UD_QUEUE,
	SHARINGS
};

/* What a consumer does when a CQ has completions. */
enum polling {
	/* The RDMA core's way: polls for 16, and arms. */
	BATCHED,
	/* The same, but the send CQ is never armed. */
	DIRECT_SENDS,
	/* Polls until the CQ is empty, arms, and polls again. */
	DRAINING,
	DRAINING_SINGLY,
};

struct io;

struct shape {
	const char *name;
	void (*run)(struct io *io);
	enum sharing sharing;
	enum polling polling;
};

union request {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
	struct ib_ud_wr ud;
};

struct pool_key {
	struct ib_mr *mr;
	/* What it was last mapped over, and whether that is registered. */
	u32 first_page, pages;
	bool is_live;
};

struct connection {
	struct end own, *peer;
	struct ib_cq *receive_cq;
};

enum { DOORBELLS, WQE_BYTES, DMA_READS, COUNTERS };

struct io {
	struct test *t;
	struct meter meter;
	const struct shape *shape;
	struct connection crowds[SHARINGS][CONNECTIONS], *connection;
	/* It checks the keys, and registers what a peer would. */
	struct link helper;
	struct buffer *source, *target, *inbox, *answers;
	u32 target_key;
	struct ib_ah *ah;
	struct pool_key keys[2][MAX_KEYS];
	struct ib_mr *protected, *peers_key;
	u32 wait_us;
	bool is_good;
	u32 counted[COUNTERS];

	/* The requests since the last settling, and the first that is not posted yet. */
	union request requests[MAX_REQUESTS];
	struct ib_sge sges[MAX_REQUESTS][MAX_SGES];
	struct scatterlist sgl[PAGES];
	int count, posted;
	u32 next_page;
};

/* No two pages in a row are neighbours. */
static inline u32 scattered(u32 page)
{
	return page * 37 % PAGES * SZ_4K;
}

struct io *io_new(struct test *t);
/* Reports the shape's ticks as a @measure, and what the card has counted. */
void io_measure(struct io *io, const struct shape *shape, const char *measure);

/* Adds a request to the chain. */
union request *io_add(struct io *io, enum ib_wr_opcode opcode, int flags);
void io_post(struct io *io);
/* Posts the chain, and takes its completions. */
void io_settle(struct io *io);
/* The same, and the peer answers with a message, which may invalidate a @key. */
void io_exchange(struct io *io, struct pool_key *key);
/* Takes a message that the peer has sent by itself. */
void io_receive(struct io *io);

void io_check_key(struct io *io, const struct pool_key *key);
void io_require_key_shows(struct io *io, const struct pool_key *key, const u8 *bytes);

#endif
