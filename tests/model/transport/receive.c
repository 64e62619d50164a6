// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/guest.h"
#include "transport/receive.h"

/* Posting a receive rings no doorbell, so the record is read whenever a WQE is wanted. */
static u16 available(struct receive_queue *queue, u64 record, const struct object *owner)
{
	u16 posted = guest_load32(record);
	u16 count = posted - queue->taken;

	if (count > queue->entries || count < (u16)(queue->posted - queue->taken))
		broken(RULE_RECORD_RANGE, object_culprit(owner),
		       "the receive record went from %u to %u, with %u taken from a ring of %u",
		       queue->posted, posted, queue->taken, queue->entries);
	else
		queue->posted = posted;
	return queue->posted - queue->taken;
}

static void load_segments(struct receive *receive, const struct ring *ring, u64 at, u32 bytes)
{
	u32 count = 0;

	ring_read(ring, at, receive->segments, bytes);
	while (count < bytes / SEGMENT_BYTES &&
	       be32toh(receive->segments[count].lkey) != MLX5_INVALID_LKEY)
		count++;
	receive->segment_count = count;
	receive->taken = true;
}

static bool take_own(struct qp *qp, struct receive *receive)
{
	struct receive_queue *queue = &qp->rq;

	if (!queue->entries || !available(queue, qp->record, &qp->object))
		return false;
	receive->counter = queue->taken++;
	load_segments(receive, &qp->ring, receive->counter % queue->entries * queue->stride,
		      queue->stride);
	/* Here the top bit lets the card pad ahead of a frame, which it need not do. */
	if (qp->service == SERVICE_ETHERNET)
		for (u32 i = 0; i < receive->segment_count; i++)
			receive->segments[i].byte_count &= htobe32(MASK(31));
	return true;
}

static bool take_shared(struct srq *srq, struct receive *receive)
{
	struct receive_queue *queue = &srq->queue;
	u16 count = available(queue, srq->record, &srq->object);
	struct mlx5_wqe_srq_next_seg link;
	u64 at = srq->next * queue->stride;
	u16 next;

	if (!count)
		return false;
	ring_read(&srq->ring, at, &link, sizeof(link));
	next = srq->is_cyclic ? (srq->next + 1) % queue->entries : be16toh(link.next_wqe_index);
	if (!srq->is_cyclic && (next >= queue->entries || next == srq->next || srq->busy[next])) {
		broken(RULE_SRQ_LINKS, object_culprit(&srq->object), "entry %u leads to %u",
		       srq->next, next);
		return false;
	}

	receive->counter = srq->is_cyclic ? queue->taken : srq->next;
	load_segments(receive, &srq->ring, at + sizeof(link), queue->stride - sizeof(link));
	srq->busy[srq->next] = true;
	srq->next = next;
	queue->taken++;

	if (count - 1 < srq->limit) {
		srq->limit = 0;
		event_raise_for(&srq->object, EVENT_SRQ_LIMIT);
	}
	return true;
}

bool receive_take(struct qp *qp)
{
	struct receive *receive = &qp->inbound.receive;

	if (receive->taken)
		return true;
	if (!(qp->srq ? take_shared(qp->srq, receive) : take_own(qp, receive)))
		return false;
	qp->object.card->counters->dma_reads++;
	return true;
}

struct sgl receive_sgl(const struct qp *qp)
{
	const struct receive *receive = &qp->inbound.receive;
	struct sgl sgl = {
		.segments = (const u8 *)receive->segments,
		.segment_bytes = receive->segment_count * SEGMENT_BYTES,
		.owner = qp_access(qp, qp_receive_pd(qp)),
	};

	sgl.owner.culprit.bytes = sgl.segments;
	sgl.owner.culprit.length = sgl.segment_bytes;
	if (sgl_measure(&sgl) && !sgl.has_inline)
		return sgl;
	broken(RULE_DATA_LENGTH, sgl.owner.culprit, "a receive segment has the inline bit");
	sgl.length = 0;
	return sgl;
}

void receive_abandon(struct qp *qp)
{
	struct receive *receive = &qp->inbound.receive;

	if (qp->srq && receive->taken)
		qp->srq->busy[receive->counter % qp->srq->queue.entries] = false;
	receive->taken = false;
	if (qp->service == SERVICE_XRC && qp->srq) {
		object_unuse(&qp->object, &qp->srq->object);
		qp->srq = NULL;
	}
}

void receive_complete(struct qp *qp, struct wide_cqe *entry, bool solicited)
{
	struct cq *cq = qp_receive_cq(qp);

	receive_abandon(qp);
	qp_complete(qp, cq, entry, solicited);
}

void receive_fail(struct qp *qp, enum outcome outcome)
{
	struct wide_cqe entry;

	cqe_begin(&entry, qp, MLX5_CQE_RESP_ERR, qp->inbound.receive.counter);
	cqe_set_error(&entry, outcome);
	receive_complete(qp, &entry, true);
}

void receive_flush(struct qp *qp)
{
	while (qp->srq ? qp->inbound.receive.taken : receive_take(qp))
		receive_fail(qp, OUTCOME_FLUSHED);
	if (qp->owes_last_wqe_event)
		event_raise_for(&qp->object, EVENT_LAST_WQE);
	qp->owes_last_wqe_event = false;
}
