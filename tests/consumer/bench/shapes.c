// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The chains that real consumers post for one I/O, from the first post to the last poll. */
#include <linux/delay.h>

#include "meter.h"

#define ROUNDS 32
#define PAGES 256
#define MAX_REQUESTS 32
#define MAX_SGES 30
#define MAX_KEYS 9
#define SLOT_BYTES SZ_8K

#define SIGNAL IB_SEND_SIGNALED
#define PAGED IB_MR_TYPE_MEM_REG
#define GAPS IB_MR_TYPE_SG_GAPS

static const char *const counters[] = { "doorbells", "wqe_bytes", "dma_reads" };

union request {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

struct pool_key {
	struct ib_mr *mr;
	/* What it was last mapped over, and whether that is registered. */
	u32 first_page, pages;
	bool is_live;
};

struct io {
	struct test *t;
	struct meter meter;
	/* The second link checks the keys, and carries what a peer would post. */
	struct link link, helper;
	struct buffer *inbox;
	struct pool_key keys[2][MAX_KEYS];
	struct ib_mr *protected, *peers_key;
	u32 wait_us;
	bool is_good;
	u32 counted[ARRAY_SIZE(counters)];

	/* The requests since the last settle(), and the first that is not posted yet. */
	union request requests[MAX_REQUESTS];
	struct ib_sge sges[MAX_REQUESTS][MAX_SGES];
	struct scatterlist sgl[PAGES];
	int count, posted;
	u32 next_page;
};

/* No two pages in a row are neighbours. */
static u32 scattered(u32 page)
{
	return page * 37 % PAGES * SZ_4K;
}

static union request *add(struct io *io, enum ib_wr_opcode opcode, int flags)
{
	union request *request = &io->requests[io->count];

	*request = (union request){ .rdma.wr = { .sg_list = io->sges[io->count], .opcode = opcode,
						 .send_flags = flags } };
	if (io->count++ > io->posted)
		request[-1].wr.next = &request->wr;
	return request;
}

static void add_data(struct io *io, struct ib_send_wr *wr, u32 length)
{
	u32 offset = scattered(io->next_page++);

	wr->sg_list[wr->num_sge++] = wr->send_flags & IB_SEND_INLINE ?
				     inline_sge_of(io->link.source, offset, length) :
				     sge_of(io->t, io->link.source, offset, length);
}

static struct ib_send_wr *send(struct io *io, int flags, u32 header, u32 payload)
{
	struct ib_send_wr *wr = &add(io, IB_WR_SEND, flags)->wr;

	add_data(io, wr, header);
	if (payload)
		add_data(io, wr, payload);
	return wr;
}

static void send_with_inv(struct io *io)
{
	struct ib_send_wr *wr = send(io, SIGNAL, 16, 0);

	wr->opcode = IB_WR_SEND_WITH_INV;
	wr->ex.invalidate_rkey = io->peers_key->rkey;
}

static struct ib_rdma_wr *rdma(struct io *io, enum ib_wr_opcode opcode, int flags)
{
	struct ib_rdma_wr *wr = &add(io, opcode, flags)->rdma;

	wr->remote_addr = io->link.target->dma + io->next_page % PAGES * SZ_4K;
	wr->rkey = io->link.rkey;
	return wr;
}

static void write(struct io *io, int flags, u32 count, u32 length)
{
	struct ib_rdma_wr *wr = rdma(io, IB_WR_RDMA_WRITE, flags);

	while (count--)
		add_data(io, &wr->wr, length);
}

static void through_key(struct io *io, enum ib_wr_opcode opcode, int flags,
			const struct pool_key *key)
{
	struct ib_rdma_wr *wr = rdma(io, opcode, flags);

	wr->remote_addr = io->link.target->dma;
	wr->wr.sg_list[wr->wr.num_sge++] = (struct ib_sge){ key->mr->iova, key->mr->length,
							    key->mr->lkey };
}

static struct pool_key *key_of(struct io *io, enum ib_mr_type type, int number)
{
	return &io->keys[type == GAPS][number];
}

static struct pool_key *reg(struct io *io, struct pool_key *key, int flags, u32 pages)
{
	struct ib_reg_wr *wr = &add(io, IB_WR_REG_MR, flags)->reg;
	u32 i;

	*key = (struct pool_key){ key->mr, io->next_page, pages, true };
	sg_init_table(io->sgl, pages);
	for (i = 0; i < pages; i++) {
		sg_dma_address(&io->sgl[i]) = io->link.source->dma + scattered(io->next_page++);
		sg_dma_len(&io->sgl[i]) = SZ_4K;
	}
	require_eq(io->t, ib_map_mr_sg(key->mr, io->sgl, pages, NULL, SZ_4K), pages);
	wr->mr = key->mr;
	wr->key = key->mr->rkey;
	wr->access = ALL_ACCESS;
	return key;
}

static struct pool_key *inv(struct io *io, struct pool_key *key, int flags)
{
	add(io, IB_WR_LOCAL_INV, flags)->wr.ex.invalidate_rkey = key->mr->rkey;
	key->is_live = false;
	return key;
}

static void tally(struct io *io, int sign)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(counters) && has_model(); i++)
		io->counted[i] += sign * order(io->t, "count %s", counters[i]);
}

static bool is_message(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_INV;
}

static void post(struct io *io)
{
	int i;

	if (!io->posted)
		tally(io, -1);
	for (i = io->posted; i < io->count; i++) {
		struct ib_sge slot = sge_of(io->t, io->inbox, i * SLOT_BYTES, SLOT_BYTES);
		struct ib_recv_wr receive = { .sg_list = &slot, .num_sge = 1 };

		if (is_message(&io->requests[i].wr))
			meter_post_recv(&io->meter, io->link.b->qp, &receive);
	}
	meter_post_send(&io->meter, io->link.a->qp, &io->requests[io->posted].wr);
	io->posted = io->count;
}

static void require_same(struct io *io, const u8 *bytes, const struct ib_send_wr *wr)
{
	const struct buffer *source = io->link.source;
	const struct ib_sge *sge;

	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; bytes += sge++->length)
		must(io->t, memcmp(bytes, wr->send_flags & IB_SEND_INLINE ?
				   (u8 *)(uintptr_t)sge->addr :
				   source->bytes + (sge->addr - source->dma), sge->length));
}

static void require_key_shows(struct io *io, const struct pool_key *key, const u8 *bytes)
{
	u32 i;

	for (i = 0; i < key->pages; i++)
		must(io->t, memcmp(bytes + i * SZ_4K,
				   io->link.source->bytes + scattered(key->first_page + i), SZ_4K));
}

static void run_helper(struct io *io, const struct ib_send_wr *wr)
{
	must(io->t, ib_post_send(io->helper.a->qp, wr, NULL));
	await_status(io->t, io->helper.a, IB_WC_SUCCESS);
}

static void check_key(struct io *io, const struct pool_key *key)
{
	struct ib_sge sge = sge_of(io->t, io->helper.source, 0, key->pages * SZ_4K);
	struct ib_rdma_wr read = request(&io->helper, IB_WR_RDMA_READ, &sge, 1);

	read.remote_addr = key->mr->iova;
	read.rkey = key->mr->rkey;
	run_helper(io, &read.wr);
	require_key_shows(io, key, io->helper.source->bytes);
}

static void check_work(struct io *io)
{
	const struct buffer *target = io->link.target;
	const struct pool_key *key;
	int i;

	for (i = 0; i < io->count; i++) {
		const union request *request = &io->requests[i];

		if (is_message(&request->wr))
			require_same(io, io->inbox->bytes + i * SLOT_BYTES, &request->wr);
		else if (request->wr.opcode == IB_WR_RDMA_WRITE &&
			 request->wr.sg_list->lkey != io->keys[0][0].mr->lkey)
			require_same(io, target->bytes + (request->rdma.remote_addr - target->dma),
				     &request->wr);
	}
	for (i = 0; i < 2 * MAX_KEYS; i++) {
		key = &io->keys[i / MAX_KEYS][i % MAX_KEYS];
		if (key->is_live)
			check_key(io, key);
	}
}

static void settle_by(struct io *io, int budget)
{
	int signalled = 0, messages = 0, i;
	u32 no_wait = 0;

	post(io);
	for (i = 0; i < io->count; i++) {
		signalled += !!(io->requests[i].wr.send_flags & SIGNAL);
		messages += is_message(&io->requests[i].wr);
	}
	/* A receive completes before its send does. */
	io->is_good &= meter_collect(&io->meter, io->link.a->cq, signalled, budget, &io->wait_us);
	io->is_good &= meter_collect(&io->meter, io->link.b->cq, messages, budget,
				     signalled ? &no_wait : &io->wait_us);
	if (!signalled && !messages)
		fsleep(io->wait_us);
	tally(io, 1);
	check_work(io);
	io->count = 0;
	io->posted = 0;
}

static void settle(struct io *io)
{
	settle_by(io, BATCH);
}

static void nvme_host_read(struct io *io)
{
	reg(io, key_of(io, PAGED, 0), 0, 1);
	send(io, SIGNAL, 64, 0);
	settle(io);
}

static void nvme_host_write(struct io *io)
{
	send(io, SIGNAL, 64, SZ_4K);
	settle(io);
}

static void nvme_host_large(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, PAGED, 0), 0, 32);

	send(io, SIGNAL, 64, 0);
	settle(io);
	inv(io, key, SIGNAL);
	settle(io);
}

static void nvme_target_read(struct io *io)
{
	write(io, 0, 1, SZ_4K);
	send_with_inv(io);
	settle(io);
}

static void nvme_target_large_read(struct io *io)
{
	write(io, 0, 30, SZ_4K);
	write(io, 0, 2, SZ_4K);
	send_with_inv(io);
	settle(io);
}

static void nvme_target_large_write(struct io *io)
{
	struct pool_key *key = reg(io, inv(io, key_of(io, PAGED, 0), 0), 0, 32);

	through_key(io, IB_WR_RDMA_READ, SIGNAL, key);
	settle(io);
	require_key_shows(io, key, io->link.target->bytes);
	send_with_inv(io);
	settle(io);
}

/* The card adds a tuple to one block on its way to the wire. */
static void map_protected(struct io *io)
{
	sg_init_table(io->sgl, 1);
	sg_dma_address(io->sgl) = io->link.source->dma;
	sg_dma_len(io->sgl) = SZ_4K;
	must(io->t, ib_map_mr_sg_pi(io->protected, io->sgl, 1, NULL, NULL, 0, NULL, SZ_4K));
	*io->protected->sig_attrs = (struct ib_sig_attrs){ .wire = {
		.sig_type = IB_SIG_TYPE_T10_DIF,
		.sig.dif = { .bg_type = IB_T10DIF_CRC, .pi_interval = SZ_4K },
	} };
}

static void nvme_host_protected(struct io *io)
{
	struct ib_reg_wr *wr = &add(io, IB_WR_REG_MR_INTEGRITY, 0)->reg;
	struct pool_key key = { io->protected };
	struct ib_mr_status status;

	map_protected(io);
	wr->mr = key.mr;
	wr->key = key.mr->rkey;
	wr->access = ALL_ACCESS;
	send(io, SIGNAL, 64, 0);
	settle(io);
	/* The first block arrives as it is, and the tuple that follows it is the card's. */
	key.pages = 1;
	check_key(io, &key);
	inv(io, &key, SIGNAL);
	settle(io);
	must(io->t, ib_check_mr_status(key.mr, IB_MR_CHECK_SIG_STATUS, &status));
	require_eq(io->t, status.fail_status, 0);
}

static void nfs_client_read(struct io *io)
{
	int i;

	for (i = 0; i < MAX_KEYS; i++)
		reg(io, key_of(io, GAPS, i), 0, i < 8 ? 30 : 16);
	send(io, 0, 200, 100);
	settle(io);
	for (i = 0; i < MAX_KEYS; i++)
		inv(io, key_of(io, GAPS, i), SIGNAL);
	settle(io);
}

static void nfs_server_reply(struct io *io)
{
	int i;

	for (i = 0; i < 8 * 3; i++)
		write(io, 0, i % 3 < 2 ? 14 : 2, SZ_4K);
	write(io, 0, 14, SZ_4K);
	write(io, 0, 2, SZ_4K);
	send(io, SIGNAL, 200, 100);
	settle(io);
}

static void iser_read(struct io *io)
{
	reg(io, inv(io, key_of(io, GAPS, 0), 0), 0, 16);
	send(io, SIGNAL, 76, 0);
	settle(io);
}

static void srp_read(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, GAPS, 0), 0, 16);

	post(io);
	send(io, SIGNAL, 64, 0);
	settle(io);
	inv(io, key, 0);
	settle(io);
}

static void smb_server_reply(struct io *io)
{
	int i;

	for (i = 0; i < 16; i++)
		send(io, i < 15 ? 0 : SIGNAL, 24, 1340);
	settle(io);
}

static void smb_client(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, GAPS, 0), SIGNAL, PAGES);

	post(io);
	send(io, SIGNAL, 24, 200);
	settle(io);
	inv(io, key, SIGNAL);
	settle(io);
}

static void lustre_bulk(struct io *io)
{
	struct pool_key *key = reg(io, inv(io, key_of(io, PAGED, 0), 0), 0, PAGES);

	through_key(io, IB_WR_RDMA_WRITE, 0, key);
	send(io, SIGNAL, 100, 0);
	settle_by(io, 1);
	require_key_shows(io, key, io->link.target->bytes);
}

static void rds_message(struct io *io)
{
	int i;

	for (i = 0; i < 16; i++)
		send(io, i < 15 ? 0 : SIGNAL | IB_SEND_SOLICITED, 48, SZ_4K);
	settle(io);
}

static void smc_write(struct io *io)
{
	write(io, IB_SEND_INLINE, 1, 32);
	post(io);
	send(io, SIGNAL | IB_SEND_INLINE, 44, 0);
	settle(io);
}

static const struct shape {
	const char *name;
	void (*run)(struct io *io);
} shapes[] = {
	{ "NVMe host, 4 KiB read", nvme_host_read },
	{ "NVMe host, 4 KiB write", nvme_host_write },
	{ "NVMe host, 128 KiB", nvme_host_large },
	{ "NVMe target, 4 KiB read", nvme_target_read },
	{ "NVMe target, 128 KiB read", nvme_target_large_read },
	{ "NVMe target, 128 KiB write", nvme_target_large_write },
	{ "NVMe host with PI, 4 KiB", nvme_host_protected },
	{ "NFS client, 1 MiB read", nfs_client_read },
	{ "NFS server, 1 MiB read", nfs_server_reply },
	{ "iSER initiator, 64 KiB read", iser_read },
	{ "SRP initiator, 64 KiB read", srp_read },
	{ "SMB server, 16 fragments", smb_server_reply },
	{ "SMB client, 1 MiB", smb_client },
	{ "Lustre, 1 MiB bulk", lustre_bulk },
	{ "RDS, 64 KiB message", rds_message },
	{ "SMC-R, 32 B write", smc_write },
};

/* Does what a peer would between two I/Os, and changes the data. */
static void prepare_round(struct io *io)
{
	struct ib_reg_wr reg = registration(io->peers_key, ALL_ACCESS);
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
		prandom_bytes_state(&io->t->random, io->link.source->bytes + i * SZ_4K, 16);
	io->next_page = 0;
	io->is_good = true;
	memset(io->counted, 0, sizeof(io->counted));
}

/*
 * Rounds end on the send queue's edges too, so the ticks are a mean. The card also counts the odd
 * packet of the netdev, so its figures are medians.
 */
static void measure(struct io *io, const struct shape *shape)
{
	u32 counts[ARRAY_SIZE(counters)][ROUNDS];
	u32 ticks = 0, rounds = 0;
	int i;

	io->wait_us = 1000;
	while (rounds < ROUNDS) {
		u32 round;

		prepare_round(io);
		shape->run(io);
		round = meter_take(&io->meter);
		if (!io->is_good)
			continue;
		for (i = 0; i < ARRAY_SIZE(counters); i++)
			counts[i][rounds] = io->counted[i];
		ticks += round;
		rounds++;
	}
	report(io->t, "shape", shape->name, ticks / ROUNDS);
	for (i = 0; i < ARRAY_SIZE(counters) && has_model(); i++)
		report(io->t, counters[i], shape->name, median(counts[i], ROUNDS));
}

void bench_shapes(struct test *t)
{
	bool protects = t->device->attrs.kernel_cap_flags & IBK_INTEGRITY_HANDOVER;
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);
	struct io *io = test_alloc(t, sizeof(*io));
	int i;

	io->t = t;
	io->helper = link_new(t, IB_QPT_RC, SZ_1M);
	wish.cap = (struct ib_qp_cap){ 385, 129, MAX_SGES, 1, 48 };
	wish.create_flags = protects ? IB_QP_CREATE_INTEGRITY_EN : 0;
	io->link = link_of(t, end_new(t, wish), end_new(t, wish), SZ_1M);
	io->inbox = buffer_new(t, MAX_REQUESTS * SLOT_BYTES);
	for (i = 0; i < 2 * MAX_KEYS; i++)
		io->keys[i / MAX_KEYS][i % MAX_KEYS].mr = mr_new(t, i < MAX_KEYS ? PAGED : GAPS,
								 PAGES);
	io->peers_key = mr_new(t, PAGED, 1);
	mr_map(t, io->peers_key, io->inbox, 0, SZ_4K);
	if (protects) {
		io->protected = must_get(t, ib_alloc_mr_integrity(t->pd, 1, 1));
		defer(t, free_mr, io->protected);
	}
	meter_start(&io->meter, t);

	for (i = 0; i < ARRAY_SIZE(shapes); i++)
		if (protects || shapes[i].run != nvme_host_protected)
			measure(io, &shapes[i]);
}
