// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/chance.h"
#include "transport/engine.h"
#include "transport/fetch.h"
#include "transport/paging.h"
#include "transport/receive.h"
#include "transport/send.h"

#define FLUSH_POLL MILLISECOND
#define LATE_START_US 200

static bool sends(const struct qp *qp)
{
	return qp->sq.blocks && qp->state >= MLX5_QPC_STATE_RTS;
}

static void work(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, work);

	if (!card_has_dma(qp->object.card))
		return;
	if (qp->object.card->eager && sends(qp))
		fetch_to_record(qp);

	if (qp->state == MLX5_QPC_STATE_RTS) {
		send_run(qp);
		if (qp->sq.to_start && qp->sq.paused_until != NEVER)
			timer_start(timer, qp->sq.paused_until - MIN(now(), qp->sq.paused_until));
		return;
	}
	send_flush(qp);
	if (qp->state == MLX5_QPC_STATE_ERR) {
		receive_flush(qp);
		if (qp->rq.entries)
			timer_start(timer, FLUSH_POLL);
	}
}

static void reset(struct qp *qp)
{
	timer_stop(&qp->work);
	fetch_reset(&qp->sq);
	paging_detach(qp);
	qp->rq.taken = 0;
	qp->rq.posted = 0;
	qp->inbound.open = false;
	qp->established = false;
	qp->owes_last_wqe_event = false;
}

void engine_release(struct object *object)
{
	struct qp *qp = (struct qp *)object;

	reset(qp);
	free(qp->ring.pages);
}

void engine_adopt(struct qp *qp)
{
	qp->work.run = work;
	qp->object.release = engine_release;
	reset(qp);
}

void engine_check_idle(struct qp *qp)
{
	fetch_check_all_rung(qp);
	receive_abandon(qp);
}

void engine_enter(struct qp *qp, unsigned int state)
{
	if (state == MLX5_QPC_STATE_ERR)
		qp_fail(qp, state);
	if (qp->state == MLX5_QPC_STATE_SQER)
		send_flush(qp);
	if (state == MLX5_QPC_STATE_RST) {
		engine_check_idle(qp);
		reset(qp);
	}
	qp->state = state;
	qp->failed_by_itself = false;
}

void engine_rate_changed(struct qp *qp)
{
	struct wqe *wqe;

	qp->sq.paused_until = 0;
	TAILQ_FOREACH(wqe, &qp->sq.wqes, link)
		wqe->fetched_at = now();
	timer_start(&qp->work, 0);
}

static u32 start_delay_us(const struct card *card)
{
	if (card->trouble.late_start_us)
		return chance_below(card->trouble.late_start_us);
	return one_in(16) ? chance_below(LATE_START_US) : 0;
}

void engine_doorbell(struct card *card, u32 uar, const u8 *bytes)
{
	struct culprit culprit = { "QP", load32(bytes + 4) >> 8, bytes, 8 };
	struct qp *qp = object_find(card, KIND_QP, culprit.number) ?:
			object_find(card, KIND_SQ, culprit.number);

	card->counters->doorbells++;
	culprit.may_be_a_process = qp ? qp->object.is_in_umem : is_uar_of_process(card, uar);
	if (!qp) {
		broken(RULE_DOORBELL_BYTES, culprit, "the doorbell names no queue");
	} else if (QPC(qp, uar_page) != uar) {
		broken(RULE_DOORBELL_UAR, culprit, "rung on UAR %#x, not %#llx", uar,
		       QPC(qp, uar_page));
	} else if (!sends(qp)) {
		broken(RULE_SEND_STATE, culprit, "rung in state %u, with %u blocks", qp->state,
		       qp->sq.blocks);
	} else {
		if (qp->object.kind == KIND_QP)
			card->counters->last_uar = uar;
		fetch_to_doorbell(qp, bytes);
		timer_start(&qp->work, start_delay_us(card) * MICROSECOND);
	}
}
