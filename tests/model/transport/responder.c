// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/chance.h"
#include "card/performance.h"
#include "card/subnet.h"
#include "transport/fabric.h"
#include "transport/offload.h"
#include "transport/paging.h"
#include "transport/receive.h"
#include "transport/responder.h"
#include "transport/steering.h"

#define CQE_HAS_GRH BIT(28)
#define CQE_HEADER_SHIFT 24
#define CQE_HAS_VLAN 1

enum { HEADER_GRH, HEADER_IPV6, HEADER_IPV4 };

u32 packet_psn_count(const struct packet *packet, u32 mtu)
{
	return packet->operation->verb == VERB_READ ? MAX(howmany(packet->total, mtu), 1) : 1;
}

static bool by_chance(const struct qp *qp, u32 one_in_so_many)
{
	bool strikes = one_in_so_many && one_in(one_in_so_many);

	qp->object.card->counters->injected += strikes;
	return strikes;
}

/* Refuses a request. Only a reliable QP tells the sender, and it fails the QP. */
static enum reply refuse(struct qp *qp, enum reply reply)
{
	qp->inbound.open = false;
	if (reply == REPLY_ACCESS_ERROR)
		QP_COUNT(qp, resp_remote_access_errors);
	if (qp->service & SERVICE_RELIABLE) {
		qp_fail(qp, MLX5_QPC_STATE_ERR);
		event_raise_for(&qp->object, reply == REPLY_ACCESS_ERROR ? EVENT_ACCESS_ERROR :
									   EVENT_INVALID_REQUEST);
	}
	return reply;
}

static enum reply invalid(struct qp *qp, const char *why)
{
	broken(RULE_MESSAGE, object_culprit(&qp->object), "%s", why);
	return refuse(qp, REPLY_INVALID_REQUEST);
}

static enum reply fail_receive(struct qp *qp, enum outcome local, enum reply answer)
{
	receive_fail(qp, local);
	/* A DCT goes on, for its other senders. */
	if (qp->service == SERVICE_DCT)
		qp->inbound.open = false;
	else
		qp_fail(qp, MLX5_QPC_STATE_ERR);
	return answer;
}

static struct access remote_access(struct qp *qp, const struct packet *packet, enum right right)
{
	struct access access = qp_access(qp, qp->service == SERVICE_XRC ? qp->srq->pd : qp_pd(qp));

	access.right = right;
	access.key = packet->rkey;
	access.address = packet->address;
	access.length = packet->total;
	return access;
}

static u8 cqe_opcode(const struct operation *operation)
{
	static const u8 sends[] = {
		[EXTRA_NONE] = MLX5_CQE_RESP_SEND,
		[EXTRA_IMMEDIATE] = MLX5_CQE_RESP_SEND_IMM,
		[EXTRA_INVALIDATE] = MLX5_CQE_RESP_SEND_INV,
	};

	return operation->verb == VERB_WRITE ? MLX5_CQE_RESP_WR_IMM : sends[operation->extra];
}

void packet_write_grh(const struct card *card, const struct packet *packet, u8 *grh)
{
	if (is_infiniband(card) && !packet->path.has_grh)
		fill_with_junk(grh, GRH_BYTES);
	else
		path_write_grh(packet->source, &packet->path, packet->length, grh);
}

void packet_describe(const struct card *card, const struct packet *packet, struct mlx5_cqe64 *cqe)
{
	const struct gid_entry *source = packet->source;
	const struct path *path = &packet->path;
	u32 header = source->ipv4 ? HEADER_IPV4 : source->version == ROCE_V2 ? HEADER_IPV6 :
									       HEADER_GRH;

	cqe->imm_inval_pkey = packet->operation->extra ? packet->extra : htobe32(path->pkey);
	if (is_infiniband(card)) {
		cqe->flags_rqpn = htobe32(path->has_grh * CQE_HAS_GRH |
					  path->level << CQE_HEADER_SHIFT | packet->source_qpn);
		cqe->slid = htobe16(packet->source_lid);
		cqe->ml_path = fabric_path_bits(card, path->lid);
		return;
	}
	cqe->flags_rqpn = htobe32(CQE_HAS_GRH | header << CQE_HEADER_SHIFT | packet->source_qpn);
	cqe->ml_path = 0;
	cqe->l4_hdr_type_etc = source->has_vlan ? CQE_HAS_VLAN : 0;
	if (source->has_vlan)
		cqe->vlan_info = htobe16(path->priority << 13 | source->vlan);
}

static void complete(struct qp *qp, const struct packet *packet, bool payload_in_cqe)
{
	struct wide_cqe entry;

	cqe_begin(&entry, qp, cqe_opcode(packet->operation), qp->inbound.receive.counter);
	packet_describe(qp->object.card, packet, &entry.cqe);
	entry.cqe.byte_cnt = htobe32(qp->inbound.received);
	entry.cqe.hds_ip_ext = 0;
	if (QPC(qp, ulp_stateless_offload_mode))
		entry.cqe.hds_ip_ext = offload_good_checksums(LINK_IPOIB, packet->payload,
							      packet->length);
	if (payload_in_cqe)
		cqe_set_payload(&entry, packet->payload, packet->length);
	receive_complete(qp, &entry, packet->solicited);
}

static enum reply take_send(struct qp *qp, struct packet *packet)
{
	u32 grh_bytes = qp->service & SERVICE_DATAGRAM ? GRH_BYTES : 0;
	u32 cqe_room = cqe_payload_limit(qp_receive_cq(qp), QPC(qp, cs_res));
	bool in_cqe = cqe_room && !grh_bytes && packet->total <= cqe_room;
	struct inbound *inbound = &qp->inbound;
	u8 grh[GRH_BYTES];
	struct sgl sgl;

	if (!receive_take(qp) || by_chance(qp, qp->object.card->trouble.unready_receivers)) {
		QP_COUNT(qp, out_of_buffer);
		return REPLY_NOT_READY;
	}
	sgl = receive_sgl(qp);
	if (inbound->received + grh_bytes + packet->length > sgl.length) {
		broken(RULE_MESSAGE, sgl.owner.culprit, "%llu bytes came for a receive of %llu",
		       packet->total + grh_bytes, sgl.length);
		return fail_receive(qp, OUTCOME_LOCAL_LENGTH, REPLY_INVALID_REQUEST);
	}

	if (!in_cqe && paging_stalls_receive(qp, &sgl, grh_bytes + packet->length)) {
		if (qp->srq && packet->first && qp->object.card->trouble.returns_receives) {
			qp->object.card->counters->injected++;
			receive_fail(qp, OUTCOME_RETURNED);
		}
		return REPLY_NOT_READY;
	}
	if (grh_bytes)
		packet_write_grh(qp->object.card, packet, grh);
	if (!in_cqe &&
	    !(sgl_scatter(&sgl, 0, grh, grh_bytes) &&
	      sgl_scatter(&sgl, inbound->received + grh_bytes, packet->payload, packet->length)))
		return fail_receive(qp, OUTCOME_SCATTER_REFUSED, REPLY_OPERATION_ERROR);
	inbound->received += grh_bytes + packet->length;
	if (!packet->last)
		return REPLY_ACK;

	if (packet->operation->extra == EXTRA_INVALIDATE) {
		struct access access = sgl.owner;

		access.key = be32toh(packet->extra);
		if (!mkey_invalidate_remotely(&access))
			return fail_receive(qp, OUTCOME_SCATTER_REFUSED, REPLY_ACCESS_ERROR);
	}
	complete(qp, packet, in_cqe);
	return REPLY_ACK;
}

static enum reply take_write(struct qp *qp, struct packet *packet)
{
	struct access access = remote_access(qp, packet, RIGHT_REMOTE_WRITE);
	bool completes = packet->last && packet->operation->extra;

	if (!QPC(qp, rwe))
		return invalid(qp, "the QP does not allow remote writes");
	if (packet->first && !mkey_check(&access))
		return refuse(qp, REPLY_ACCESS_ERROR);
	if (paging_stalls_rdma(qp, access, qp->inbound.received, packet->length) ||
	    (completes && !receive_take(qp)))
		return REPLY_NOT_READY;

	access.address += qp->inbound.received;
	access.length = packet->length;
	if (!mkey_write(&access, packet->payload))
		return refuse(qp, REPLY_ACCESS_ERROR);
	qp->inbound.received += packet->length;
	if (completes)
		complete(qp, packet, false);
	return REPLY_ACK;
}

static enum reply take_read(struct qp *qp, struct packet *packet)
{
	struct access access = remote_access(qp, packet, RIGHT_REMOTE_READ);

	if (!QPC(qp, rre))
		return invalid(qp, "the QP does not allow remote reads");
	if (paging_stalls_rdma(qp, access, 0, access.length))
		return REPLY_NOT_READY;
	return mkey_read(&access, packet->response) ? REPLY_ACK : refuse(qp, REPLY_ACCESS_ERROR);
}

static u64 apply_atomic(const struct packet *packet, u64 value)
{
	bool masked = packet->operation->masked;
	u64 first = load64(packet->operands), second = load64(packet->operands + 8);
	u64 swapped, compared;

	if (packet->operation->verb == VERB_FETCH_ADD) {
		/* No carry leaves a bit that ends a field. */
		u64 ends = masked ? second : 0;

		return ((value & ~ends) + (first & ~ends)) ^ ((value ^ first) & ends);
	}
	swapped = masked ? load64(packet->operands + 16) : ~0ULL;
	compared = masked ? load64(packet->operands + 24) : ~0ULL;
	return (value ^ second) & compared ? value : (value & ~swapped) | (first & swapped);
}

static enum reply take_atomic(struct qp *qp, struct packet *packet)
{
	struct access access = remote_access(qp, packet, RIGHT_ATOMIC);
	bool host_order = ATOMIC_CAP(qp->object.card, atomic_req_8B_endianness_mode);
	u64 value;

	if (!QPC(qp, rae))
		return invalid(qp, "the QP does not allow remote atomics");
	if (packet->operation->masked && QPC(qp, atomic_mode) == MLX5_QPC_ATOMIC_MODE_IB_SPEC)
		return invalid(qp, "the QP does not allow masked atomics");
	if (packet->address % ATOMIC_BYTES)
		return invalid(qp, "an atomic's address is not aligned");
	if (paging_stalls_rdma(qp, access, 0, access.length))
		return REPLY_NOT_READY;
	if (!mkey_read(&access, packet->response))
		return refuse(qp, REPLY_ACCESS_ERROR);

	memcpy(&value, packet->response, sizeof(value));
	value = host_order ? apply_atomic(packet, value) :
			     htobe64(apply_atomic(packet, be64toh(value)));
	return mkey_write(&access, &value) ? REPLY_ACK : refuse(qp, REPLY_ACCESS_ERROR);
}

static enum reply (*const takers[])(struct qp *qp, struct packet *packet) = {
	[VERB_SEND] = take_send,
	[VERB_WRITE] = take_write,
	[VERB_READ] = take_read,
	[VERB_COMPARE_SWAP] = take_atomic,
	[VERB_FETCH_ADD] = take_atomic,
};

static bool has_qkey(const struct qp *qp, const struct packet *packet)
{
	struct card *card = qp->object.card;

	if (packet->qkey == QPC(qp, q_key))
		return true;
	SET_PORT_INFO(card, q_key_violations, MIN(PORT_INFO(card, q_key_violations) + 1, MASK(16)));
	return false;
}

static void count_request(const struct qp *qp, enum verb verb)
{
	if (verb == VERB_WRITE)
		QP_COUNT(qp, rx_write_requests);
	else if (verb == VERB_READ)
		QP_COUNT(qp, rx_read_requests);
	else if (verb != VERB_SEND)
		QP_COUNT(qp, rx_atomic_requests);
}

static bool expects(const struct qp *qp, const struct packet *packet)
{
	if (qp->state != MLX5_QPC_STATE_RTR && qp->state != MLX5_QPC_STATE_RTS &&
	    qp->state != MLX5_QPC_STATE_SQER)
		return false;
	if (is_infiniband(qp->object.card) && !fabric_admits(qp, &packet->path))
		return false;
	if (qp->service & (SERVICE_UD | SERVICE_GSI | SERVICE_UNDERLAY))
		return packet->service & (SERVICE_UD | SERVICE_GSI) && has_qkey(qp, packet);
	if (qp->service == SERVICE_SMI)
		return packet->service == SERVICE_SMI;
	if (qp->service == SERVICE_DCT)
		return packet->service == SERVICE_DCI && packet->dc_key == QPC(qp, dc_access_key);
	if (packet->service != qp->service)
		return false;
	/* UC starts afresh with each message. */
	if (qp->service == SERVICE_UC && packet->first)
		return true;
	return packet->psn == QPC(qp, next_rcv_psn) && packet->first != qp->inbound.open;
}

static bool bind_xrc_srq(struct qp *qp, u32 number)
{
	struct srq *srq = object_find(qp->object.card, KIND_XRC_SRQ, number);

	if (qp->srq)
		return qp->srq == srq;
	if (!srq || srq->xrcd != QPC(qp, xrcd))
		return false;
	object_use(&qp->object, &srq->object);
	qp->srq = srq;
	return true;
}

enum reply responder_receive(struct qp *qp, struct packet *packet)
{
	enum reply reply;

	if (!card_has_dma(qp->object.card) || !expects(qp, packet) ||
	    by_chance(qp, qp->object.card->trouble.lost_packets))
		return REPLY_NONE;
	port_count(qp->object.card, packet->path.qpn == MULTICAST_QPN ? MULTICAST_IN : UNICAST_IN,
		   packet->length);
	if (qp->service == SERVICE_UNDERLAY) {
		ipoib_receive(qp, packet);
		return REPLY_ACK;
	}
	if (qp->service & SERVICE_CONNECTED && qp->state == MLX5_QPC_STATE_RTR &&
	    !qp->established) {
		qp->established = true;
		event_raise_for(&qp->object, EVENT_COMM_ESTABLISHED);
	}
	if (packet->length > qp_mtu(qp) || (!packet->last && packet->length < qp_mtu(qp)))
		return invalid(qp, "the two QPs have different MTUs");
	if (packet->reads_in_flight > BIT(QPC(qp, log_rra_max)))
		return invalid(qp, "more reads are in flight than the QP has room for");

	if (qp->service == SERVICE_XRC && !bind_xrc_srq(qp, packet->srq))
		return invalid(qp, "the message names no SRQ of the XRC domain");

	if (qp->service == SERVICE_DCT && !packet->first &&
	    (!qp->inbound.open || qp->inbound.sender != packet->sender))
		return REPLY_START_AGAIN;
	if (packet->first)
		qp->inbound = (struct inbound){ .sender = packet->sender,
						.receive = qp->inbound.receive };
	packet->not_ready_timer = QPC(qp, min_rnr_nak);
	reply = takers[packet->operation->verb](qp, packet);
	if (!qp->inbound.receive.taken)
		receive_abandon(qp);
	if (reply == REPLY_ACK) {
		if (packet->last)
			count_request(qp, packet->operation->verb);
		qp->inbound.open = !packet->last;
		SET(qpc, qp->context, next_rcv_psn,
		    packet->psn + packet_psn_count(packet, qp_mtu(qp)));
	}
	return reply;
}
