// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/mad.h"
#include "card/performance.h"
#include "transport/datagram.h"
#include "transport/fabric.h"
#include "transport/offload.h"
#include "transport/steering.h"

#define LONGEST_FRAME 16384

static void deliver_to_group(const struct card *card, const struct qp *sender,
			     struct packet *packet)
{
	struct membership *member;

	if (!card || (is_infiniband(card) &&
		      !fabric_spreads(sender->object.card, card, &packet->path)))
		return;
	LIST_FOREACH(member, &card->port.members, link) {
		struct qp *qp = object_find(card, KIND_QP, member->qpn);

		if (!memcmp(member->gid, packet->path.gid, GID_BYTES) &&
		    !(qp == sender && QPC(sender, block_lb_mc)))
			responder_receive(qp, packet);
	}
}

static bool asks_for_counters(const struct card *card, const struct packet *packet)
{
	return is_infiniband(card) && packet->path.qpn == GSI_WIRE_QPN &&
	       packet->length == BYTES(mad) && MAD(packet->payload, class) == CLASS_PERFORMANCE &&
	       !MAD(packet->payload, is_response);
}

/* Such a request cannot be meant for the host, since mlx5_ib's answer would have no header. */
static void answer_in_firmware(struct card *from, const struct packet *request)
{
	struct card *card = fabric_route(from, &request->path);
	struct qp *asker = path_find_qp(from, request->source_qpn);
	struct packet response = *request;
	u8 mad[BYTES(mad)];

	if (!card || !asker)
		return;
	memcpy(mad, request->payload, sizeof(mad));
	mad_answer(card, mad);
	response.payload = mad;
	response.source = &card->port.gids[0];
	response.source_lid = request->path.lid;
	response.source_qpn = GSI_WIRE_QPN;
	response.path.lid = request->source_lid;
	memcpy(response.path.gid, request->source->gid, GID_BYTES);
	responder_receive(asker, &response);
}

static void deliver(const struct qp *sender, struct packet *packet)
{
	bool to_group = packet->path.qpn == MULTICAST_QPN;
	struct card *card = sender->object.card;
	struct qp *qp;

	if (sender->service == SERVICE_ETHERNET && !sender->underlay) {
		ethernet_transmit(sender, packet->payload, packet->length);
		return;
	}
	port_count(card, to_group ? MULTICAST_OUT : UNICAST_OUT, packet->length);
	if (to_group) {
		deliver_to_group(card, sender, packet);
		card = is_infiniband(card) ? card->peer : path_cross(sender, &packet->path);
		deliver_to_group(card, sender, packet);
	} else if (asks_for_counters(card, packet)) {
		answer_in_firmware(card, packet);
	} else {
		qp = path_follow(sender, &packet->path);
		if (qp)
			responder_receive(qp, packet);
	}
}

static enum outcome send_message(const struct wqe *wqe, struct packet *packet)
{
	bool segmented = wqe_opcode(wqe) == MLX5_OPCODE_TSO;
	enum link link = wqe->av ? LINK_IPOIB : LINK_ETHERNET;
	u8 flags = wqe->ethernet ? wqe->ethernet->cs_flags : 0;
	u32 header = wqe->header_length, index = 0;
	u64 step = segmented ? be16toh(wqe->ethernet->mss) : wqe->sgl.length, offset = 0;
	u8 frame[LONGEST_FRAME];

	if (wqe->av && !path_check(wqe->qp->object.card, &packet->path, wqe_culprit(wqe)))
		return OUTCOME_MALFORMED;
	if (header + step > (wqe->av ? qp_mtu(wqe->qp) : sizeof(frame)) ||
	    (segmented && (!step || !offload_is_tcp_header(link, wqe->header, header)))) {
		broken(RULE_MESSAGE, wqe_culprit(wqe),
		       "%u bytes of header and %llu of data are no packet", header, step);
		return OUTCOME_LOCAL_LENGTH;
	}

	packet->payload = frame;
	packet->first = true;
	packet->last = true;
	do {
		u32 part = MIN(step, wqe->sgl.length - offset);

		if (header)
			memcpy(frame, wqe->header, header);
		if (!sgl_gather(&wqe->sgl, offset, frame + header, part))
			return OUTCOME_GATHER_REFUSED;
		packet->length = header + part;
		packet->total = packet->length;
		if (segmented)
			offload_make_segment(link, frame, packet->length, index++, offset,
					     offset + part == wqe->sgl.length);
		offload_fill_checksums(link, frame, packet->length, flags & MLX5_ETH_WQE_L3_CSUM,
				       flags & MLX5_ETH_WQE_L4_CSUM);
		deliver(wqe->qp, packet);
		offset += part;
	} while (offset < wqe->sgl.length);
	return OUTCOME_SUCCESS;
}

enum outcome datagram_send(const struct wqe *wqe, struct packet *packet)
{
	enum outcome outcome = OUTCOME_SUCCESS;

	if (wqe_opcode(wqe) != OPCODE_MULTI_PACKET)
		return send_message(wqe, packet);
	for (struct sgl rest = wqe->sgl; rest.segment_bytes && !outcome;) {
		struct wqe one = *wqe;

		one.sgl = sgl_take_first(&rest);
		outcome = send_message(&one, packet);
	}
	return outcome;
}
