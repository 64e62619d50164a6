// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating, querying and destroying QPs. */
#include "firmware/firmware.h"
#include "transport/engine.h"

enum { RQ_OWN, RQ_SHARED, RQ_NONE = 3 };
enum { OFFLOADS_NONE, OFFLOADS_BASIC, OFFLOADS_ENHANCED };

static const enum service services[256] = {
	[MLX5_QPC_ST_RC] = SERVICE_RC,
	[MLX5_QPC_ST_UC] = SERVICE_UC,
	[MLX5_QPC_ST_UD] = SERVICE_UD,
	[MLX5_QPC_ST_XRC] = SERVICE_XRC,
	[MLX5_QPC_ST_DCI] = SERVICE_DCI,
	[MLX5_QPC_ST_QP0] = SERVICE_SMI,
	[MLX5_QPC_ST_QP1] = SERVICE_GSI,
	[MLX5_QPC_ST_REG_UMR] = SERVICE_UMR,
};

static u32 *management_slot(const struct qp *qp)
{
	return &qp->object.card->port.management_qpns[qp->service == SERVICE_GSI];
}

static bool features_are_offered(struct command *command, const struct qp *qp)
{
	const struct card *card = command->card;

	if (QPC(qp, pm_state) != MLX5_QPC_PM_STATE_MIGRATED)
		return refuse(command, RULE_FIELD_VALUE, "a new QP's path is migrated");
	if (qp->service & SERVICE_MANAGEMENT && object_find(card, KIND_QP, *management_slot(qp)))
		return refuse(command, RULE_OBJECT_IN_USE, "the port has such a QP already");

	if (command->uid && (QPC(qp, fre) || QPC(qp, rlky) ||
			     qp->service & (SERVICE_MANAGEMENT | SERVICE_UMR | SERVICE_UNDERLAY)))
		return refuse(command, RULE_CONTEXT, "only the kernel may have such a QP");

	return offered(command, "that service type", true, qp->service) &&
	       offered(command, "DC", qp->service == SERVICE_DCI, CAP(card, dct)) &&
	       command_agree_ece(command, GET(create_qp_in, command->in, ece)) &&
	       offered(command, "QP0", qp->service == SERVICE_SMI, is_infiniband(card)) &&
	       offered(command, "that kind of RQ", true,
		       QPC(qp, rq_type) <= RQ_SHARED || QPC(qp, rq_type) == RQ_NONE) &&
	       offered(command, "WQE signatures", QPC(qp, wq_signature), CAP(card, wq_signature)) &&
	       offered(command, "blocking multicast loopback", QPC(qp, block_lb_mc),
		       CAP(card, block_lb_mc)) &&
	       offered(command, "IPoIB offloads", QPC(qp, ulp_stateless_offload_mode),
		       qp->service == SERVICE_UNDERLAY ? CAP(card, ipoib_enhanced_offloads) :
							 CAP(card, ipoib_basic_offloads)) &&
	       offered(command, "a source QP number", QPC(qp, deth_sqpn),
		       CAP(card, set_deth_sqpn)) &&
	       offered(command, "that timestamp format",
		       QPC(qp, ts_format) > GET(create_qp_in, command->in, wq_umem_valid),
		       ROCE_CAP(card, qp_ts_format)) &&
	       offered(command, "scatter to CQE", QPC(qp, cs_req) || QPC(qp, cs_res),
		       CAP(card, sctr_data_cqe));
}

static bool take_queues(struct command *command, struct qp *qp)
{
	const struct card *card = command->card;
	u64 max_size = BIT(CAP(card, log_max_qp_sz));
	struct place record = { QPC(qp, dbr_umem_valid), UNNAMED(command->in, QP_RECORD_UMEM),
				QPC(qp, dbr_addr) };
	struct place ring = { GET(create_qp_in, command->in, wq_umem_valid),
			      GET(create_qp_in, command->in, wq_umem_id),
			      GET(create_qp_in, command->in, wq_umem_offset) };

	if (QPC(qp, rq_type) == RQ_OWN) {
		qp->rq.entries = BIT(QPC(qp, log_rq_size));
		qp->rq.stride = SEGMENT_BYTES << QPC(qp, log_rq_stride);
	}
	qp->sq.offset = qp->rq.entries * qp->rq.stride;
	qp->sq.blocks = QPC(qp, no_sq) ? 0 : BIT(QPC(qp, log_sq_size));
	qp->ring = ring_of(QPC(qp, log_page_size), QPC(qp, page_offset),
			   qp->sq.offset + qp->sq.blocks * BLOCK_BYTES);

	if (qp->sq.offset % BLOCK_BYTES)
		return refuse(command, RULE_FIELD_VALUE, "an RQ of %u bytes is less than a block",
			      qp->sq.offset);
	return within(command, "the SQ size", qp->sq.blocks, max_size) &&
	       within(command, "the RQ size", qp->rq.entries, max_size) &&
	       within(command, "the RQ stride", qp->rq.stride, CAP(card, max_wqe_sz_rq)) &&
	       /* An XRC target has no queue, and needs no record. */
	       ((!qp->ring.length && !record.offset && !record.is_in_umem) ||
		command_take_record(command, &qp->record, record, 2 * COUNTER_BYTES)) &&
	       command_take_ring(command, &qp->ring, ring, OFFSET(create_qp_in, pas));
}

/* Even a number that a driver's QP has no use for must name a live object, of any uid. */
static void take_placeholder(struct command *command, enum kind kind, u32 number)
{
	u16 uid = command->uid;

	if (command->object->is_in_umem)
		return;
	command->uid = 0;
	command_use(command, kind, number);
	command->uid = uid;
}

static bool take_references(struct command *command, struct qp *qp)
{
	bool is_xrc = qp->service == SERVICE_XRC;
	struct object *pd;

	qp->send_cq = command_use(command, KIND_CQ, QPC(qp, cqn_snd));
	qp->receive_cq = command_use(command, KIND_CQ, QPC(qp, cqn_rcv));
	/* mlx5_ib gives a DCI, which never receives, its own SRQ. */
	if (QPC(qp, rq_type) == RQ_SHARED && !is_xrc && qp->service != SERVICE_DCI)
		qp->srq = command_use(command, KIND_RMP, QPC(qp, srqn_rmpn_xrqn));
	else
		take_placeholder(command, is_xrc ? KIND_XRC_SRQ : KIND_RMP,
				 QPC(qp, srqn_rmpn_xrqn));
	if (is_xrc)
		command_use(command, KIND_XRCD, QPC(qp, xrcd));
	else if (CAP(command->card, xrc))
		take_placeholder(command, KIND_XRCD, QPC(qp, xrcd));
	pd = qp->service == SERVICE_UMR ? NULL : command_use(command, KIND_PD, qp_pd(qp));
	if (pd && qp->sq.blocks && !QPC(qp, fre))
		pd->serves_a_process = true;
	if (qp->sq.blocks)
		command_use(command, KIND_UAR, QPC(qp, uar_page));
	return !command->status;
}

static void create_qp(struct command *command)
{
	struct qp *qp = command_create(command, sizeof(*qp));

	if (!qp)
		return;
	memcpy(qp->context, AT(create_qp_in, command->in, qpc), sizeof(qp->context));
	qp->service = services[QPC(qp, st)];
	if (qp->service == SERVICE_UD && QPC(qp, ulp_stateless_offload_mode) == OFFLOADS_ENHANCED)
		qp->service = SERVICE_UNDERLAY;
	engine_adopt(qp);
	command->card->counters->privileged_qps += !command->uid && (QPC(qp, fre) || QPC(qp, rlky));
	if (features_are_offered(command, qp) && qp->service != SERVICE_UNDERLAY &&
	    take_queues(command, qp) && take_references(command, qp) &&
	    qp->service & SERVICE_MANAGEMENT)
		*management_slot(qp) = qp->object.number;
}

struct qp *command_underlay(struct command *command, u32 qpn)
{
	struct qp *qp = object_find(command->card, KIND_QP, qpn);

	if (qp && qp->service == SERVICE_UNDERLAY)
		return qp;
	refuse(command, RULE_OBJECT_EXISTS, "there is no underlay QP %#x", qpn);
	return NULL;
}

static void query_qp(struct command *command)
{
	const struct qp *qp = (struct qp *)command->object;
	u8 *qpc = AT(query_qp_out, command->out, qpc);

	if (!output_holds(command, OFFSET(query_qp_out, qpc) + BYTES(qpc)))
		return;
	memcpy(qpc, qp->context, sizeof(qp->context));
	SET(qpc, qpc, state, qp->state);
	SET(qpc, qpc, hw_sq_wqebb_counter, qp->sq.fetched);
	SET(qpc, qpc, hw_rq_counter, qp->rq.taken);
}

static void destroy_qp(struct command *command)
{
	struct qp *qp = (struct qp *)command->object;

	engine_check_idle(qp);
	if (qp->service & SERVICE_MANAGEMENT)
		*management_slot(qp) = 0;
	destroy_object(command);
}

const struct command_type qp_commands[] = {
	RUNNING(CREATE_QP, create_qp, create_qp, KIND_QP),
	ON(QUERY_QP, query_qp, query_qp, KIND_QP, qpn),
	ON(DESTROY_QP, destroy_qp, destroy_qp, KIND_QP, qpn),
	{}
};
