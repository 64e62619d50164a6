// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <time.h>

#include "base/chance.h"
#include "card/performance.h"
#include "transport/completion.h"

#define CQE_VERSION_0_INDEX 0xffffff
#define FLUSH_DELAY_US 500

/* A card that has a real-time clock takes that by default, and counts it from 1970. */
static u64 timestamp(const struct qp *qp)
{
	if (QPC(qp, ts_format) == MLX5_TIMESTAMP_FORMAT_FREE_RUNNING ||
	    !ROCE_CAP(qp->object.card, qp_ts_format))
		return now();
	return (u64)time(NULL) << 32;
}

void cqe_begin(struct wide_cqe *entry, const struct qp *qp, u8 opcode, u16 counter)
{
	u32 index = qp->srq && qp->srq->cq ? qp->srq->user_index : QPC(qp, user_index);

	if (!CAP(qp->object.card, cqe_version) || index == CQE_VERSION_0_INDEX)
		index = qp->srq ? qp->srq->object.number : 0;

	fill_with_junk(entry, sizeof(*entry));
	entry->cqe.srqn_uidx = htobe32(index);
	/* libmlx5 reads this in every entry, for tag matching. */
	entry->cqe.app = 0;
	entry->cqe.timestamp = htobe64(timestamp(qp));
	entry->cqe.sop_drop_qpn = htobe32(chance_below(256) << 24 | qp->object.number);
	entry->cqe.wqe_counter = htobe16(counter);
	entry->cqe.op_own = opcode << 4;
}

void cqe_set_error(struct wide_cqe *entry, enum outcome outcome)
{
	entry->error.syndrome = outcome >> 8;
	entry->error.vendor_err_synd = outcome;
}

u32 cqe_payload_limit(const struct cq *cq, unsigned int mode)
{
	return MIN((mode & 3) * CQE_BYTES / 2, cq->entry_bytes / 2);
}

void cqe_set_payload(struct wide_cqe *entry, const void *payload, u32 length)
{
	bool fits_within = length <= CQE_BYTES / 2;

	memcpy(fits_within ? (u8 *)&entry->cqe : entry->payload, payload, length);
	entry->cqe.op_own |= fits_within ? MLX5_INLINE_SCATTER_32 : MLX5_INLINE_SCATTER_64;
}

void trace_bytes(const struct qp *qp, const char *what, const void *bytes, size_t length)
{
	FILE *trace = qp->object.card->trace;

	if (!trace)
		return;
	fprintf(trace, "%s %u ", what, qp->object.number);
	for (size_t at = 0; at < length; at++)
		fprintf(trace, "%02x", ((const u8 *)bytes)[at]);
	fputc('\n', trace);
}

void qp_complete(struct qp *qp, struct cq *cq, struct wide_cqe *entry, bool solicited)
{
	u8 opcode = entry->cqe.op_own >> 4;

	if (opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR)
		qp_count_error(qp, opcode == MLX5_CQE_REQ_ERR, entry->error.syndrome);
	trace_bytes(qp, "cqe", &entry->cqe, sizeof(entry->cqe));
	if (cq_post(cq, entry, solicited) || qp->state == MLX5_QPC_STATE_ERR)
		return;
	qp_fail(qp, MLX5_QPC_STATE_ERR);
	event_raise_for(&qp->object, EVENT_QP_FATAL);
}

void qp_fail(struct qp *qp, unsigned int state)
{
	if (qp->state == MLX5_QPC_STATE_ERR)
		return;
	qp->state = state;
	qp->failed_by_itself = true;
	qp->owes_last_wqe_event = qp->srq && !qp->srq->cq && state == MLX5_QPC_STATE_ERR;
	timer_start(&qp->work, chance_below(FLUSH_DELAY_US) * MICROSECOND);
}
