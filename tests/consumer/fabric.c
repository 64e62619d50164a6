// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What only an InfiniBand port has. A subnet manager is running. */
#include <linux/delay.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include "link.h"

#define SERVICE cpu_to_be64(0x1234)

static void lids_and_levels(struct test *t)
{
	struct link link = link_new(t, IB_QPT_UD, SZ_4K);
	struct rdma_ah_attr address = own_address(t, 0), read;
	struct ib_sge sge = sge_of(t, link.source, GRH_BYTES, 200);
	const struct ib_grh *grh = (void *)link.target->bytes;

	for (address.sl = 0; address.sl < 16; address.sl++) {
		struct ib_ud_wr wr;
		struct ib_wc wc;

		address.ah_flags = address.sl % 2 ? IB_AH_GRH : 0;
		address.static_rate = address.sl % 3 ? IB_RATE_40_GBPS : IB_RATE_PORT_CURRENT;
		wr = datagram(&link, ah_new(t, address), &sge);
		must(t, rdma_query_ah(wr.ah, &read));
		require_eq(t, read.sl, address.sl);
		require_eq(t, read.ib.dlid, address.ib.dlid);
		/* mlx5_ib reports the card's own code. */
		require(t, read.static_rate == address.static_rate || is_on_stock(t));

		buffer_scramble(t, link.target);
		post_receive(t, link.b, sge_of(t, link.target, 0, SZ_4K), 0);
		must(t, ib_post_send(link.a->qp, &wr.wr, NULL));
		await(t, link.a, IB_WC_SEND);
		wc = await(t, link.b, IB_WC_RECV);
		require_arrived(t, &link, GRH_BYTES, 200);
		require_eq(t, wc.sl, address.sl);
		require_eq(t, wc.slid, address.ib.dlid);
		require_eq(t, !!(wc.wc_flags & IB_WC_GRH), address.sl % 2);
		require_eq(t, !memcmp(&grh->sgid, &address.grh.dgid, sizeof(grh->sgid)),
			   address.sl % 2);
	}
}

static void port_changes(struct test *t)
{
	struct ib_port_modify set = { .set_port_cap_mask = IB_PORT_BOOT_MGMT_SUP };
	struct ib_port_modify clear = { .clr_port_cap_mask = IB_PORT_BOOT_MGMT_SUP };
	struct ib_port_attr before, after;

	must(t, ib_query_port(t->device, PORT, &before));
	require(t, before.port_cap_flags & IB_PORT_CM_SUP);
	must(t, ib_modify_port(t->device, PORT, 0, &set));
	must(t, ib_query_port(t->device, PORT, &after));
	must(t, ib_modify_port(t->device, PORT, 0, &clear));
	require_eq(t, after.port_cap_flags, before.port_cap_flags | IB_PORT_BOOT_MGMT_SUP);
	must(t, ib_query_port(t->device, PORT, &after));
	require_eq(t, after.port_cap_flags, before.port_cap_flags);
}

struct watch {
	struct ib_event_handler handler;
	struct end end;
};

static void note_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	note_event(event, &container_of(handler, struct watch, handler)->end);
}

static void stop_watching(void *handler)
{
	ib_unregister_event_handler(handler);
}

static void link_events(struct test *t)
{
	struct watch *watch = test_alloc(t, sizeof(*watch));

	INIT_IB_EVENT_HANDLER(&watch->handler, t->device, note_port_event);
	ib_register_event_handler(&watch->handler);
	defer(t, stop_watching, &watch->handler);
	order(t, "unplug");
	await_event(t, &watch->end, IB_EVENT_PORT_ERR);
	order(t, "plug");
	await_event(t, &watch->end, IB_EVENT_PORT_ACTIVE);
}

struct inquiry {
	struct ib_sa_client client;
	struct completion answered;
	int status;
	struct sa_path_rec path;
};

/* The type is signed on older kernels. */
#ifdef HAVE_SIGNED_PATH_COUNT
#define path_count int
#else
#define path_count unsigned int
#endif

static void take_path(int status, struct sa_path_rec *path, path_count count, void *context)
{
	struct inquiry *inquiry = context;

	inquiry->status = status;
	if (!status)
		inquiry->path = *path;
	complete(&inquiry->answered);
}

static void end_inquiry(void *client)
{
	ib_sa_unregister_client(client);
}

static struct sa_path_rec *path_to_self(struct test *t)
{
	struct inquiry *inquiry = test_alloc(t, sizeof(*inquiry));
	struct rdma_ah_attr own = own_address(t, 0);
	struct sa_path_rec wish = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.sgid = own.grh.dgid,
		.dgid = own.grh.dgid,
		.numb_path = 1,
	};
	struct ib_sa_query *query;
	int tries = 100;

	init_completion(&inquiry->answered);
	ib_sa_register_client(&inquiry->client);
	defer(t, end_inquiry, &inquiry->client);
	/* The core needs a moment to find the manager again. */
	while (ib_sa_path_rec_get(&inquiry->client, t->device, PORT, &wish,
				  IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_DGID |
				  IB_SA_PATH_REC_NUMB_PATH, 10000, GFP_KERNEL, take_path, inquiry,
				  &query) < 0) {
		require(t, tries--);
		msleep(100);
	}
	wait_for_completion(&inquiry->answered);
	must(t, inquiry->status);
	require_eq(t, be32_to_cpu(sa_path_get_dlid(&inquiry->path)), own.ib.dlid);
	return &inquiry->path;
}

struct party {
	struct ib_cm_id *id, *request;
	unsigned long events;
	char said[8];
	struct end *end;
};

static int note_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct party *party = id->context;

	if (event->event == IB_CM_REQ_RECEIVED)
		party->request = id;
	if (event->private_data)
		memcpy(party->said, event->private_data, sizeof(party->said));
	/* The test reads the rest once it sees the bit. */
	smp_mb__before_atomic();
	set_bit(event->event, &party->events);
	return 0;
}

static void await_cm(struct test *t, struct party *party, enum ib_cm_event_type event)
{
	unsigned long deadline = jiffies + WAIT;

	while (!test_and_clear_bit(event, &party->events)) {
		require(t, time_before(jiffies, deadline));
		fsleep(1000);
	}
}

static void free_id(void *id)
{
	ib_destroy_cm_id(id);
}

static struct party *party_new(struct test *t, struct ib_cm_id *id)
{
	struct party *party = test_alloc(t, sizeof(*party));

	party->end = end_new(t, qp_wish(IB_QPT_RC));
	party->id = id ?: must_get(t, ib_create_cm_id(t->device, note_cm_event, party));
	party->id->context = party;
	defer(t, free_id, party->id);
	return party;
}

static void follow_cm(struct test *t, struct party *party, enum ib_qp_state first,
		      enum ib_qp_state last)
{
	enum ib_qp_state state;

	for (state = first; state <= last; state++) {
		struct ib_qp_attr attr = { .qp_state = state };
		int mask;

		must(t, ib_cm_init_qp_attr(party->id, &attr, &mask));
		must(t, ib_modify_qp(party->end->qp, &attr, mask));
	}
}

static struct party *call(struct test *t, struct party *listener, struct sa_path_rec *path,
			  struct party **callee)
{
	struct party *caller = party_new(t, NULL);
	struct ib_cm_req_param wish = {
		.primary_path = path,
		.service_id = SERVICE,
		.qp_type = IB_QPT_RC,
		.qp_num = caller->end->qp->qp_num,
		.responder_resources = 1,
		.initiator_depth = 1,
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
		.max_cm_retries = 3,
		.retry_count = 7,
	};

	must(t, ib_send_cm_req(caller->id, &wish));
	await_cm(t, listener, IB_CM_REQ_RECEIVED);
	*callee = party_new(t, listener->request);
	return caller;
}

static void connection_manager(struct test *t)
{
	struct party *listener = party_new(t, NULL), *caller, *callee;
	struct ib_cm_rep_param answer = { .responder_resources = 1, .initiator_depth = 1 };
	struct sa_path_rec *path = path_to_self(t);
	struct ib_rdma_wr write;
	struct ib_sge sge;
	struct link link;

	must(t, ib_cm_listen(listener->id, SERVICE));
	caller = call(t, listener, path, &callee);
	must(t, ib_send_cm_rej(callee->id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, "not now!", 8));
	await_cm(t, caller, IB_CM_REJ_RECEIVED);
	must(t, memcmp(caller->said, "not now!", 8));

	caller = call(t, listener, path, &callee);
	follow_cm(t, callee, IB_QPS_INIT, IB_QPS_RTS);
	answer.qp_num = callee->end->qp->qp_num;
	must(t, ib_send_cm_rep(callee->id, &answer));
	await_cm(t, caller, IB_CM_REP_RECEIVED);
	follow_cm(t, caller, IB_QPS_INIT, IB_QPS_RTS);
	must(t, ib_send_cm_rtu(caller->id, NULL, 0));
	await_cm(t, callee, IB_CM_RTU_RECEIVED);

	link = (struct link){ caller->end, callee->end, buffer_new(t, SZ_16K),
			      buffer_new(t, SZ_16K) };
	link.rkey = expose(t, link.b, link.target, ALL_ACCESS)->rkey;
	sge = sge_of(t, link.source, 0, SZ_16K);
	write = request(&link, IB_WR_RDMA_WRITE, &sge, 1);
	must(t, ib_post_send(link.a->qp, &write.wr, NULL));
	await(t, link.a, IB_WC_RDMA_WRITE);
	require_arrived(t, &link, 0, SZ_16K);

	must(t, ib_send_cm_dreq(caller->id, NULL, 0));
	await_cm(t, callee, IB_CM_DREQ_RECEIVED);
	must(t, ib_send_cm_drep(callee->id, NULL, 0));
	await_cm(t, caller, IB_CM_DREP_RECEIVED);
}

const struct test_case fabric_cases[] = {
	CASE(lids_and_levels),
	CASE(port_changes),
	CASE(link_events),
	CASE(connection_manager),
	{}
};
