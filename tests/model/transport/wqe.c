// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transport/wqe.h"

#define READ_MAX_BYTES 512
/* Before segmentation. Each packet must then fit the MTU. */
#define DATAGRAM_LIMIT BIT(18)
#define WRITES (SERVICE_CONNECTED | SERVICE_DCI)
#define MESSAGES (WRITES | SERVICE_DATAGRAM)
#define COMPACT_AV_BYTES 16
#define FLAGS_RESERVED 0x11
/* The opcode modifier of an extended atomic on eight bytes. */
#define EXTENDED_8_BYTES 9
#define ETHERNET_HEADER_AT offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start)

static const struct operation operations[256] = {
	[MLX5_OPCODE_NOP] = { "NOP", VERB_NOP, SERVICE_ANY },
	[MLX5_OPCODE_SEND] = { "SEND", VERB_SEND, MESSAGES | SERVICE_ETHERNET },
	[MLX5_OPCODE_SEND_IMM] = { "SEND_IMM", VERB_SEND, MESSAGES, EXTRA_IMMEDIATE },
	[MLX5_OPCODE_SEND_INVAL] = { "SEND_INVAL", VERB_SEND, SERVICE_ACKNOWLEDGED,
				     EXTRA_INVALIDATE },
	[OPCODE_MULTI_PACKET] = { "MULTI_PACKET", VERB_SEND, SERVICE_ETHERNET },
	[MLX5_OPCODE_TSO] = { "LSO", VERB_SEND, SERVICE_ETHERNET | SERVICE_UD },
	[MLX5_OPCODE_RDMA_WRITE] = { "WRITE", VERB_WRITE, WRITES },
	[MLX5_OPCODE_RDMA_WRITE_IMM] = { "WRITE_IMM", VERB_WRITE, WRITES, EXTRA_IMMEDIATE },
	[MLX5_OPCODE_RDMA_READ] = { "READ", VERB_READ, SERVICE_ACKNOWLEDGED },
	[MLX5_OPCODE_ATOMIC_CS] = { "COMPARE_SWAP", VERB_COMPARE_SWAP, SERVICE_ACKNOWLEDGED },
	[MLX5_OPCODE_ATOMIC_FA] = { "FETCH_ADD", VERB_FETCH_ADD, SERVICE_ACKNOWLEDGED },
	[MLX5_OPCODE_ATOMIC_MASKED_CS] = { "MASKED_COMPARE_SWAP", VERB_COMPARE_SWAP,
					   SERVICE_ACKNOWLEDGED,
					   .masked = ATOMIC_MASKED_COMPARE_SWAP },
	[MLX5_OPCODE_ATOMIC_MASKED_FA] = { "MASKED_FETCH_ADD", VERB_FETCH_ADD, SERVICE_ACKNOWLEDGED,
					   .masked = ATOMIC_MASKED_FETCH_ADD },
	[MLX5_OPCODE_UMR] = { "UMR", VERB_UMR, WRITES | SERVICE_UMR },
	[MLX5_OPCODE_SET_PSV] = { "SET_PSV", VERB_SET_PSV, SERVICE_RC },
};

const char *opcode_name(u8 opcode)
{
	return operations[opcode].name;
}

u8 wqe_opcode(const struct wqe *wqe)
{
	return be32toh(wqe->control.opmod_idx_opcode);
}

enum fence wqe_fence(const struct wqe *wqe)
{
	return wqe->control.fm_ce_se >> 5;
}

bool wqe_is_signalled(const struct wqe *wqe)
{
	return wqe->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
}

static bool is_atomic(enum verb verb)
{
	return verb == VERB_COMPARE_SWAP || verb == VERB_FETCH_ADD;
}

bool verb_has_response(enum verb verb)
{
	return verb == VERB_READ || is_atomic(verb);
}

struct culprit wqe_culprit(const struct wqe *wqe)
{
	struct culprit culprit = object_culprit(&wqe->qp->object);

	culprit.bytes = wqe->bytes;
	culprit.length = MAX(wqe->size, SEGMENT_BYTES);
	return culprit;
}

static bool has_ethernet_segment(const struct qp *qp)
{
	return qp->service == SERVICE_ETHERNET ||
	       (qp->service == SERVICE_UD && QPC(qp, ulp_stateless_offload_mode));
}

static bool control_is_valid(const struct wqe *wqe)
{
	const struct mlx5_wqe_ctrl_seg *control = &wqe->control;
	u8 masked = wqe->operation->masked;
	/* perftest counts through the streams of a DCI that has none. */
	bool has_stream = control->dci_stream_channel_id && wqe->qp->service != SERVICE_DCI;

	if (!(wqe->operation->services & wqe->qp->service) ||
	    masked & ~ATOMIC_CAP(wqe->qp->object.card, atomic_operations) ||
	    (wqe_opcode(wqe) == OPCODE_MULTI_PACKET &&
	     !ETHERNET_CAP(wqe->qp->object.card, enhanced_multi_pkt_send_wqe)) ||
	    (wqe_opcode(wqe) == MLX5_OPCODE_TSO && !has_ethernet_segment(wqe->qp)))
		broken(RULE_WQE_OPCODE, wqe_culprit(wqe), "opcode %#x is foreign to the queue",
		       wqe_opcode(wqe));
	else if (be32toh(control->opmod_idx_opcode) >> 24 != (masked ? EXTENDED_8_BYTES : 0) ||
		 has_stream || control->fm_ce_se & FLAGS_RESERVED ||
		 wqe_fence(wqe) > FENCE_SMALL_AND_READS)
		broken(RULE_WQE_OPCODE, wqe_culprit(wqe), "the control segment has undefined bits");
	else
		return true;
	return false;
}

/* A process may leave out the global route on InfiniBand. The rest then reads as zero. */
static u32 take_av(struct wqe *wqe, u32 at)
{
	const struct card *card = wqe->qp->object.card;
	u32 bytes = sizeof(wqe->whole_av);

	memcpy(&wqe->whole_av, wqe->bytes + at, bytes);
	wqe->av = &wqe->whole_av;
	if (be32toh(wqe->av->dqp_dct) & MLX5_EXTENDED_UD_AV || QPC(wqe->qp, fre) ||
	    !is_infiniband(card) || !CAP(card, compact_address_vector))
		return bytes;
	memset((u8 *)&wqe->whole_av + COMPACT_AV_BYTES, 0, bytes - COMPACT_AV_BYTES);
	wqe->whole_av.dqp_dct |= htobe32(MLX5_EXTENDED_UD_AV);
	return COMPACT_AV_BYTES;
}

/* Steps over the segments that come before the data, and returns their size. */
static u32 take_headers(struct wqe *wqe)
{
	enum verb verb = wqe->operation->verb;
	u32 at = sizeof(wqe->control);

	if (wqe->qp->service & (SERVICE_DATAGRAM | SERVICE_DCI) || wqe->qp->underlay)
		at += take_av(wqe, at);
	if (wqe->qp->service == SERVICE_XRC) {
		wqe->remote_srq = load32(wqe->bytes + at);
		at += SEGMENT_BYTES;
	}
	if (has_ethernet_segment(wqe->qp)) {
		/* After an address vector, a segment of padding comes first. */
		at += wqe->av ? SEGMENT_BYTES : 0;
		wqe->ethernet = (void *)wqe->bytes + at;
		wqe->header = wqe->bytes + at + ETHERNET_HEADER_AT;
		wqe->header_length = be16toh(wqe->ethernet->inline_hdr_sz) & MASK(10);
		at += roundup(ETHERNET_HEADER_AT + wqe->header_length, SEGMENT_BYTES);
	}
	if (verb == VERB_WRITE || verb_has_response(verb)) {
		wqe->remote = (void *)wqe->bytes + at;
		at += sizeof(*wqe->remote);
	}
	if (is_atomic(verb)) {
		wqe->operands = wqe->bytes + at;
		at += (wqe->operation->masked == ATOMIC_MASKED_COMPARE_SWAP ? 4 : 2) * ATOMIC_BYTES;
	}
	return at;
}

static enum outcome take_data(struct wqe *wqe, u32 at)
{
	enum verb verb = wqe->operation->verb;
	const struct qp *qp = wqe->qp;
	u64 limit = qp->service & SERVICE_DATAGRAM ? DATAGRAM_LIMIT : BIT(QPC(qp, log_msg_max));

	if (at > wqe->size || (verb == VERB_READ && wqe->size > READ_MAX_BYTES)) {
		broken(RULE_WQE_SIZE, wqe_culprit(wqe), "%u bytes do not suit a %s", wqe->size,
		       wqe->operation->name);
		return OUTCOME_MALFORMED;
	}
	if (wqe->av && !(be32toh(wqe->av->dqp_dct) & MLX5_EXTENDED_UD_AV)) {
		broken(RULE_ROCE_PATH, wqe_culprit(wqe),
		       "the address vector is not marked extended");
		return OUTCOME_MALFORMED;
	}
	wqe->sgl.segments = wqe->bytes + at;
	wqe->sgl.segment_bytes = wqe->size - at;
	if (!sgl_measure(&wqe->sgl))
		return OUTCOME_MALFORMED;
	if (wqe->sgl.has_inline && verb_has_response(verb)) {
		broken(RULE_WQE_OPCODE, wqe_culprit(wqe), "a %s has inline data",
		       wqe->operation->name);
		return OUTCOME_MALFORMED;
	}
	if (wqe->sgl.length > limit || (is_atomic(verb) && wqe->sgl.length != ATOMIC_BYTES)) {
		broken(RULE_MESSAGE, wqe_culprit(wqe), "a %s cannot have %llu bytes",
		       wqe->operation->name, wqe->sgl.length);
		return OUTCOME_LOCAL_LENGTH;
	}
	return OUTCOME_SUCCESS;
}

enum outcome wqe_parse(struct wqe *wqe)
{
	struct qp *qp = wqe->qp;

	wqe->operation = &operations[wqe_opcode(wqe)];
	wqe->sgl.owner = qp_access(qp, qp->service == SERVICE_UMR ? ANY_PD : qp_pd(qp));
	wqe->sgl.owner.culprit = wqe_culprit(wqe);
	qp->object.card->counters->wqes[wqe_opcode(wqe)]++;

	if (!control_is_valid(wqe))
		return OUTCOME_MALFORMED;
	if (wqe->operation->verb == VERB_NOP || wqe->operation->verb >= VERB_UMR)
		return OUTCOME_SUCCESS;
	return take_data(wqe, take_headers(wqe));
}
