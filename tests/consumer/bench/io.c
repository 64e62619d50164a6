// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>

#include "io.h"

#define ROUNDS 32
#define SLOT_BYTES SZ_8K
#define ANSWER_BYTES 64

static const char *const counters[COUNTERS] = { "doorbells", "wqe_bytes", "dma_reads" };

union request *io_add(struct io *io, enum ib_wr_opcode opcode, int flags)
{
	union request *request = &io->requests[io->count];

	memset(request, 0, sizeof(*request));
	request->wr.sg_list = io->sges[io->count];
	request->wr.opcode = opcode;
	request->wr.send_flags = flags;
	if (io->count++ > io->posted)
		request[-1].wr.next = &request->wr;
	return request;
}

static void tally(struct io *io, int sign)
{
	int i;

	for (i = 0; i < COUNTERS && has_model(); i++)
		io->counted[i] += sign * order(io->t, "count %s", counters[i]);
}

static bool is_message(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_INV;
}

static u32 header_bytes(const struct io *io)
{
	return io->shape->sharing == BY_UD_QUEUE ? GRH_BYTES : 0;
}

void io_post(struct io *io)
{
	int i;

	if (!io->posted)
		tally(io, -1);
	for (i = io->posted; i < io->count; i++)
		if (is_message(&io->requests[i].wr))
			post_receive(io->t, io->connection->peer,
				     sge_of(io->t, io->inbox, i * SLOT_BYTES, SLOT_BYTES), 0);
	meter_post_send(&io->meter, io->connection->own.qp, &io->requests[io->posted].wr);
	io->posted = io->count;
}

static void require_same(struct io *io, const u8 *bytes, const struct ib_send_wr *wr)
{
	const struct buffer *source = io->source;
	const struct ib_sge *sge;

	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; bytes += sge++->length)
		must(io->t, memcmp(bytes, wr->send_flags & IB_SEND_INLINE ?
				   (u8 *)(uintptr_t)sge->addr :
				   source->bytes + (sge->addr - source->dma), sge->length));
}

void io_require_key_shows(struct io *io, const struct pool_key *key, const u8 *bytes)
{
	u32 i;

	for (i = 0; i < key->pages; i++)
		must(io->t, memcmp(bytes + i * SZ_4K,
				   io->source->bytes + scattered(key->first_page + i), SZ_4K));
}

static void run_helper(struct io *io, const struct ib_send_wr *wr)
{
	must(io->t, ib_post_send(io->helper.a->qp, wr, NULL));
	await_status(io->t, io->helper.a, IB_WC_SUCCESS);
}

void io_check_key(struct io *io, const struct pool_key *key)
{
	struct ib_sge sge = sge_of(io->t, io->helper.source, 0, key->pages * SZ_4K);
	struct ib_rdma_wr read = request(&io->helper, IB_WR_RDMA_READ, &sge, 1);

	read.remote_addr = key->mr->iova;
	read.rkey = key->mr->rkey;
	run_helper(io, &read.wr);
	io_require_key_shows(io, key, io->helper.source->bytes);
}

static void check_work(struct io *io)
{
	const struct buffer *target = io->target;
	const struct pool_key *key;
	int i;

	for (i = 0; i < io->count; i++) {
		const union request *request = &io->requests[i];

		if (is_message(&request->wr))
			require_same(io, io->inbox->bytes + i * SLOT_BYTES + header_bytes(io),
				     &request->wr);
		else if (request->wr.opcode == IB_WR_RDMA_WRITE &&
			 request->wr.sg_list->lkey != io->keys[0][0].mr->lkey)
			require_same(io, target->bytes + (request->rdma.remote_addr - target->dma),
				     &request->wr);
	}
	for (i = 0; i < 2 * MAX_KEYS; i++) {
		key = &io->keys[i / MAX_KEYS][i % MAX_KEYS];
		if (key->is_live)
			io_check_key(io, key);
	}
}

/* A consumer's answer to one interrupt. The completions have had their time. */
static void handle_cq(struct io *io, struct ib_cq *cq, int count)
{
	enum polling polling = io->shape->polling;
	int budget = polling == DRAINING_SINGLY ? 1 : BATCH;
	bool drains = polling >= DRAINING;
	u32 no_wait = 0;

	if (!count)
		return;
	if (!meter_collect(&io->meter, cq, count, budget, &no_wait)) {
		io->is_good = false;
		io->wait_us += io->wait_us / 2;
	}
	if (drains)
		require_eq(io->t, meter_poll(&io->meter, cq, budget), 0);
	if (polling != DIRECT_SENDS || cq != io->connection->own.cq)
		meter_arm(&io->meter, cq);
	if (drains)
		require_eq(io->t, meter_poll(&io->meter, cq, budget), 0);
}

/* Lets the chain run, and returns how many completions it owes. */
static int deliver(struct io *io)
{
	int signalled = 0, i;

	io_post(io);
	for (i = 0; i < io->count; i++) {
		signalled += !!(io->requests[i].wr.send_flags & IB_SEND_SIGNALED);
		if (is_message(&io->requests[i].wr))
			await(io->t, io->connection->peer, IB_WC_RECV);
	}
	fsleep(io->wait_us);
	return signalled;
}

static void finish_chain(struct io *io)
{
	tally(io, 1);
	check_work(io);
	io->count = 0;
	io->posted = 0;
}

void io_settle(struct io *io)
{
	handle_cq(io, io->connection->own.cq, deliver(io));
	finish_chain(io);
}

/* A consumer posts a receive after each message. Doing so before it costs the same. */
static void let_peer_send(struct io *io, struct pool_key *key)
{
	struct ib_sge to = sge_of(io->t, io->answers, 0, GRH_BYTES + ANSWER_BYTES);
	struct ib_sge from = sge_of(io->t, io->source, 0, ANSWER_BYTES);
	struct ib_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	struct connection *connection = io->connection;
	struct ib_ud_wr send = {
		.wr = { .opcode = key ? IB_WR_SEND_WITH_INV : IB_WR_SEND, .sg_list = &from,
			.num_sge = 1, .send_flags = IB_SEND_SIGNALED },
		.ah = io->ah,
		.remote_qpn = connection->own.qp->qp_num,
		.remote_qkey = QKEY,
	};

	if (key) {
		send.wr.ex.invalidate_rkey = key->mr->rkey;
		key->is_live = false;
	}
	meter_post_recv(&io->meter, connection->own.qp, &receive);
	must(io->t, ib_post_send(connection->peer->qp, &send.wr, NULL));
	await(io->t, connection->peer, IB_WC_SEND);
	if (header_bytes(io))
		fsleep(io->wait_us);
}

static void take_message(struct io *io, int others)
{
	handle_cq(io, io->connection->receive_cq, others + 1);
	must(io->t, memcmp(io->answers->bytes + header_bytes(io), io->source->bytes, ANSWER_BYTES));
}

void io_receive(struct io *io)
{
	let_peer_send(io, NULL);
	take_message(io, 0);
}

void io_exchange(struct io *io, struct pool_key *key)
{
	int signalled;

	if (io->connection->own.cq != io->connection->receive_cq) {
		io_settle(io);
		signalled = 0;
	} else {
		signalled = deliver(io);
		finish_chain(io);
	}
	let_peer_send(io, key);
	take_message(io, signalled);
}

static struct ib_cq *crowds_cq(struct io *io, struct connection *connection)
{
	return cq_new(io->t, &connection->own, 1024);
}

static void free_qp(void *qp)
{
	ib_destroy_qp(qp);
}

static void make_crowd(struct io *io, enum sharing sharing)
{
	struct ib_srq_init_attr shared = { .attr = { .max_wr = 4095, .max_sge = 1 } };
	enum ib_qp_type type = sharing == BY_UD_QUEUE ? IB_QPT_UD : IB_QPT_RC;
	struct ib_qp_init_attr wish = qp_wish(type), peers = wish, granted;
	struct connection *first = io->crowds[sharing], *next;
	struct test *t = io->t;

	wish.cap = (struct ib_qp_cap){ 385, 129, type == IB_QPT_RC ? MAX_SGES : 1, 1, 48 };
	if (io->protected && type == IB_QPT_RC)
		wish.create_flags = IB_QP_CREATE_INTEGRITY_EN;
	if (sharing == POOLED_ON_SRQ) {
		wish.srq = must_get(t, ib_create_srq(t->pd, &shared));
		defer(t, free_srq, wish.srq);
	}
	for (next = first; next < first + CONNECTIONS; next++) {
		if (next == first || sharing >= BY_CONNECTION) {
			wish.send_cq = crowds_cq(io, next);
			wish.recv_cq = wish.send_cq;
			if (sharing == BY_DIRECTION || sharing >= BY_QUEUE)
				wish.recv_cq = crowds_cq(io, next);
		}
		next->own.cq = wish.send_cq;
		next->receive_cq = wish.recv_cq;
		/* The driver answers with what it has granted. */
		granted = wish;
		next->own.qp = must_get(t, ib_create_qp(t->pd, &granted));
		defer(t, free_qp, next->own.qp);
		next->peer = end_new(t, peers);
		peers.send_cq = next->peer->cq;
		end_raise(t, &next->own, next->peer, IB_QPS_RTS);
		end_raise(t, next->peer, &next->own, IB_QPS_RTS);
	}
}

/* A connection's first completions are not like the millions that follow. */
static void warm_crowd(struct io *io, struct connection *crowd)
{
	for (io->connection = crowd; io->connection < crowd + CONNECTIONS; io->connection++) {
		union request *send = io_add(io, IB_WR_SEND, IB_SEND_SIGNALED);

		send->ud.ah = io->ah;
		send->ud.remote_qpn = io->connection->peer->qp->qp_num;
		send->ud.remote_qkey = QKEY;
		io_exchange(io, NULL);
	}
	io->connection = crowd;
	meter_take(&io->meter);
}

/* Does what a peer would between two I/Os, changes the data, and turns to another connection. */
static void prepare_round(struct io *io)
{
	struct ib_reg_wr reg = registration(io->peers_key, ALL_ACCESS);
	struct connection *crowd = io->crowds[io->shape->sharing];
	u32 step = 1 + random_below(io->t, CONNECTIONS - 1);
	struct ib_send_wr invalidate;
	int i;

	for (i = 0; i < 2 * MAX_KEYS; i++) {
		struct pool_key *key = &io->keys[i / MAX_KEYS][i % MAX_KEYS];

		invalidate = invalidation(key->mr->rkey);
		if (key->is_live)
			run_helper(io, &invalidate);
		key->is_live = false;
	}
	invalidate = invalidation(reg.key);
	run_helper(io, &invalidate);
	run_helper(io, &reg.wr);
	for (i = 0; i < PAGES; i++)
		prandom_bytes_state(&io->t->random, io->source->bytes + i * SZ_4K, 16);
	io->connection = crowd + (io->connection - crowd + step) % CONNECTIONS;
	io->next_page = 0;
	io->is_good = true;
	memset(io->counted, 0, sizeof(io->counted));
}

/*
 * Rounds end on the send queue's edges too, so the ticks are a mean. The card also counts the odd
 * packet of the netdev, so its figures are medians.
 */
void io_measure(struct io *io, const struct shape *shape, const char *measure)
{
	u32 counts[COUNTERS][ROUNDS];
	u32 ticks = 0, rounds = 0;
	int i;

	io->shape = shape;
	io->wait_us = 1000;
	if (!io->crowds[shape->sharing]->peer) {
		make_crowd(io, shape->sharing);
		warm_crowd(io, io->crowds[shape->sharing]);
	}
	io->connection = io->crowds[shape->sharing];
	while (rounds < ROUNDS) {
		u32 round;

		prepare_round(io);
		shape->run(io);
		round = meter_take(&io->meter);
		if (!io->is_good)
			continue;
		for (i = 0; i < COUNTERS; i++)
			counts[i][rounds] = io->counted[i];
		ticks += round;
		rounds++;
	}
	report(io->t, measure, shape->name, ticks / ROUNDS);
	for (i = 0; i < COUNTERS && has_model(); i++)
		report(io->t, counters[i], shape->name, median(counts[i], ROUNDS));
}

struct io *io_new(struct test *t)
{
	struct io *io = test_alloc(t, sizeof(*io));
	int i;

	io->t = t;
	io->helper = link_new(t, IB_QPT_RC, SZ_1M);
	io->target = io->helper.target;
	io->target_key = io->helper.rkey;
	io->source = buffer_new(t, SZ_1M);
	io->inbox = buffer_new(t, MAX_REQUESTS * SLOT_BYTES);
	io->answers = buffer_new(t, SZ_4K);
	io->ah = ah_new(t, own_address(t, GID_V2_IPV4));
	for (i = 0; i < MAX_KEYS; i++) {
		io->keys[false][i].mr = mr_new(t, IB_MR_TYPE_MEM_REG, PAGES);
		io->keys[true][i].mr = mr_new(t, IB_MR_TYPE_SG_GAPS, PAGES);
	}
	io->peers_key = mr_new(t, IB_MR_TYPE_MEM_REG, 1);
	mr_map(t, io->peers_key, io->inbox, 0, SZ_4K);
	if (t->device->attrs.kernel_cap_flags & IBK_INTEGRITY_HANDOVER) {
		io->protected = must_get(t, ib_alloc_mr_integrity(t->pd, 1, 1));
		defer(t, free_mr, io->protected);
	}
	meter_start(&io->meter, t);
	return io;
}
