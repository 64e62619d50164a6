// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* QP attributes and states, and the port. */
#include <linux/delay.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "link.h"

static struct ib_qp_attr query(struct test *t, struct end *end)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	must(t, ib_query_qp(end->qp, &attr, ~0, &init));
	return attr;
}

static void query_reads_back(struct test *t)
{
	struct rdma_ah_attr address = own_address(t, GID_V2_IPV4);
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_qp_attr attr = query(t, link.a);

	require_eq(t, attr.qp_state, IB_QPS_RTS);
	require_eq(t, attr.dest_qp_num, link.b->qp->qp_num);
	require_eq(t, attr.path_mtu, IB_MTU_1024);
	require_eq(t, attr.sq_psn, 0xfffff0);
	require_eq(t, attr.rq_psn, 0xfffff0);
	require_eq(t, attr.max_rd_atomic, 4);
	require_eq(t, attr.max_dest_rd_atomic, 4);
	require_eq(t, attr.min_rnr_timer, 12);
	require_eq(t, attr.timeout, 12);
	require_eq(t, attr.retry_cnt, 3);
	require_eq(t, attr.rnr_retry, 7);
	require_eq(t, attr.port_num, PORT);
	require(t, attr.qp_access_flags & IB_ACCESS_REMOTE_READ);
	require_eq(t, attr.cap.max_inline_data, link.a->granted.max_inline_data);
	require_eq(t, attr.ah_attr.grh.sgid_index, address.grh.sgid_index);
	must(t, memcmp(&attr.ah_attr.grh.dgid, &address.grh.dgid, sizeof(address.grh.dgid)));
}

static void rights_change_in_rts(struct test *t)
{
	struct ib_qp_attr attr = { .qp_access_flags = IB_ACCESS_REMOTE_WRITE };
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_sge sge = sge_of(t, link.source, 0, 8);
	struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, &sge, 1);

	must(t, ib_modify_qp(link.b->qp, &attr, IB_QP_ACCESS_FLAGS));
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
	wr.wr.opcode = IB_WR_RDMA_READ;
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await_status(t, link.a, IB_WC_REM_INV_REQ_ERR);
	await_event(t, link.b, IB_EVENT_QP_REQ_ERR);
	require_eq(t, query(t, link.b).qp_state, IB_QPS_ERR);
}

/* A target needs this event when the connection manager's last message is lost. */
static void first_packet_in_rtr(struct test *t)
{
	struct end *a = end_new(t, qp_wish(IB_QPT_RC)), *b = end_new(t, qp_wish(IB_QPT_RC));
	struct ib_send_wr send = { .opcode = IB_WR_SEND };

	end_raise(t, a, b, IB_QPS_RTS);
	end_raise(t, b, a, IB_QPS_RTR);
	post_receive(t, b, (struct ib_sge){}, 0);
	must(t, ib_post_send(a->qp, &send, NULL));
	await_event(t, b, IB_EVENT_COMM_EST);
	await(t, b, IB_WC_RECV);
}

static void lost_peer_times_out(struct test *t)
{
	struct link link = link_new(t, IB_QPT_RC, SZ_4K);
	struct ib_rdma_wr wr = request(&link, IB_WR_RDMA_WRITE, NULL, 0);

	undo_now(t, link.b->qp);
	must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
	await_status(t, link.a, IB_WC_RETRY_EXC_ERR);
}

struct port_watch {
	struct ib_event_handler handler;
	struct end end;
	atomic_t changes;
};

static void note_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct port_watch *watch = container_of(handler, struct port_watch, handler);

	if (event->event == IB_EVENT_PORT_ERR || event->event == IB_EVENT_PORT_ACTIVE)
		atomic_inc(&watch->changes);
	note_event(event, &watch->end);
}

static void stop_watching(void *handler)
{
	ib_unregister_event_handler(handler);
}

/* The state follows the carrier, and the addresses stay. */
static void port_follows_carrier(struct test *t)
{
	struct port_watch *watch = test_alloc(t, sizeof(*watch));
	const struct ib_gid_attr *gid;
	struct net_device *netdev;
	struct ib_port_attr port;

	need_roce(t);
	gid = must_get(t, (void *)rdma_get_gid_attr(t->device, PORT, GID_V2_IPV4));
	netdev = rcu_dereference_protected(gid->ndev, true);
	rdma_put_gid_attr(gid);
	INIT_IB_EVENT_HANDLER(&watch->handler, t->device, note_port_event);
	ib_register_event_handler(&watch->handler);
	defer(t, stop_watching, &watch->handler);

	netif_carrier_off(netdev);
	await_event(t, &watch->end, IB_EVENT_PORT_ERR);
	must(t, ib_query_port(t->device, PORT, &port));
	netif_carrier_on(netdev);
	require_eq(t, port.state, IB_PORT_DOWN);

	await_event(t, &watch->end, IB_EVENT_PORT_ACTIVE);
	must(t, ib_query_port(t->device, PORT, &port));
	require_eq(t, port.state, IB_PORT_ACTIVE);
	require_eq(t, port.active_mtu, IB_MTU_1024);
	require_eq(t, port.active_speed, IB_SPEED_EDR);
	require_eq(t, port.active_width, IB_WIDTH_4X);
	msleep(100);
	require_eq(t, atomic_read(&watch->changes), 2);
}

const struct test_case state_cases[] = {
	CASE(query_reads_back),
	CASE(rights_change_in_rts),
	CASE(first_packet_in_rtr),
	CASE(lost_peer_times_out),
	CASE(port_follows_carrier),
	{}
};
