// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/chance.h"
#include "transport/paging.h"

#define GROUP_LIMIT 4
#define LAST_OF_GROUP BIT(31)
#define TYPE_SHIFT 24

enum subtype { SUBTYPE_WQE, SUBTYPE_RDMA, SUBTYPE_MEMORY };

enum type {
	TYPE_SHARED_RECEIVE = 0,
	TYPE_SEND = 1,
	TYPE_RECEIVE = 2,
	TYPE_RESPONSE = 3,
	TYPE_REMOTE_READ = 4,
	TYPE_REMOTE_WRITE = 6,
};

/* The absent pages of one packet, each with the bytes that the message has left in its key. */
struct misses {
	unsigned int count;
	struct miss at[GROUP_LIMIT];
	u64 rest[GROUP_LIMIT];
};

struct fault {
	struct card *card;
	struct misses misses;
	/* In the transport scheme's form. */
	struct event event;
	struct timer report;
	/* What the answer must repeat. */
	u32 subject;
	u32 token;
	/* mlx5_ib answers each event of a group that fails, and then the last. */
	unsigned int answers_left;
	bool is_answered;
	/* Whether each event of the group has a token of its own, in the subject's low bits. */
	bool has_own_tokens;
	/* The queue that a WQE fault's answer names, and whether that has been destroyed. */
	enum kind queue_kind;
	bool names_queue, is_orphan;
	/* Both are NULL once nothing waits. */
	struct qp *qp;
	struct stall *stall;

	LIST_ENTRY(fault) link;
};

static void probe(struct misses *misses, struct access access, u64 length, u64 offset)
{
	u64 whole = access.length;
	struct miss miss;

	access.length = MIN(whole, length);
	miss = mkey_probe(access);
	if (!miss.found)
		return;
	misses->rest[misses->count] = whole - miss.offset;
	miss.offset += offset;
	misses->at[misses->count++] = miss;
}

static struct misses probe_sgl(const struct sgl *sgl, enum right right, u64 offset, u64 length)
{
	u64 end = MIN(offset + length, sgl->length), part;
	struct misses misses = {};

	for (; offset < end && misses.count < GROUP_LIMIT; offset += part) {
		struct access access = sgl_access_at(sgl, offset, &part);

		access.right = right;
		probe(&misses, access, end - offset, offset);
	}
	return misses;
}

static bool may_fault(const struct qp *qp, struct stall *stall)
{
	bool failed = stall->failed;

	stall->failed = false;
	return !failed && !stall->fault && qp->service != SERVICE_ETHERNET &&
	       eq_subscriber(qp->object.card, EVENT_PAGE_FAULT);
}

static void raise_group(struct card *card, const struct fault *fault)
{
	const struct misses *misses = &fault->misses;

	for (unsigned int i = 0; i < misses->count; i++) {
		const struct miss *miss = &misses->at[i];
		u64 page = miss->address & ~MASK(PAGE_SHIFT);
		u64 after = (miss->address - page + misses->rest[i] - 1) >> PAGE_SHIFT;

		event_raise(card, &(struct event){ EVENT_PAGE_FAULT, SUBTYPE_MEMORY, {
			(i == misses->count - 1 ? LAST_OF_GROUP : 0) | MIN(after, MASK(16)),
			fault->subject + (fault->has_own_tokens ? misses->count - 1 - i : 0),
			fault->token, 1 << 12, miss->key, page >> 32, page,
		} });
	}
}

static void report(struct timer *timer)
{
	struct fault *fault = container_of(timer, struct fault, report);

	if (PAGING_CAP(fault->card, mem_page_fault))
		raise_group(fault->card, fault);
	else
		event_raise(fault->card, &fault->event);
}

/* `event` lacks only its token. */
static void raise_fault(struct qp *qp, struct stall *stall, const struct misses *misses,
			struct event event)
{
	struct fault *fault = allocate(sizeof(*fault));
	struct card *card = qp->object.card;

	*fault = (struct fault){
		card, *misses, event, { report }, .answers_left = 1, .qp = qp, .stall = stall
	};
	fault->token = ++card->counters->page_faults & MASK(24);
	stall->fault = fault;
	LIST_INSERT_HEAD(&card->faults, fault, link);

	if (PAGING_CAP(card, mem_page_fault)) {
		fault->subject = chance_below(BIT(16) / GROUP_LIMIT) * GROUP_LIMIT;
		fault->has_own_tokens = one_in(2);
		fault->token |= chance_below(BIT(8)) << 24;
		fault->answers_left = misses->count;
	} else {
		fault->event.words[event.subtype == SUBTYPE_WQE ? 3 : EVENT_NUMBER] |= fault->token;
		fault->subject = fault->event.words[EVENT_NUMBER];
		fault->names_queue = event.subtype == SUBTYPE_WQE;
		fault->queue_kind = fault->subject >> TYPE_SHIFT ? KIND_QP : qp->srq->object.kind;
	}
	if (card->trouble.late_fault_ms)
		timer_start(&fault->report, card->trouble.late_fault_ms * MILLISECOND);
	else
		report(&fault->report);
	card->trouble.late_fault_ms = 0;
}

static struct event wqe_event(enum type type, u32 queue, u16 counter, u32 done, u16 packet)
{
	return (struct event){ EVENT_PAGE_FAULT, SUBTYPE_WQE, {
		done, counter, packet, [EVENT_NUMBER] = type << TYPE_SHIFT | queue,
	} };
}

bool paging_stalls_send(const struct wqe *wqe, u64 length)
{
	enum right right = wqe->response ? RIGHT_LOCAL_WRITE : RIGHT_LOCAL_READ;
	struct qp *qp = wqe->qp;
	struct misses misses = {};

	if (may_fault(qp, &qp->requester))
		misses = probe_sgl(&wqe->sgl, right, wqe->sent, length);
	if (misses.count)
		raise_fault(qp, &qp->requester, &misses,
			    wqe_event(wqe->response ? TYPE_RESPONSE : TYPE_SEND, qp->object.number,
				      wqe->counter, misses.at[0].offset & -(u64)qp_mtu(qp), 0));
	if (qp->requester.fault)
		qp->sq.paused_until = NEVER;
	return qp->requester.fault;
}

bool paging_stalls_receive(struct qp *qp, const struct sgl *sgl, u64 length)
{
	const struct object *queue = qp->srq ? &qp->srq->object : &qp->object;
	const struct inbound *inbound = &qp->inbound;
	struct misses misses = {};

	if (may_fault(qp, &qp->responder))
		misses = probe_sgl(sgl, RIGHT_LOCAL_WRITE, inbound->received, length);
	if (misses.count)
		raise_fault(qp, &qp->responder, &misses,
			    wqe_event(qp->srq ? TYPE_SHARED_RECEIVE : TYPE_RECEIVE, queue->number,
				      inbound->receive.counter, inbound->received, length));
	return qp->responder.fault;
}

bool paging_stalls_rdma(struct qp *qp, struct access message, u64 done, u64 length)
{
	enum type type = message.right == RIGHT_REMOTE_READ ? TYPE_REMOTE_READ : TYPE_REMOTE_WRITE;
	/* Only a message's first packet carries its length, and the card may not have kept it. */
	u32 total = done && one_in(4) ? 0 : message.length;
	struct access rest = message;
	struct misses misses = {};

	rest.address += done;
	rest.length -= done;
	if (may_fault(qp, &qp->responder))
		probe(&misses, rest, length, done);
	if (misses.count)
		raise_fault(qp, &qp->responder, &misses, (struct event){
			EVENT_PAGE_FAULT, SUBTYPE_RDMA, {
				done, message.key, MIN(length, qp_mtu(qp)), total,
				message.address >> 32, message.address, type << TYPE_SHIFT,
			}
		});
	return qp->responder.fault;
}

static void detach(struct stall *stall, bool failed)
{
	if (stall->fault) {
		stall->fault->qp = NULL;
		stall->fault->stall = NULL;
	}
	*stall = (struct stall){ .failed = failed };
}

static void forget(struct fault *fault)
{
	timer_stop(&fault->report);
	LIST_REMOVE(fault, link);
	free(fault);
}

static void wake(struct qp *qp, struct stall *stall, bool error)
{
	if (error)
		broken(RULE_FAULT_FAILED, object_culprit(&qp->object), "the answer is an error");
	detach(stall, error);
	if (stall == &qp->requester) {
		qp->sq.paused_until = 0;
		timer_start(&qp->work, 0);
	}
}

static bool is_answer_to(const struct fault *fault, u32 subject, u32 token, bool error)
{
	u32 subjects = fault->has_own_tokens && error ? fault->misses.count : 1;

	return fault->token == token && subject - fault->subject < subjects;
}

bool paging_resume(struct card *card, u32 subject, u32 token, bool error)
{
	struct fault *fault;

	LIST_FOREACH(fault, &card->faults, link) {
		if (!is_answer_to(fault, subject, token, error))
			continue;
		/* mlx5_ib answers a late event if the number has a new queue, and only then. */
		if (fault->is_orphan && !object_find(card, fault->queue_kind, subject & MASK(24)))
			return false;
		card->counters->fault_resumes += !fault->is_answered && !fault->is_orphan;
		card->counters->umrs_at_answer = card->counters->umrs;
		fault->is_answered = true;
		if (fault->qp)
			wake(fault->qp, fault->stall, error);
		if (!--fault->answers_left || !error)
			forget(fault);
		return true;
	}
	return false;
}

void paging_orphan(struct card *card, enum kind kind, u32 number)
{
	struct fault *fault;

	LIST_FOREACH(fault, &card->faults, link) {
		if (!fault->names_queue || fault->is_orphan || fault->queue_kind != kind ||
		    (fault->subject & MASK(24)) != number)
			continue;
		fault->is_orphan = true;
		card->counters->orphaned_faults++;
	}
}

void paging_detach(struct qp *qp)
{
	detach(&qp->requester, false);
	detach(&qp->responder, false);
}

void paging_forget_all(struct card *card)
{
	while (!LIST_EMPTY(&card->faults))
		forget(LIST_FIRST(&card->faults));
}
