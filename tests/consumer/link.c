// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>

#include "link.h"

#define FIRST_PSN 0xfffff0
#define READ_DEPTH 4

static unsigned int gid_index = GID_V2_IPV4;
module_param(gid_index, uint, 0444);
MODULE_PARM_DESC(gid_index, "The GID that most cases use");

static void free_buffer(void *object)
{
	struct buffer *buffer = object;

	dma_free_coherent(buffer->device, buffer->size, buffer->bytes, buffer->dma);
}

struct buffer *buffer_new(struct test *t, size_t size)
{
	struct buffer *buffer = test_alloc(t, sizeof(*buffer));

	buffer->device = t->device->dma_device;
	buffer->size = size;
	buffer->bytes = must_get(t, dma_alloc_coherent(buffer->device, size, &buffer->dma,
						       GFP_KERNEL));
	defer(t, free_buffer, buffer);
	buffer_scramble(t, buffer);
	return buffer;
}

void buffer_scramble(struct test *t, struct buffer *buffer)
{
	prandom_bytes_state(&t->random, buffer->bytes, buffer->size);
}

struct ib_sge sge_of(struct test *t, const struct buffer *buffer, u32 offset, u32 length)
{
	return (struct ib_sge){ buffer->dma + offset, length, t->pd->local_dma_lkey };
}

struct ib_sge inline_sge_of(const struct buffer *buffer, u32 offset, u32 length)
{
	return (struct ib_sge){ (uintptr_t)buffer->bytes + offset, length };
}

void free_mr(void *mr)
{
	ib_dereg_mr(mr);
}

struct ib_mr *mr_new(struct test *t, enum ib_mr_type type, u32 entries)
{
	struct ib_mr *mr = must_get(t, ib_alloc_mr(t->pd, type, entries));

	defer(t, free_mr, mr);
	return mr;
}

void mr_map(struct test *t, struct ib_mr *mr, const struct buffer *buffer, u32 offset, u32 length)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = buffer->dma + offset;
	sg_dma_len(&sg) = length;
	require_eq(t, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K), 1);
}

struct ib_reg_wr registration(struct ib_mr *mr, int access)
{
	return (struct ib_reg_wr){
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};
}

struct ib_mr *expose(struct test *t, struct end *end, const struct buffer *buffer, int access)
{
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, DIV_ROUND_UP(buffer->size, SZ_4K));
	struct ib_reg_wr reg = registration(mr, access);

	mr_map(t, mr, buffer, 0, buffer->size);
	must(t, ib_post_send(end->qp, &reg.wr, NULL));
	await(t, end, IB_WC_REG_MR);
	return mr;
}

struct ib_qp_init_attr qp_wish(enum ib_qp_type type)
{
	return (struct ib_qp_init_attr){
		.qp_type = type,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = 64, .max_recv_wr = 64, .max_send_sge = 4,
			 .max_recv_sge = 4, .max_inline_data = 64 },
	};
}

void note_event(struct ib_event *event, void *end)
{
	set_bit(event->event, &((struct end *)end)->events);
}

static void note_completion(struct ib_cq *cq, void *end)
{
	atomic_inc(&((struct end *)end)->notifications);
}

void free_cq(void *cq)
{
	ib_destroy_cq(cq);
}

void free_srq(void *srq)
{
	ib_destroy_srq(srq);
}

struct ib_cq *cq_new(struct test *t, struct end *end, u32 entries)
{
	struct ib_cq_init_attr attr = { .cqe = entries };
	struct ib_cq *cq;

	cq = must_get(t, ib_create_cq(t->device, note_completion, note_event, end, &attr));
	defer(t, free_cq, cq);
	return cq;
}

static void free_qp(void *qp)
{
	ib_destroy_qp(qp);
}

struct end *end_new(struct test *t, struct ib_qp_init_attr wish)
{
	struct end *end = test_alloc(t, sizeof(*end));

	/* A driver may grant twice what was asked for. */
	end->cq = wish.send_cq ?: cq_new(t, end, 2 * (wish.cap.max_send_wr + wish.cap.max_recv_wr));
	wish.send_cq = end->cq;
	wish.recv_cq = end->cq;
	wish.event_handler = note_event;
	wish.qp_context = end;
	end->qp = must_get(t, ib_create_qp(t->pd, &wish));
	end->granted = wish.cap;
	defer(t, free_qp, end->qp);
	return end;
}

void need_roce(struct test *t)
{
	if (!rdma_protocol_roce(t->device, PORT))
		skip(t, "the port is not RoCE");
}

static struct rdma_ah_attr own_lid(struct test *t)
{
	struct rdma_ah_attr address = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = PORT };
	struct ib_port_attr port;
	union ib_gid gid;

	must(t, ib_query_port(t->device, PORT, &port));
	must(t, rdma_query_gid(t->device, PORT, 0, &gid));
	rdma_ah_set_dlid(&address, port.lid);
	rdma_ah_set_grh(&address, &gid, 0, 0, 64, 0);
	return address;
}

struct rdma_ah_attr own_address(struct test *t, int index)
{
	const struct ib_gid_attr *own;
	struct rdma_ah_attr address = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = PORT };
	union ib_gid gid;
	int err;

	if (rdma_protocol_ib(t->device, PORT))
		return own_lid(t);
	if (index == GID_V2_IPV4)
		index = gid_index;
	own = must_get(t, (void *)rdma_get_gid_attr(t->device, PORT, index));
	gid = own->gid;
	err = rdma_read_gid_l2_fields(own, NULL, address.roce.dmac);
	rdma_put_gid_attr(own);
	must(t, err);
	rdma_ah_set_grh(&address, &gid, 0, index, 64, 0);
	return address;
}

static void free_ah(void *ah)
{
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

struct ib_ah *ah_new(struct test *t, struct rdma_ah_attr address)
{
	struct ib_ah *ah = must_get(t, rdma_create_ah(t->pd, &address, RDMA_CREATE_AH_SLEEPABLE));

	defer(t, free_ah, ah);
	return ah;
}

void end_step(struct test *t, struct end *end, const struct end *peer, enum ib_qp_state first,
	      enum ib_qp_state last)
{
	static const int masks[][IB_QPS_RTS + 1] = {
		[IB_QPT_UD] = { 0, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY, 0, IB_QP_SQ_PSN },
		[IB_QPT_UC] = {
			0, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
			IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN, IB_QP_SQ_PSN,
		},
		/* What RC needs beyond UC. */
		[IB_QPT_RC] = {
			0, 0, IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
			IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC,
		},
	};
	enum ib_qp_type type = end->qp->qp_type;
	struct ib_qp_attr attr = {
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = ALL_ACCESS | IB_ACCESS_REMOTE_ATOMIC,
		.ah_attr = own_address(t, GID_V2_IPV4),
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_dest_rd_atomic = READ_DEPTH,
		.max_rd_atomic = READ_DEPTH,
		.min_rnr_timer = 12,
		.timeout = 12,
		.retry_cnt = 3,
		.rnr_retry = 7,
	};

	for (attr.qp_state = first; attr.qp_state <= last; attr.qp_state++)
		must(t, ib_modify_qp(end->qp, &attr, IB_QP_STATE | masks[type][attr.qp_state] |
				     (type == IB_QPT_RC ? masks[IB_QPT_UC][attr.qp_state] : 0)));
}

void end_raise(struct test *t, struct end *end, const struct end *peer, enum ib_qp_state state)
{
	end_step(t, end, peer, IB_QPS_INIT, state);
}

void end_move(struct test *t, struct end *end, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	must(t, ib_modify_qp(end->qp, &attr, IB_QP_STATE));
}

struct link link_of(struct test *t, struct end *a, struct end *b, size_t buffer_size)
{
	struct link link = { a, b, buffer_new(t, buffer_size), buffer_new(t, buffer_size) };

	end_raise(t, a, b, IB_QPS_RTS);
	end_raise(t, b, a, IB_QPS_RTS);
	if (b->qp->qp_type == IB_QPT_RC)
		link.rkey = expose(t, b, link.target, ALL_ACCESS)->rkey;
	return link;
}

struct link link_new(struct test *t, enum ib_qp_type type, size_t buffer_size)
{
	struct end *a = end_new(t, qp_wish(type));

	return link_of(t, a, end_new(t, qp_wish(type)), buffer_size);
}

struct ib_rdma_wr request(const struct link *link, enum ib_wr_opcode opcode, struct ib_sge *sges,
			  int count)
{
	return (struct ib_rdma_wr){
		.wr = { .opcode = opcode, .send_flags = IB_SEND_SIGNALED, .sg_list = sges,
			.num_sge = count },
		.remote_addr = link->target->dma,
		.rkey = link->rkey,
	};
}

struct ib_ud_wr datagram(const struct link *link, struct ib_ah *ah, struct ib_sge *sge)
{
	return (struct ib_ud_wr){
		.wr = request(link, IB_WR_SEND, sge, 1).wr,
		.ah = ah,
		.remote_qpn = link->b->qp->qp_num,
		.remote_qkey = QKEY,
	};
}

struct ib_send_wr invalidation(u32 key)
{
	return (struct ib_send_wr){
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = key,
		/* A field that the opcode does not use may hold anything. */
		.sg_list = ZERO_SIZE_PTR,
	};
}

void post_receive(struct test *t, struct end *end, struct ib_sge sge, u64 wr_id)
{
	struct ib_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = !!sge.length };

	must(t, end->qp->srq ? ib_post_srq_recv(end->qp->srq, &wr, NULL) :
			       ib_post_recv(end->qp, &wr, NULL));
}

struct ib_wc await_status(struct test *t, struct end *end, enum ib_wc_status status)
{
	unsigned long deadline = jiffies + WAIT;
	struct ib_wc wc;

	while (!ib_poll_cq(end->cq, 1, &wc)) {
		require(t, time_before(jiffies, deadline));
		cond_resched();
	}
	require_eq(t, wc.status, status);
	require(t, wc.qp == end->qp);
	return wc;
}

struct ib_wc await(struct test *t, struct end *end, enum ib_wc_opcode opcode)
{
	struct ib_wc wc = await_status(t, end, IB_WC_SUCCESS);

	require_eq(t, wc.opcode, opcode);
	return wc;
}

void await_event(struct test *t, struct end *end, enum ib_event_type event)
{
	unsigned long deadline = jiffies + WAIT;

	while (!test_and_clear_bit(event, &end->events)) {
		require(t, time_before(jiffies, deadline));
		fsleep(1000);
	}
}

void require_notifications(struct test *t, struct end *end, int count)
{
	unsigned long deadline = jiffies + WAIT;

	do {
		require(t, time_before(jiffies, deadline));
		msleep(30);
	} while (atomic_read(&end->notifications) < count);
	require_eq(t, atomic_read(&end->notifications), count);
}

void require_idle(struct test *t, struct end *end)
{
	struct ib_wc wc;

	msleep(30);
	require_eq(t, ib_poll_cq(end->cq, 1, &wc), 0);
}

void require_arrived(struct test *t, const struct link *link, u32 offset, u32 length)
{
	must(t, memcmp(link->target->bytes + offset, link->source->bytes + offset, length));
}

void require_write_refused(struct test *t, const struct link *link)
{
	struct ib_sge sge = sge_of(t, link->source, 0, 8);
	struct ib_rdma_wr write = request(link, IB_WR_RDMA_WRITE, &sge, 1);
	u64 before = *(u64 *)link->target->bytes;

	write.wr.wr_id = 99;
	write.wr.send_flags = 0;
	must(t, ib_post_send(link->a->qp, &write.wr, NULL));
	require_eq(t, await_status(t, link->a, IB_WC_REM_ACCESS_ERR).wr_id, 99);
	await_event(t, link->b, IB_EVENT_QP_ACCESS_ERR);
	require_eq(t, *(u64 *)link->target->bytes, before);
}
