// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "link.h"

#define WAIT_SECONDS 20

bool umrs_are_flaky;

void *pages_new(size_t length)
{
	return must_get(mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0));
}

u8 *repeated_pages_new(size_t length)
{
	u8 *pages = must_get(mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	int file = memfd_create("pages", 0);

	must(ftruncate(file, REPEAT_BYTES));
	for (size_t at = 0; at < length; at += REPEAT_BYTES)
		must_get(mmap(pages + at, REPEAT_BYTES, PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_FIXED, file, 0));
	return pages;
}

struct ibv_context *context_new(bool on_peer)
{
	const char *name = (on_peer ? getenv("RDMA_PEER_DEV") : NULL) ?: getenv("RDMA_DEV");
	struct ibv_device **device = must_get(ibv_get_device_list(NULL));

	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	return must_get(ibv_open_device(must_get(*device)));
}

struct end end_new(bool on_peer)
{
	struct end end = { .context = context_new(on_peer), .buffer = pages_new(BUFFER_BYTES) };

	end.pd = must_get(ibv_alloc_pd(end.context));
	end.cq = must_get(ibv_create_cq(end.context, 127, NULL, NULL, 0));
	do {
		end.mr = ibv_reg_mr(end.pd, end.buffer, BUFFER_BYTES,
				    ALL_ACCESS | IBV_ACCESS_MW_BIND);
	} while (!end.mr && errno == EIO && umrs_are_flaky);
	must_get(end.mr);
	scramble(end.buffer, BUFFER_BYTES);
	return end;
}

struct ibv_qp_init_attr_ex qp_wish(const struct end *end, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { 32, 32, 1, 1 },
		.qp_type = type,
		.sq_sig_all = true,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = end->pd,
	};
}

struct ibv_qp *qp_new(const struct end *end, struct ibv_qp_init_attr_ex wish)
{
	return must_get(ibv_create_qp_ex(end->context, &wish));
}

struct ibv_srq *srq_new(const struct end *end)
{
	return must_get(ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } }));
}

struct ibv_xrcd *xrcd_new(const struct end *end)
{
	struct ibv_xrcd_init_attr wish = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					   O_CREAT };

	return must_get(ibv_open_xrcd(end->context, &wish));
}

struct ibv_srq *xrc_srq_new(const struct end *end, struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex wish = {
		.attr = { 8, 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = end->pd,
		.xrcd = xrcd,
		.cq = end->cq,
	};

	return must_get(ibv_create_srq_ex(end->context, &wish));
}

/* A bond's failover moves an address to another entry. */
static u8 ipv4_gid_index(struct ibv_context *context)
{
	struct ibv_gid_entry entry;

	for (u8 index = GID_V2_IPV4; index < 32; index++)
		if (!ibv_query_gid_ex(context, PORT, index, &entry, 0) &&
		    entry.gid_type == IBV_GID_TYPE_ROCE_V2 && !entry.gid.global.subnet_prefix)
			return index;
	return GID_V2_IPV4;
}

struct ibv_ah_attr address_of(const struct end *end)
{
	struct ibv_ah_attr address = {
		.grh = { .hop_limit = 1 },
		.is_global = true,
		.port_num = PORT,
	};
	struct ibv_port_attr port;

	must(ibv_query_port(end->context, PORT, &port));
	if (port.link_layer == IBV_LINK_LAYER_INFINIBAND)
		address.dlid = port.lid;
	else
		address.grh.sgid_index = ipv4_gid_index(end->context);
	must(ibv_query_gid(end->context, PORT, address.grh.sgid_index, &address.grh.dgid));
	return address;
}

#define TO_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define TO_RTR (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTS (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

int mask_of_step(enum ibv_qp_type type, u32 step)
{
	static const int masks[][3] = {
		[IBV_QPT_RC] = { TO_INIT, TO_RTR | RESPONDS, IBV_QP_SQ_PSN | REQUESTS },
		[IBV_QPT_UC] = { TO_INIT, TO_RTR, IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
		[IBV_QPT_RAW_PACKET] = { IBV_QP_PORT },
		[IBV_QPT_XRC_SEND] = { TO_INIT, TO_RTR, IBV_QP_SQ_PSN | REQUESTS },
		[IBV_QPT_XRC_RECV] = { TO_INIT, TO_RTR | RESPONDS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT },
	};

	return IBV_QP_STATE | masks[type][step];
}

struct ibv_qp_attr attr_towards(const struct end *peer)
{
	return (struct ibv_qp_attr){
		.path_mtu = IBV_MTU_1024,
		.qkey = QKEY,
		.dest_qp_num = peer->qp ? peer->qp->qp_num : 0,
		.qp_access_flags = ALL_ACCESS,
		.ah_attr = address_of(peer),
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.port_num = PORT,
		.timeout = peer->may_fall_silent ? 0 : 12,
		.retry_cnt = 3,
		.rnr_retry = 7,
	};
}

void qp_connect(struct ibv_qp *qp, const struct end *peer)
{
	struct ibv_qp_attr attr = attr_towards(peer);

	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(ibv_modify_qp(qp, &attr, mask_of_step(qp->qp_type, attr.qp_state - 1)));
}

void link_connect(struct link *link)
{
	qp_connect(link->a.qp, &link->b);
	qp_connect(link->b.qp, &link->a);
}

struct link link_new(enum ibv_qp_type type)
{
	struct link link = { end_new(false), end_new(true) };

	link.a.qp = qp_new(&link.a, qp_wish(&link.a, type));
	link.b.qp = qp_new(&link.b, qp_wish(&link.b, type));
	link_connect(&link);
	return link;
}

struct link doomed_link_new(void)
{
	struct link link = link_new(IBV_QPT_RC);

	link.a.may_fall_silent = true;
	link_connect(&link);
	return link;
}

struct ibv_sge sge_of(const struct end *end, size_t offset, u32 length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

void post(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	must(ibv_post_send(qp, &wr, &bad));
}

void post_send(const struct end *end, struct ibv_sge sge)
{
	post(end->qp, (struct ibv_send_wr){ .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND });
}

void post_receive(const struct end *end, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .wr_id = sge.addr, .sg_list = &sge, .num_sge = 1 }, *bad;

	must(ibv_post_recv(end->qp, &wr, &bad));
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	double end = seconds() + WAIT_SECONDS;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) != 1) {
		require(seconds() < end);
		usleep(100);
	}
	return wc;
}

struct ibv_wc await_status(struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	require_eq(wc.status, status);
	return wc;
}

struct ibv_wc await(struct ibv_cq *cq)
{
	return await_status(cq, IBV_WC_SUCCESS);
}

void await_event(struct ibv_context *context, enum ibv_event_type type)
{
	struct pollfd readable = { context->async_fd, POLLIN };
	struct ibv_async_event event;

	do {
		require_eq(poll(&readable, 1, 1000 * WAIT_SECONDS), 1);
		must(ibv_get_async_event(context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
}

enum ibv_wc_status reach(struct link *link, enum ibv_wr_opcode opcode, u32 rkey, u64 address,
			 u32 length)
{
	struct ibv_sge sge = sge_of(&link->b, 0, length);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode };

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = address;
		wr.wr.atomic.rkey = rkey;
	} else {
		wr.wr.rdma.remote_addr = address;
		wr.wr.rdma.rkey = rkey;
	}
	post(link->b.qp, wr);
	return next_completion(link->b.cq).status;
}

void require_reachable(struct link *link, u32 rkey, u64 address, u8 *bytes, u32 length)
{
	scramble(link->b.buffer, length);
	must(reach(link, IBV_WR_RDMA_WRITE, rkey, address, length));
	must(memcmp(bytes, link->b.buffer, length));
	scramble(bytes, length);
	must(reach(link, IBV_WR_RDMA_READ, rkey, address, length));
	must(memcmp(bytes, link->b.buffer, length));
}

void require_unreachable(struct link *link, enum ibv_wr_opcode opcode, u32 rkey, u64 address)
{
	require_eq(reach(link, opcode, rkey, address, 8), IBV_WC_REM_ACCESS_ERR);
	await_event(link->a.context, IBV_EVENT_QP_ACCESS_ERR);
	link_connect(link);
}

/* The mlx5_ib of Linux 7.3 refuses every default rule, so it gets one without conditions. */
struct ibv_flow *catch_all(struct ibv_qp *raw)
{
	struct ibv_flow_attr rule = {
		.type = is_on_stock() ? IBV_FLOW_ATTR_NORMAL : IBV_FLOW_ATTR_ALL_DEFAULT,
		.size = sizeof(rule),
		.port = PORT,
	};

	return must_get(ibv_create_flow(raw, &rule));
}
