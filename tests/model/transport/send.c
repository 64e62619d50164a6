// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The card takes every liberty that the WQEs leave it. A UMR changes its key, and the response
 * to a READ or an atomic lands, only when a fence or a completion forces it.
 */
#include "transport/fetch.h"
#include "transport/requester.h"
#include "transport/send.h"
#include "transport/umr.h"

static bool waits_for_umrs(enum fence fence)
{
	return fence != FENCE_NONE && fence != FENCE_READS;
}

static bool waits_for_reads(enum fence fence)
{
	return fence >= FENCE_READS;
}

static bool response_fits_cqe(const struct wqe *wqe)
{
	u32 room = cqe_payload_limit(wqe->qp->send_cq, QPC(wqe->qp, cs_req));

	return wqe->response && wqe_is_signalled(wqe) && room && wqe->sgl.length <= room;
}

static void take_effect(struct wqe *wqe)
{
	if (!wqe->held)
		return;
	wqe->held = false;
	if (!wqe->response) {
		wqe->outcome = umr_run(wqe);
		return;
	}
	wqe->qp->sq.reads_in_flight--;
	if (!response_fits_cqe(wqe) && !sgl_scatter(&wqe->sgl, 0, wqe->response, wqe->sgl.length))
		wqe->outcome = OUTCOME_SCATTER_REFUSED;
}

/* Finishes what `wqe` must wait for. False when one of those fails. */
static bool wait_for_earlier(struct wqe *wqe)
{
	struct send_queue *sq = &wqe->qp->sq;
	bool umrs = waits_for_umrs(wqe_fence(wqe));
	bool reads = waits_for_reads(wqe_fence(wqe)) ||
		     (verb_has_response(wqe->operation->verb) &&
		      sq->reads_in_flight >= BIT(QPC(wqe->qp, log_sra_max)));

	if (!umrs && !reads)
		return true;
	for (struct wqe *early = sq->to_retire; early != wqe; early = TAILQ_NEXT(early, link)) {
		if (early->response ? reads : umrs)
			take_effect(early);
		if (early->outcome)
			return false;
	}
	return true;
}

static bool has_umr_fence(const struct wqe *wqe)
{
	switch (CAP(wqe->qp->object.card, umr_fence)) {
	case MLX5_CAP_UMR_FENCE_NONE:
		return true;
	case MLX5_CAP_UMR_FENCE_SMALL:
		return waits_for_umrs(wqe_fence(wqe));
	default:
		return wqe_fence(wqe) == FENCE_STRONG;
	}
}

/* A missing fence seldom shows in the data, so it is reported even when it does no harm. */
static void check_fence(const struct wqe *wqe)
{
	struct send_queue *sq = &wqe->qp->sq;

	if (wqe->qp->service == SERVICE_UMR)
		return;
	if (waits_for_umrs(wqe_fence(wqe)))
		sq->needs_small_fence = false;

	if (umr_is_registration(wqe)) {
		if (QPC(wqe->qp, fre) && !has_umr_fence(wqe))
			broken(RULE_UMR_FENCE, wqe_culprit(wqe), "WQE %u has fence mode %u",
			       wqe->counter, wqe_fence(wqe));
		sq->needs_small_fence = true;
	} else if (sq->needs_small_fence) {
		broken(RULE_FENCE_AFTER_UMR, wqe_culprit(wqe), "WQE %u has fence mode %u",
		       wqe->counter, wqe_fence(wqe));
		sq->needs_small_fence = false;
	}
}

static u64 time_to_send(const struct rate *rate, u64 bytes)
{
	return bytes * 8 * MILLISECOND / rate->kbits_per_second;
}

/* A queue with work keeps its schedule when the host is late. An idle one saves up one burst. */
static void pace(const struct wqe *wqe)
{
	struct qp *qp = wqe->qp;
	const struct rate *rate = &qp->object.card->rates[QPC(qp, packet_pacing_rate_limit_index)];
	u64 saved;

	if (!rate->kbits_per_second)
		return;
	saved = MIN(time_to_send(rate, rate->burst_bytes), wqe->fetched_at);
	qp->sq.paused_until = MAX(qp->sq.paused_until, wqe->fetched_at - saved) +
			      time_to_send(rate, wqe->header_length + wqe->sgl.length);
}

/* It looks again soon, since the order may change. */
static bool is_slow_umr(const struct wqe *wqe)
{
	struct qp *qp = wqe->qp;
	u64 duration = qp->object.card->trouble.slow_umr_ms * MILLISECOND;

	if (qp->service != SERVICE_UMR || !duration)
		return false;
	if (now() >= MAX(wqe->fetched_at, qp->sq.last_slow_umr) + duration) {
		qp->sq.last_slow_umr = now();
		return false;
	}
	qp->sq.paused_until = now() + MILLISECOND;
	return true;
}

/* False when the WQE has to wait. */
static bool start(struct wqe *wqe)
{
	if (!wqe->outcome && !wqe->operation) {
		trace_bytes(wqe->qp, "wqe", wqe->bytes, wqe->size);
		wqe->outcome = wqe_parse(wqe);
		if (!wqe->outcome)
			check_fence(wqe);
	}
	if (wqe->outcome || wqe->operation->verb == VERB_NOP)
		return true;
	if (!wait_for_earlier(wqe) || is_slow_umr(wqe))
		return false;
	if (wqe->operation->verb == VERB_SET_PSV) {
		wqe->outcome = psv_set(wqe);
		return true;
	}
	if (wqe->operation->verb == VERB_UMR) {
		wqe->held = true;
		return true;
	}

	if (verb_has_response(wqe->operation->verb) && !wqe->response)
		wqe->response = allocate(wqe->sgl.length);
	if (!requester_send(wqe))
		return false;
	pace(wqe);
	wqe->held = wqe->response && !wqe->outcome;
	wqe->qp->sq.reads_in_flight += wqe->held;
	return true;
}

static void complete(struct wqe *wqe)
{
	struct qp *qp = wqe->qp;
	bool failed = wqe->outcome;
	struct wide_cqe entry;

	cqe_begin(&entry, qp, failed ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ, wqe->counter);
	if (wqe->outcome != OUTCOME_FLUSHED)
		entry.cqe.sop_drop_qpn = htobe32((u32)wqe_opcode(wqe) << 24 | qp->object.number);
	if (failed)
		cqe_set_error(&entry, wqe->outcome);
	/* No stock code reads the length of an atomic. */
	else if (wqe_opcode(wqe) == MLX5_OPCODE_RDMA_READ)
		entry.cqe.byte_cnt = htobe32(wqe->sgl.length);
	if (!failed && response_fits_cqe(wqe))
		cqe_set_payload(&entry, wqe->response, wqe->sgl.length);

	fetch_release_through(wqe);
	qp_complete(qp, qp->send_cq, &entry, failed);
}

static void retire(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	bool failed = false;

	while (sq->to_retire != sq->to_start && !failed) {
		struct wqe *wqe = sq->to_retire;

		sq->to_retire = TAILQ_NEXT(wqe, link);
		take_effect(wqe);
		failed = wqe->outcome;
		if (failed || wqe_is_signalled(wqe))
			complete(wqe);
	}
	/* An unreliable QP goes on receiving after a failed send. */
	if (failed)
		qp_fail(qp, qp->service & (SERVICE_UC | SERVICE_DATAGRAM) ? MLX5_QPC_STATE_SQER :
									   MLX5_QPC_STATE_ERR);
}

void send_run(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	struct wqe *wqe;

	while ((wqe = sq->to_start) && qp->state == MLX5_QPC_STATE_RTS &&
	       sq->paused_until <= now() && start(wqe)) {
		sq->to_start = TAILQ_NEXT(wqe, link);
		if (wqe->outcome)
			break;
	}
	retire(qp);
}

void send_flush(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	struct wqe *wqe;

	sq->to_start = NULL;
	sq->reads_in_flight = 0;
	sq->needs_small_fence = false;
	while ((wqe = sq->to_retire)) {
		sq->to_retire = TAILQ_NEXT(wqe, link);
		wqe->outcome = OUTCOME_FLUSHED;
		complete(wqe);
	}
}
