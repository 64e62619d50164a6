// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/guest.h"
#include "transport/fetch.h"

#define SIZE_MASK 0x3f

static u16 counter_in(const u8 *header)
{
	return load32(header) >> 8;
}

static u16 send_record(const struct qp *qp)
{
	return guest_load32(qp->record + SEND_RECORD);
}

/* The blocks that the record has given to the card, and that it has yet to fetch. */
static u16 unfetched(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	u16 record = send_record(qp);
	u16 owned = record - sq->reported;

	if (owned <= sq->blocks && owned >= (u16)(sq->fetched - sq->reported))
		return record - sq->fetched;
	broken(RULE_RECORD_RANGE, object_culprit(&qp->object),
	       "the send record is %u, with %u fetched and %u completed in a ring of %u", record,
	       sq->fetched, sq->reported, sq->blocks);
	return 0;
}

static void read_blocks(const struct qp *qp, u16 counter, u32 blocks, u8 *to)
{
	for (u32 i = 0; i < blocks; i++)
		ring_read(&qp->ring, qp->sq.offset + (counter + i) % qp->sq.blocks * BLOCK_BYTES,
			  to + i * BLOCK_BYTES, BLOCK_BYTES);
}

static bool header_is_valid(const struct wqe *wqe, u16 available)
{
	const struct object *queue = &wqe->qp->object;
	u32 qpn_ds = be32toh(wqe->control.qpn_ds);

	if (counter_in(wqe->bytes) != wqe->counter || qpn_ds >> 8 != queue->number)
		broken(RULE_WQE_HEADER, wqe_culprit(wqe), "WQE %u calls itself WQE %u of queue %#x",
		       wqe->counter, counter_in(wqe->bytes), qpn_ds >> 8);
	else if (!wqe->size || (u8)qpn_ds > SIZE_MASK ||
		 wqe->size > CAP(queue->card, max_wqe_sz_sq))
		broken(RULE_WQE_SIZE, wqe_culprit(wqe), "WQE %u has %u segments", wqe->counter,
		       (u8)qpn_ds);
	else if (howmany(wqe->size, BLOCK_BYTES) > available)
		broken(RULE_WQE_SIZE, wqe_culprit(wqe),
		       "WQE %u has %u bytes, but the record ends after %u", wqe->counter, wqe->size,
		       available * BLOCK_BYTES);
	else
		return true;
	return false;
}

static void fetch_one(struct qp *qp, u16 available)
{
	struct header *header = allocate(sizeof(*header));
	struct wqe *wqe = allocate(sizeof(*wqe));
	struct send_queue *sq = &qp->sq;

	wqe->qp = qp;
	wqe->fetched_at = now();
	wqe->counter = sq->fetched;
	read_blocks(qp, wqe->counter, 1, wqe->bytes);
	wqe->size = (be32toh(wqe->control.qpn_ds) & SIZE_MASK) * SEGMENT_BYTES;
	wqe->blocks = MIN(MAX(howmany(wqe->size, BLOCK_BYTES), 1), available);
	read_blocks(qp, wqe->counter + 1, wqe->blocks - 1, wqe->bytes + BLOCK_BYTES);
	if (!header_is_valid(wqe, available))
		wqe->outcome = OUTCOME_MALFORMED;

	qp->object.card->counters->wqe_bytes += wqe->size;
	qp->object.card->counters->dma_reads += wqe->blocks;
	sq->fetched += wqe->blocks;
	TAILQ_INSERT_TAIL(&sq->wqes, wqe, link);
	sq->to_start = sq->to_start ?: wqe;
	sq->to_retire = sq->to_retire ?: wqe;
	memcpy(header->bytes, wqe->bytes, sizeof(header->bytes));
	TAILQ_INSERT_TAIL(&sq->unrung, header, link);
}

void fetch_to_record(struct qp *qp)
{
	for (u16 end = qp->sq.fetched + unfetched(qp); qp->sq.fetched != end;)
		fetch_one(qp, end - qp->sq.fetched);
}

static bool pass_header(struct send_queue *sq, const u8 *doorbell)
{
	struct header *header = TAILQ_FIRST(&sq->unrung);
	bool named = doorbell && !memcmp(header->bytes, doorbell, sizeof(header->bytes));

	TAILQ_REMOVE(&sq->unrung, header, link);
	free(header);
	return named;
}

void fetch_to_doorbell(struct qp *qp, const u8 *doorbell)
{
	struct culprit culprit = object_culprit(&qp->object);
	struct send_queue *sq = &qp->sq;
	u16 end = sq->fetched + unfetched(qp);

	while (!TAILQ_EMPTY(&sq->unrung) || sq->fetched != end) {
		if (TAILQ_EMPTY(&sq->unrung))
			fetch_one(qp, end - sq->fetched);
		if (pass_header(sq, doorbell))
			return;
	}

	culprit.bytes = doorbell;
	culprit.length = sizeof(u64);
	broken((u16)(counter_in(doorbell) - end) < sq->blocks ? RULE_RECORD_FIRST :
								RULE_DOORBELL_BYTES,
	       culprit, "the doorbell names WQE %u, and the record is %u", counter_in(doorbell),
	       end);
}

static void forget(struct send_queue *sq, struct wqe *wqe)
{
	TAILQ_REMOVE(&sq->wqes, wqe, link);
	free(wqe->response);
	free(wqe);
}

void fetch_release_through(struct wqe *last)
{
	struct send_queue *sq = &last->qp->sq;
	struct wqe *end = TAILQ_NEXT(last, link);
	u8 again[WQE_MAX_BYTES];
	struct wqe *wqe;

	while ((wqe = TAILQ_FIRST(&sq->wqes)) != end) {
		/* A card reads a WQE again whenever it retries. */
		read_blocks(wqe->qp, wqe->counter, wqe->blocks, again);
		if (memcmp(again, wqe->bytes, MIN(wqe->size, wqe->blocks * BLOCK_BYTES)))
			broken(RULE_WQE_STABLE, wqe_culprit(wqe),
			       "WQE %u no longer holds these bytes", wqe->counter);
		sq->reported += wqe->blocks;
		forget(sq, wqe);
	}
}

void fetch_check_all_rung(struct qp *qp)
{
	/* A process can be killed between record and doorbell; only kernel QPs have fre. */
	if (!QPC(qp, fre) || !qp->sq.blocks || qp->state == MLX5_QPC_STATE_RST ||
	    qp->object.card->missed_doorbell)
		return;
	if (!TAILQ_EMPTY(&qp->sq.unrung) || send_record(qp) != qp->sq.fetched)
		broken(RULE_DOORBELL_MISSING, object_culprit(&qp->object),
		       "no doorbell reached the record, which is %u", send_record(qp));
}

void fetch_reset(struct send_queue *sq)
{
	while (!TAILQ_EMPTY(&sq->wqes))
		forget(sq, TAILQ_FIRST(&sq->wqes));
	while (!TAILQ_EMPTY(&sq->unrung))
		pass_header(sq, NULL);
	*sq = (struct send_queue){ .offset = sq->offset, .blocks = sq->blocks };
	TAILQ_INIT(&sq->wqes);
	TAILQ_INIT(&sq->unrung);
}
