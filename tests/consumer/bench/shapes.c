// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every call into the driver that a real consumer makes for one I/O. */
#include "io.h"

#define SIGNAL IB_SEND_SIGNALED
#define PAGED IB_MR_TYPE_MEM_REG
#define GAPS IB_MR_TYPE_SG_GAPS

static void add_data(struct io *io, struct ib_send_wr *wr, u32 length)
{
	u32 offset = scattered(io->next_page++);

	wr->sg_list[wr->num_sge++] = wr->send_flags & IB_SEND_INLINE ?
				     inline_sge_of(io->source, offset, length) :
				     sge_of(io->t, io->source, offset, length);
}

static struct ib_send_wr *send(struct io *io, int flags, u32 header, u32 payload)
{
	struct ib_send_wr *wr = &io_add(io, IB_WR_SEND, flags)->wr;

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
	struct ib_rdma_wr *wr = &io_add(io, opcode, flags)->rdma;

	wr->remote_addr = io->target->dma + io->next_page % PAGES * SZ_4K;
	wr->rkey = io->target_key;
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

	wr->remote_addr = io->target->dma;
	wr->wr.sg_list[wr->wr.num_sge++] = (struct ib_sge){ key->mr->iova, key->mr->length,
							    key->mr->lkey };
}

static struct pool_key *key_of(struct io *io, enum ib_mr_type type, int number)
{
	return &io->keys[type == GAPS][number];
}

static struct pool_key *reg(struct io *io, struct pool_key *key, int flags, u32 pages)
{
	struct ib_reg_wr *wr = &io_add(io, IB_WR_REG_MR, flags)->reg;
	u32 i;

	*key = (struct pool_key){ key->mr, io->next_page, pages, true };
	sg_init_table(io->sgl, pages);
	for (i = 0; i < pages; i++) {
		sg_dma_address(&io->sgl[i]) = io->source->dma + scattered(io->next_page++);
		sg_dma_len(&io->sgl[i]) = SZ_4K;
	}
	require_eq(io->t, meter_map(&io->meter, key->mr, io->sgl, pages), pages);
	wr->mr = key->mr;
	wr->key = key->mr->rkey;
	wr->access = ALL_ACCESS;
	return key;
}

static struct pool_key *inv(struct io *io, struct pool_key *key, int flags)
{
	io_add(io, IB_WR_LOCAL_INV, flags)->wr.ex.invalidate_rkey = key->mr->rkey;
	key->is_live = false;
	return key;
}

static void nvme_host_read(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, PAGED, 0), 0, 1);

	send(io, SIGNAL, 64, 0);
	io_exchange(io, key);
}

static void nvme_host_write(struct io *io)
{
	send(io, SIGNAL, 64, SZ_4K);
	io_exchange(io, NULL);
}

static void nvme_host_large_read(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, PAGED, 0), 0, 32);

	send(io, SIGNAL, 64, 0);
	io_exchange(io, key);
}

/* The target does not invalidate the key. */
static void nvme_host_large(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, PAGED, 0), 0, 32);

	send(io, SIGNAL, 64, 0);
	io_exchange(io, NULL);
	inv(io, key, SIGNAL);
	io_settle(io);
}

static void nvme_target_read(struct io *io)
{
	io_receive(io);
	write(io, 0, 1, SZ_4K);
	send_with_inv(io);
	io_settle(io);
}

static void nvme_target_large_read(struct io *io)
{
	io_receive(io);
	write(io, 0, 30, SZ_4K);
	write(io, 0, 2, SZ_4K);
	send_with_inv(io);
	io_settle(io);
}

static void nvme_target_large_write(struct io *io)
{
	struct pool_key *key;

	io_receive(io);
	key = reg(io, inv(io, key_of(io, PAGED, 0), 0), 0, 32);
	through_key(io, IB_WR_RDMA_READ, SIGNAL, key);
	io_settle(io);
	io_require_key_shows(io, key, io->target->bytes);
	send_with_inv(io);
	io_settle(io);
}

/* The card adds a tuple to one block on its way to the wire. */
static void map_protected(struct io *io)
{
	struct ib_mr *mr = io->protected;

	sg_init_table(io->sgl, 1);
	sg_dma_address(io->sgl) = io->source->dma;
	sg_dma_len(io->sgl) = SZ_4K;
	must(io->t, timed(&io->meter, ib_map_mr_sg_pi(mr, io->sgl, 1, NULL, NULL, 0, NULL, SZ_4K)));
	*mr->sig_attrs = (struct ib_sig_attrs){ .wire = {
		.sig_type = IB_SIG_TYPE_T10_DIF,
		.sig.dif = { .bg_type = IB_T10DIF_CRC, .pi_interval = SZ_4K },
	} };
}

static void nvme_host_protected(struct io *io)
{
	struct ib_reg_wr *wr = &io_add(io, IB_WR_REG_MR_INTEGRITY, 0)->reg;
	struct pool_key key = { io->protected };
	struct ib_mr_status status;

	map_protected(io);
	wr->mr = key.mr;
	wr->key = key.mr->rkey;
	wr->access = ALL_ACCESS;
	send(io, SIGNAL, 64, 0);
	io_exchange(io, NULL);
	/* The first block arrives as it is, and the tuple that follows it is the card's. */
	key.pages = 1;
	io_check_key(io, &key);
	inv(io, &key, SIGNAL);
	io_settle(io);
	must(io->t, timed(&io->meter, ib_check_mr_status(key.mr, IB_MR_CHECK_SIG_STATUS, &status)));
	require_eq(io->t, status.fail_status, 0);
}

static void nfs_client_read(struct io *io)
{
	int i;

	for (i = 0; i < MAX_KEYS; i++)
		reg(io, key_of(io, GAPS, i), 0, i < 8 ? 30 : 16);
	send(io, 0, 200, 100);
	io_exchange(io, NULL);
	for (i = 0; i < MAX_KEYS; i++)
		inv(io, key_of(io, GAPS, i), SIGNAL);
	io_settle(io);
}

static void nfs_server_reply(struct io *io)
{
	int i;

	io_receive(io);
	for (i = 0; i < 8 * 3; i++)
		write(io, 0, i % 3 < 2 ? 14 : 2, SZ_4K);
	write(io, 0, 14, SZ_4K);
	write(io, 0, 2, SZ_4K);
	send(io, SIGNAL, 200, 100);
	io_settle(io);
}

static void iser_read(struct io *io)
{
	reg(io, inv(io, key_of(io, GAPS, 0), 0), 0, 16);
	send(io, SIGNAL, 76, 0);
	io_exchange(io, NULL);
}

static void srp_read(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, GAPS, 0), 0, 16);

	io_post(io);
	send(io, SIGNAL, 64, 0);
	io_exchange(io, NULL);
	inv(io, key, 0);
	io_settle(io);
}

static void smb_server_reply(struct io *io)
{
	int i;

	io_receive(io);
	for (i = 0; i < 16; i++)
		send(io, i < 15 ? 0 : SIGNAL, 24, 1340);
	io_settle(io);
}

static void smb_client(struct io *io)
{
	struct pool_key *key = reg(io, key_of(io, GAPS, 0), SIGNAL, PAGES);

	io_post(io);
	send(io, SIGNAL, 24, 200);
	io_exchange(io, NULL);
	inv(io, key, SIGNAL);
	io_settle(io);
}

static void lustre_bulk(struct io *io)
{
	struct pool_key *key;

	io_receive(io);
	key = reg(io, inv(io, key_of(io, PAGED, 0), 0), 0, PAGES);
	through_key(io, IB_WR_RDMA_WRITE, 0, key);
	send(io, SIGNAL, 100, 0);
	io_settle(io);
	io_require_key_shows(io, key, io->target->bytes);
}

static void rds_message(struct io *io)
{
	int i;

	for (i = 0; i < 16; i++)
		send(io, i < 15 ? 0 : SIGNAL | IB_SEND_SOLICITED, 48, SZ_4K);
	io_exchange(io, NULL);
}

static void smc_write(struct io *io)
{
	write(io, IB_SEND_INLINE, 1, 32);
	io_post(io);
	send(io, SIGNAL | IB_SEND_INLINE, 44, 0);
	io_exchange(io, NULL);
}

static void datagram_exchange(struct io *io)
{
	struct ib_ud_wr *wr = container_of(send(io, SIGNAL, 256, 0), struct ib_ud_wr, wr);

	wr->ah = io->ah;
	wr->remote_qpn = io->connection->peer->qp->qp_num;
	wr->remote_qkey = QKEY;
	io_exchange(io, NULL);
}

static const struct shape shapes[] = {
	{ "NVMe host, 4 KiB read", nvme_host_read, POOLED },
	{ "NVMe host, 4 KiB write", nvme_host_write, POOLED },
	{ "NVMe host, 128 KiB", nvme_host_large, POOLED },
	{ "NVMe target, 4 KiB read", nvme_target_read, POOLED },
	{ "NVMe target, 128 KiB read", nvme_target_large_read, POOLED },
	{ "NVMe target, 128 KiB write", nvme_target_large_write, POOLED },
	{ "NVMe host with PI, 4 KiB", nvme_host_protected, POOLED },
	{ "NFS client, 1 MiB read", nfs_client_read, BY_QUEUE },
	{ "NFS server, 1 MiB read", nfs_server_reply, BY_QUEUE },
	{ "iSER initiator, 64 KiB read", iser_read, POOLED },
	{ "SRP initiator, 64 KiB read", srp_read, BY_QUEUE, DIRECT_SENDS },
	{ "SMB server, 16 fragments", smb_server_reply, BY_QUEUE },
	{ "SMB client, 1 MiB", smb_client, BY_QUEUE },
	{ "Lustre, 1 MiB bulk", lustre_bulk, BY_CONNECTION, DRAINING_SINGLY },
	{ "RDS, 64 KiB message", rds_message, BY_QUEUE, DRAINING },
	{ "SMC-R, 32 B write", smc_write, BY_DIRECTION, DRAINING },
};

/* These stay out of the mean. */
static const struct shape variants[] = {
	{ "NVMe host, 128 KiB read", nvme_host_large_read, POOLED },
	{ "NVMe target on an SRQ, 4 KiB read", nvme_target_read, POOLED_ON_SRQ },
	{ "UD request and response", datagram_exchange, BY_UD_QUEUE },
};

void bench_shapes(struct test *t)
{
	struct io *io = io_new(t);
	int i;

	for (i = 0; i < ARRAY_SIZE(shapes); i++)
		if (io->protected || shapes[i].run != nvme_host_protected)
			io_measure(io, &shapes[i], "shape");
	for (i = 0; i < ARRAY_SIZE(variants); i++)
		io_measure(io, &variants[i], "variant");
}
