// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/datagram.h"
#include "transport/offload.h"

#define MULTICAST_QPN 0xffffff

static void deliver(const struct qp *sender, struct packet *packet)
{
	struct card *card = sender->object.card;
	struct membership *member;
	struct qp *qp;

	if (packet->path.qpn != MULTICAST_QPN) {
		qp = path_follow(card, &packet->path);
		if (qp)
			responder_receive(qp, packet);
		return;
	}
	LIST_FOREACH(member, &card->port.members, link) {
		qp = object_find(card, KIND_QP, member->qpn);
		if (!memcmp(member->gid, packet->path.gid, GID_BYTES) &&
		    !(qp == sender && QPC(sender, block_lb_mc)))
			responder_receive(qp, packet);
	}
}

enum outcome datagram_send(const struct wqe *wqe, struct packet *packet)
{
	bool segmented = wqe_opcode(wqe) == MLX5_OPCODE_TSO;
	u8 flags = wqe->ethernet ? wqe->ethernet->cs_flags : 0;
	u32 header = wqe->header_length, index = 0;
	u64 step = segmented ? be16toh(wqe->ethernet->mss) : wqe->sgl.length, offset = 0;
	u8 frame[MAX_MTU];

	if (!path_check(wqe->qp->object.card, &packet->path, wqe_culprit(wqe)))
		return OUTCOME_MALFORMED;
	if (header + step > qp_mtu(wqe->qp) ||
	    (segmented && (!step || !offload_is_tcp_header(wqe->header, header)))) {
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
			offload_make_segment(frame, packet->length, index++, offset,
					     offset + part == wqe->sgl.length);
		offload_fill_checksums(frame, packet->length, flags & MLX5_ETH_WQE_L3_CSUM,
				       flags & MLX5_ETH_WQE_L4_CSUM);
		deliver(wqe->qp, packet);
		offset += part;
	} while (offset < wqe->sgl.length);
	return OUTCOME_SUCCESS;
}
