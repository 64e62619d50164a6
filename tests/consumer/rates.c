// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rate limits, in kbit/s. The guest's clock and the card's both follow the host's. */
#include "link.h"

#define MESSAGES 64
#define MESSAGE_BYTES 1000

struct sender {
	struct link link;
	struct ib_sge sge;
	struct ib_ud_wr wrs[MESSAGES];
	s64 times[MESSAGES];
};

static int set_rate(struct end *end, u32 rate)
{
	return ib_modify_qp(end->qp, &(struct ib_qp_attr){ .rate_limit = rate }, IB_QP_RATE_LIMIT);
}

static struct ib_qp_attr query(struct test *t, struct end *end)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	must(t, ib_query_qp(end->qp, &attr, IB_QP_STATE | IB_QP_RATE_LIMIT, &init));
	return attr;
}

/* Its rate is set in INIT. Its peer stays in RESET, and takes nothing. */
static struct sender *sender_new(struct test *t, enum ib_qp_type type, u32 rate)
{
	struct sender *sender = test_alloc(t, sizeof(*sender));
	struct ib_ah *ah = ah_new(t, own_address(t, GID_V2_IPV4));
	struct ib_qp_init_attr wish = qp_wish(type);
	struct link *link = &sender->link;
	int err, i;

	wish.cap.max_send_wr = MESSAGES;
	link->source = buffer_new(t, MESSAGE_BYTES);
	link->target = link->source;
	link->a = end_new(t, wish);
	link->b = end_new(t, wish);
	end_raise(t, link->a, link->b, IB_QPS_INIT);
	err = set_rate(link->a, rate);
	if (err == -EOPNOTSUPP)
		skip(t, "the device does not pace");
	must(t, err);
	end_step(t, link->a, link->b, IB_QPS_RTR, IB_QPS_RTS);

	sender->sge = sge_of(t, link->source, 0, MESSAGE_BYTES);
	for (i = 0; i < MESSAGES; i++) {
		sender->wrs[i] = datagram(link, ah, &sender->sge);
		sender->wrs[i].wr.next = i ? &sender->wrs[i - 1].wr : NULL;
	}
	return sender;
}

/* A busy host only ever makes a message late, so the least late of a run tells the most. */
static int most_punctual(const s64 *times, int first, s64 period)
{
	int best = first, i;

	for (i = first; i < first + MESSAGES / 4; i++)
		if (times[i] - times[best] < (i - best) * period)
			best = i;
	return best;
}

static void require_rate(struct test *t, struct sender *sender, u32 rate)
{
	s64 at_one_kbit = MESSAGE_BYTES * BITS_PER_BYTE * NSEC_PER_MSEC, measured;
	s64 *times = sender->times;
	int early, late, i;

	must(t, ib_post_send(sender->link.a->qp, &sender->wrs[MESSAGES - 1].wr, NULL));
	for (i = 0; i < MESSAGES; i++) {
		await(t, sender->link.a, IB_WC_SEND);
		times[i] = ktime_get_raw_ns();
	}
	early = most_punctual(times, 0, at_one_kbit / rate);
	late = most_punctual(times, MESSAGES - MESSAGES / 4, at_one_kbit / rate);
	measured = (late - early) * at_one_kbit / (times[late] - times[early]);
	if (abs(measured - rate) > rate / 20)
		require_eq(t, measured, rate);
}

static void rate_from_init_holds(struct test *t)
{
	static const u32 rates[] = { 600, 1000, 1700 };
	int i;

	for (i = 0; i < ARRAY_SIZE(rates); i++) {
		require_rate(t, sender_new(t, IB_QPT_UD, rates[i]), rates[i]);
		require_rate(t, sender_new(t, IB_QPT_UC, rates[i]), rates[i]);
	}
}

static void rate_applies_on_recovery(struct test *t)
{
	struct sender *sender = sender_new(t, IB_QPT_UD, 600);
	struct end *end = sender->link.a;

	sender->sge.lkey ^= 1;
	must(t, ib_post_send(end->qp, &sender->wrs[0].wr, NULL));
	await_status(t, end, IB_WC_LOC_PROT_ERR);
	sender->sge.lkey ^= 1;
	require_eq(t, query(t, end).qp_state, IB_QPS_SQE);
	/* mlx5_ib reports no rate. */
	require(t, is_on_stock(t) || query(t, end).rate_limit == 600);

	must(t, set_rate(end, 1500));
	require(t, is_on_stock(t) || query(t, end).rate_limit == 1500);
	end_move(t, end, IB_QPS_RTS);
	require_rate(t, sender, 1500);
	end_move(t, end, IB_QPS_ERR);
	require_eq(t, query(t, end).rate_limit, 0);
}

const struct test_case rate_cases[] = {
	CASE(rate_from_init_holds, "before Linux 7.3, mlx5_ib paces only raw packet QPs"),
	CASE(rate_applies_on_recovery, "mlx5_ib applies no rate on leaving SQE"),
	{}
};
