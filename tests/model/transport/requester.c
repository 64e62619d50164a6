// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/performance.h"
#include "card/subnet.h"
#include "transport/datagram.h"
#include "transport/fabric.h"
#include "transport/paging.h"
#include "transport/requester.h"

#define RETRY_FOR_EVER 7
#define QKEY_FROM_CONTEXT BIT(31)

static u32 source_qpn(const struct qp *qp)
{
	if (qp->service & SERVICE_MANAGEMENT)
		return qp->service == SERVICE_GSI ? GSI_WIRE_QPN : SMI_WIRE_QPN;
	return QPC(qp, deth_sqpn) ?: qp->object.number;
}

static struct packet packet_of(const struct wqe *wqe)
{
	const struct qp *qp = wqe->qp->underlay ?: wqe->qp;
	struct packet packet = {
		.path = wqe->av ? path_of_av(wqe->av) : path_of_context(qp->context),
		.service = qp->service == SERVICE_UNDERLAY ? SERVICE_UD : qp->service,
		.operation = wqe->operation,
		.source_qpn = source_qpn(qp),
		.solicited = wqe->control.fm_ce_se & MLX5_WQE_CTRL_SOLICITED,
		.extra = wqe->control.imm,
		.total = wqe->sgl.length,
		.srq = wqe->remote_srq,
		.operands = wqe->operands,
		.response = wqe->response,
		.reads_in_flight = wqe->response ? qp->sq.reads_in_flight + 1 : 0,
	};

	packet.source = path_source(qp, &packet.path);
	packet.source_lid = fabric_source_lid(qp->object.card, &packet.path);
	packet.path.pkey = subnet_pkey(qp->object.card, QP_PATH(qp, pkey_index));
	if (wqe->av) {
		packet.dc_key = be64toh(wqe->av->key.dc_key);
		packet.sender = qp;
		packet.qkey = be32toh(wqe->av->key.qkey.qkey);
		if (packet.qkey & QKEY_FROM_CONTEXT)
			packet.qkey = QPC(qp, q_key);
	}
	if (wqe->remote) {
		packet.address = be64toh(wqe->remote->raddr);
		packet.rkey = be32toh(wqe->remote->rkey);
	}
	return packet;
}

/* The InfiniBand scale runs 10, 20, 30, 40, 60, 80, 120 us and so on, and 0 is the longest. */
static u64 not_ready_delay(unsigned int code)
{
	code = code ?: 32;
	if (code == 1)
		return 10 * MICROSECOND;
	return (code % 2 ? 15 : 10) * MICROSECOND << code / 2;
}

/* Returns false when the queue has paused, and true when the WQE has failed. */
static bool retry_or_fail(struct wqe *wqe, const struct packet *packet, enum reply reply)
{
	static const enum outcome outcomes[] = {
		[REPLY_NONE] = OUTCOME_TIMED_OUT,
		[REPLY_NOT_READY] = OUTCOME_NEVER_READY,
		[REPLY_INVALID_REQUEST] = OUTCOME_REMOTE_INVALID,
		[REPLY_ACCESS_ERROR] = OUTCOME_REMOTE_ACCESS,
		[REPLY_OPERATION_ERROR] = OUTCOME_REMOTE_OPERATION,
	};
	struct qp *qp = wqe->qp;
	unsigned int timeout = QP_PATH(qp, ack_timeout);

	if (reply == REPLY_NOT_READY)
		QP_COUNT(qp, rnr_nak_retry_err);
	if (reply == REPLY_NONE)
		QP_COUNT(qp, local_ack_timeout_err);
	if (reply == REPLY_NOT_READY && (QPC(qp, rnr_retry) == RETRY_FOR_EVER ||
					 qp->sq.not_ready_naks++ < QPC(qp, rnr_retry))) {
		qp->sq.paused_until = now() + not_ready_delay(packet->not_ready_timer);
		return false;
	}
	if (reply == REPLY_NONE && (!timeout || qp->sq.timeouts++ < QPC(qp, retry_count))) {
		qp->sq.paused_until = timeout ? now() + (4096ULL << timeout) : NEVER;
		return false;
	}
	if (reply == REPLY_NONE || reply == REPLY_NOT_READY)
		broken(RULE_DELIVERY, wqe_culprit(wqe), "QP %#x %s PSN %#x", packet->path.qpn,
		       reply == REPLY_NONE ? "never answered" : "had no receive for", packet->psn);
	wqe->outcome = outcomes[reply];
	return true;
}

static bool gather_packet(struct wqe *wqe, struct packet *packet, u8 *payload)
{
	u64 left = wqe->response ? 0 : packet->total - wqe->sent;

	packet->payload = payload;
	packet->length = MIN(left, qp_mtu(wqe->qp));
	packet->first = !wqe->sent;
	packet->last = packet->length == left;
	packet->psn = QPC(wqe->qp, next_send_psn);
	return sgl_gather(&wqe->sgl, wqe->sent, payload, packet->length);
}

bool requester_send(struct wqe *wqe)
{
	struct packet packet = packet_of(wqe);
	struct qp *qp = wqe->qp;
	struct card *card = qp->object.card;
	u8 payload[MAX_MTU];

	if (qp->service == SERVICE_DCI && !path_check(card, &packet.path, wqe_culprit(wqe))) {
		wqe->outcome = OUTCOME_MALFORMED;
		return true;
	}
	if (!(qp->service & (SERVICE_CONNECTED | SERVICE_DCI))) {
		if (paging_stalls_send(wqe, wqe->sgl.length))
			return false;
		wqe->outcome = datagram_send(wqe, &packet);
		return true;
	}

	do {
		enum reply reply;
		struct qp *peer;

		if (paging_stalls_send(wqe, wqe->response ? wqe->sgl.length : qp_mtu(qp)))
			return false;
		if (!gather_packet(wqe, &packet, payload)) {
			wqe->outcome = OUTCOME_GATHER_REFUSED;
			return true;
		}
		port_count(card, UNICAST_OUT, packet.length);
		peer = path_follow(qp, &packet.path);
		reply = peer ? responder_receive(peer, &packet) : REPLY_NONE;
		if (reply == REPLY_START_AGAIN) {
			wqe->sent = 0;
			return false;
		}
		if (qp->service & SERVICE_ACKNOWLEDGED && reply != REPLY_ACK)
			return retry_or_fail(wqe, &packet, reply);

		qp->sq.timeouts = 0;
		qp->sq.not_ready_naks = 0;
		wqe->sent += packet.length;
		SET(qpc, qp->context, next_send_psn,
		    packet.psn + packet_psn_count(&packet, qp_mtu(qp)));
	} while (!packet.last);
	return true;
}
