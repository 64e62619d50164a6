// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A storage network's whole life: memory of each kind, and the connection manager. */
#include <linux/inet.h>
#include <linux/vmalloc.h>
#include <rdma/rdma_cm.h>

#include "link.h"

#define PAGES 5
#define REJECTED_BY_CONSUMER 28

/* One side's identifier, and the last event on it. */
struct station {
	struct rdma_cm_id *id, *request;
	struct completion changed;
	unsigned long events;
	int status;
	char private_data[8];
	struct end end;
};

static int note_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct station *station = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		station->request = id;
	if (param->private_data_len >= sizeof(station->private_data))
		memcpy(station->private_data, param->private_data, sizeof(station->private_data));
	station->status = event->status;
	set_bit(event->event, &station->events);
	complete(&station->changed);
	return 0;
}

static void await_cm(struct test *t, struct station *station, enum rdma_cm_event_type event)
{
	while (!test_and_clear_bit(event, &station->events))
		require(t, wait_for_completion_timeout(&station->changed, WAIT));
}

static void free_id(void *id)
{
	rdma_destroy_id(id);
}

static void free_cm_qp(void *station)
{
	rdma_destroy_qp(((struct station *)station)->id);
}

/* Makes an identifier, unless a connection request has brought one. */
static struct station *station_new(struct test *t, struct rdma_cm_id *id)
{
	struct station *station = test_alloc(t, sizeof(*station));

	init_completion(&station->changed);
	station->id = id ?: must_get(t, rdma_create_id(&init_net, note_cm_event, station,
						       RDMA_PS_TCP, IB_QPT_RC));
	station->id->context = station;
	defer(t, free_id, station->id);
	return station;
}

static void add_qp(struct test *t, struct station *station)
{
	struct ib_qp_init_attr wish = qp_wish(IB_QPT_RC);

	station->end.cq = cq_new(t, &station->end, 256);
	wish.send_cq = station->end.cq;
	wish.recv_cq = station->end.cq;
	must(t, rdma_create_qp(station->id, t->pd, &wish));
	station->end.qp = station->id->qp;
	defer(t, free_cm_qp, station);
}

static struct rdma_conn_param saying(const char word[8])
{
	return (struct rdma_conn_param){
		.private_data = word, .private_data_len = 8, .responder_resources = 1,
		.initiator_depth = 1, .retry_count = 7, .rnr_retry_count = 7,
	};
}

/* Returns the caller, and sets @callee to the listener's side of the request. */
static struct station *call(struct test *t, struct station *listener, struct station **callee)
{
	struct sockaddr *address = (void *)&listener->id->route.addr.src_addr;
	struct station *caller = station_new(t, NULL);
	struct rdma_conn_param param = saying("knocking");

	must(t, rdma_resolve_addr(caller->id, NULL, address, 5000));
	await_cm(t, caller, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(t, rdma_resolve_route(caller->id, 5000));
	await_cm(t, caller, RDMA_CM_EVENT_ROUTE_RESOLVED);
	add_qp(t, caller);
	must(t, rdma_connect(caller->id, &param));
	await_cm(t, listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	*callee = station_new(t, listener->request);
	must(t, memcmp(listener->private_data, "knocking", 8));
	return caller;
}

static void require_state(struct test *t, struct end *end, enum ib_qp_state state)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	must(t, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init));
	require_eq(t, attr.qp_state, state);
}

struct virtual_memory {
	struct ib_device *device;
	struct scatterlist sgl[PAGES];
	u8 *bytes;
	int mapped;
};

static void free_virtual_memory(void *object)
{
	struct virtual_memory *memory = object;

	if (memory->mapped)
		ib_dma_unmap_sg(memory->device, memory->sgl, PAGES, DMA_TO_DEVICE);
	vfree(memory->bytes);
}

/* Scattered pages under one key, and physically contiguous memory under the PD's. */
static void move_memory(struct test *t, struct link *link)
{
	struct virtual_memory *memory = test_alloc(t, sizeof(*memory));
	struct ib_mr *mr = mr_new(t, IB_MR_TYPE_MEM_REG, PAGES);
	struct ib_reg_wr reg = registration(mr, 0);
	struct ib_sge sge = sge_of(t, link->source, 0, PAGES * PAGE_SIZE);
	struct ib_rdma_wr write = request(link, IB_WR_RDMA_WRITE, &sge, 1);
	int i;

	must(t, ib_post_send(link->a->qp, &write.wr, NULL));
	await(t, link->a, IB_WC_RDMA_WRITE);
	require_arrived(t, link, 0, sge.length);

	memory->device = t->device;
	memory->bytes = must_get(t, vmalloc(sge.length));
	defer(t, free_virtual_memory, memory);
	prandom_bytes_state(&t->random, memory->bytes, sge.length);
	sg_init_table(memory->sgl, PAGES);
	for (i = 0; i < PAGES; i++)
		sg_set_page(&memory->sgl[i], vmalloc_to_page(memory->bytes + i * PAGE_SIZE),
			    PAGE_SIZE, 0);
	memory->mapped = ib_dma_map_sg(t->device, memory->sgl, PAGES, DMA_TO_DEVICE);
	require(t, memory->mapped);
	require_eq(t, ib_map_mr_sg(mr, memory->sgl, memory->mapped, NULL, PAGE_SIZE),
		   memory->mapped);
	mr->iova = (uintptr_t)memory->bytes;
	sge = (struct ib_sge){ mr->iova, mr->length, mr->lkey };
	reg.wr.next = &write.wr;
	must(t, ib_post_send(link->a->qp, &reg.wr, NULL));
	await(t, link->a, IB_WC_REG_MR);
	await(t, link->a, IB_WC_RDMA_WRITE);
	must(t, memcmp(link->target->bytes, memory->bytes, sge.length));
}

static void whole_life(struct test *t)
{
	struct station *listener = station_new(t, NULL), *caller, *callee;
	struct rdma_ah_attr own = own_address(t, GID_V2_IPV4);
	struct rdma_conn_param param = saying("welcome!");
	struct sockaddr_in6 address = {};
	struct ib_port_attr port;
	struct link link;
	int err;

	need_roce(t);
	must(t, ib_query_port(t->device, PORT, &port));
	require_eq(t, port.state, IB_PORT_ACTIVE);
	rdma_gid2ip((void *)&address, &own.grh.dgid);
	must(t, rdma_bind_addr(listener->id, (void *)&address));
	must(t, rdma_listen(listener->id, 1));

	caller = call(t, listener, &callee);
	must(t, rdma_reject(callee->id, "not now!", 8, REJECTED_BY_CONSUMER));
	await_cm(t, caller, RDMA_CM_EVENT_REJECTED);
	require_eq(t, caller->status, REJECTED_BY_CONSUMER);
	must(t, memcmp(caller->private_data, "not now!", 8));

	caller = call(t, listener, &callee);
	add_qp(t, callee);
	post_receive(t, &callee->end, (struct ib_sge){}, 7);
	rdma_lock_handler(callee->id);
	err = rdma_accept(callee->id, &param);
	rdma_unlock_handler(callee->id);
	must(t, err);
	await_cm(t, caller, RDMA_CM_EVENT_ESTABLISHED);
	await_cm(t, callee, RDMA_CM_EVENT_ESTABLISHED);
	must(t, memcmp(caller->private_data, "welcome!", 8));
	require_state(t, &caller->end, IB_QPS_RTS);

	link = (struct link){ &caller->end, &callee->end, buffer_new(t, PAGES * PAGE_SIZE),
			      buffer_new(t, PAGES * PAGE_SIZE) };
	link.rkey = expose(t, link.b, link.target, ALL_ACCESS)->rkey;
	move_memory(t, &link);

	must(t, ib_req_notify_cq(link.b->cq, IB_CQ_NEXT_COMP));
	must(t, rdma_disconnect(caller->id));
	await_cm(t, callee, RDMA_CM_EVENT_DISCONNECTED);
	must(t, rdma_disconnect(callee->id));
	await_cm(t, caller, RDMA_CM_EVENT_DISCONNECTED);
	require_state(t, link.b, IB_QPS_ERR);
	require_notifications(t, link.b, 1);
	require_eq(t, await_status(t, link.b, IB_WC_WR_FLUSH_ERR).wr_id, 7);
}

const struct test_case life_cases[] = {
	CASE(whole_life),
	{}
};
