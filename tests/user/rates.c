// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rate limits. Rates are in kbit/s, and times are the card's own, from completions. */
#include "link.h"

#define MESSAGES 64
#define MESSAGE_BYTES 1000
#define TABLE_ENTRIES 127

static const enum ibv_qp_type paced_types[] = { IBV_QPT_UD, IBV_QPT_UC, IBV_QPT_RAW_PACKET };

struct sender {
	struct end end;
	struct ibv_cq_ex *cq;
	struct ibv_ah *ah;
	struct ibv_packet_pacing_caps caps;
};

/* Its QPs send to a number that nobody has. */
static struct sender sender_new(void)
{
	struct ibv_cq_init_attr_ex wish = {
		.cqe = MESSAGES,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct sender sender = { end_new(false) };
	struct ibv_ah_attr address = address_of(&sender.end);
	struct ibv_device_attr_ex device;

	must(ibv_query_device_ex(sender.end.context, NULL, &device));
	sender.caps = device.packet_pacing_caps;
	sender.cq = must_get(ibv_create_cq_ex(sender.end.context, &wish));
	sender.end.cq = ibv_cq_ex_to_cq(sender.cq);
	sender.ah = must_get(ibv_create_ah(sender.end.pd, &address));
	return sender;
}

static struct sender paced_sender_new(void)
{
	struct sender sender = sender_new();

	if (!ibv_is_qpt_supported(sender.caps.supported_qpts, IBV_QPT_UD))
		skip("the device does not pace UD QPs");
	return sender;
}

static struct ibv_qp *idle_qp_new(struct sender *sender, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex wish = qp_wish(&sender->end, type);

	wish.cap.max_send_wr = MESSAGES;
	return qp_new(&sender->end, wish);
}

static int set_rate(struct ibv_qp *qp, u32 rate)
{
	return ibv_modify_qp_rate_limit(qp, &(struct ibv_qp_rate_limit_attr){ rate });
}

/* Takes one step towards RTS. A rate of zero is left out. */
static int advance(struct sender *sender, struct ibv_qp *qp, u32 rate)
{
	struct ibv_qp_attr attr = attr_towards(&sender->end);

	attr.qp_state = qp->state + 1;
	attr.rate_limit = rate;
	return ibv_modify_qp(qp, &attr, mask_of_step(qp->qp_type, qp->state) |
				       (rate ? IBV_QP_RATE_LIMIT : 0));
}

static void raise_to(struct sender *sender, struct ibv_qp *qp, enum ibv_qp_state state)
{
	while (qp->state != state)
		must(advance(sender, qp, 0));
}

static void stop(struct ibv_qp *qp, enum ibv_qp_state state)
{
	must(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

/* `times` get nanoseconds. */
static void send_all(struct sender *sender, struct ibv_qp *qp, u64 *times)
{
	struct ibv_sge sge = sge_of(&sender->end, 0, MESSAGE_BYTES);
	struct ibv_send_wr wrs[MESSAGES], *bad;

	for (int i = 0; i < MESSAGES; i++)
		wrs[i] = (struct ibv_send_wr){
			.next = i < MESSAGES - 1 ? &wrs[i + 1] : NULL,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.wr.ud = { sender->ah },
		};
	must(ibv_post_send(qp, wrs, &bad));
	for (int i = 0; i < MESSAGES; i++) {
		while (ibv_start_poll(sender->cq, &(struct ibv_poll_cq_attr){}))
			usleep(1000);
		require_eq(sender->cq->status, IBV_WC_SUCCESS);
		times[i] = ibv_wc_read_completion_ts(sender->cq);
		ibv_end_poll(sender->cq);
	}
}

/* A busy host only ever makes a message late, so the least late of a run tells the most. */
static int most_punctual(const u64 *times, int first, u64 period)
{
	int best = first;

	for (int i = first; i < first + MESSAGES / 4; i++)
		if (times[i] - times[best] < (i - best) * period)
			best = i;
	return best;
}

static bool keeps_rate(struct sender *sender, struct ibv_qp *qp, u32 rate)
{
	u64 times[MESSAGES], bits = 8 * MESSAGE_BYTES, period = bits * 1000000 / rate, measured;
	int early, late;

	send_all(sender, qp, times);
	early = most_punctual(times, 0, period);
	late = most_punctual(times, MESSAGES - MESSAGES / 4, period);
	measured = (late - early) * bits * 1000000 / (times[late] - times[early]);
	printf("QP type %d, limit %u kbit/s: %llu kbit/s\n", qp->qp_type, rate, measured);
	return measured >= rate * 0.95 && measured <= rate * 1.05;
}

/* The card does not make up for a long stall of the host, whereas a wrong rate stays wrong. */
static void require_rate(struct sender *sender, struct ibv_qp *qp, u32 rate)
{
	for (int tries = 1; !keeps_rate(sender, qp, rate); tries++)
		require(tries < 4);
}

/* At the rate that the callers have set before, this would take a minute. */
static void require_unpaced(struct sender *sender, struct ibv_qp *qp)
{
	double start = seconds();
	u64 times[MESSAGES];

	send_all(sender, qp, times);
	require(seconds() - start < 10);
}

static void rate_from_init_holds(void)
{
	static const u32 rates[] = { 600, 1000, 1700 };
	struct sender sender = paced_sender_new();

	for (int type = 0; type < ARRAY_SIZE(paced_types); type++) {
		for (int i = 0; i < ARRAY_SIZE(rates); i++) {
			struct ibv_qp *qp = idle_qp_new(&sender, paced_types[type]);
			long entries_set = commands_sent("SET_PP_RATE_LIMIT");
			bool alone = (type + i) % 2;

			must(advance(&sender, qp, alone ? 0 : rates[i]));
			must(alone ? set_rate(qp, rates[i]) : 0);
			raise_to(&sender, qp, IBV_QPS_RTR);
			require_eq(commands_sent("SET_PP_RATE_LIMIT"), entries_set);
			raise_to(&sender, qp, IBV_QPS_RTS);
			require_rate(&sender, qp, rates[i]);
			must(ibv_destroy_qp(qp));
		}
	}
}

static void rate_changes_and_ends(void)
{
	struct sender sender = paced_sender_new();

	for (int type = 0; type < ARRAY_SIZE(paced_types); type++) {
		struct ibv_qp *qp = idle_qp_new(&sender, paced_types[type]);

		raise_to(&sender, qp, IBV_QPS_RTS);
		must(set_rate(qp, 8));
		must(set_rate(qp, 1500));
		require_rate(&sender, qp, 1500);
		must(set_rate(qp, 8));
		must(set_rate(qp, 0));
		require_unpaced(&sender, qp);
		must(set_rate(qp, 8));
		stop(qp, IBV_QPS_RESET);
		raise_to(&sender, qp, IBV_QPS_RTS);
		require_unpaced(&sender, qp);
	}
}

static void burst_passes_at_once(void)
{
	struct ibv_qp_rate_limit_attr limit = { 8, MESSAGES * MESSAGE_BYTES, MESSAGE_BYTES };
	struct sender sender = paced_sender_new();
	struct ibv_qp *qp = idle_qp_new(&sender, IBV_QPT_UD);

	must(ibv_modify_qp_rate_limit(qp, &limit));
	raise_to(&sender, qp, IBV_QPS_RTS);
	require_unpaced(&sender, qp);
}

/* Fills the table, which shows that it was empty. Returns a QP that holds an entry. */
static struct ibv_qp *fill_table(struct sender *sender)
{
	struct ibv_qp *qp = NULL;

	for (int i = 0; i < TABLE_ENTRIES; i++) {
		qp = idle_qp_new(sender, IBV_QPT_UD);
		must(set_rate(qp, 9000000 + i));
		raise_to(sender, qp, IBV_QPS_RTS);
	}
	return qp;
}

static void full_table_changes_nothing(void)
{
	struct sender sender = paced_sender_new();
	struct ibv_qp *holder = fill_table(&sender), *qp = idle_qp_new(&sender, IBV_QPT_UD);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(advance(&sender, qp, 1500));
	raise_to(&sender, qp, IBV_QPS_RTR);
	require_eq(advance(&sender, qp, 0), ENOSPC);
	must(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	require_eq(attr.qp_state, IBV_QPS_RTR);
	stop(holder, IBV_QPS_ERR);
	raise_to(&sender, qp, IBV_QPS_RTS);
	require_eq(set_rate(qp, 600), ENOSPC);
	require_rate(&sender, qp, 1500);
}

static void destroy_frees_the_entry(void)
{
	struct sender sender = paced_sender_new();

	for (int type = 0; type < ARRAY_SIZE(paced_types); type++) {
		struct ibv_qp *qp = idle_qp_new(&sender, paced_types[type]);

		raise_to(&sender, qp, IBV_QPS_RTS);
		must(set_rate(qp, 1000));
		must(ibv_destroy_qp(qp));
	}
	fill_table(&sender);
}

static void bad_rates(void)
{
	struct sender sender = sender_new();
	struct ibv_qp *qp = idle_qp_new(&sender, IBV_QPT_UD);

	require_eq(set_rate(idle_qp_new(&sender, IBV_QPT_RC), 1000), EOPNOTSUPP);
	if (!sender.caps.supported_qpts) {
		require_eq(set_rate(qp, 1000), EOPNOTSUPP);
		require_eq(advance(&sender, qp, 1000), EOPNOTSUPP);
		return;
	}
	require_eq(sender.caps.supported_qpts,
		   1 << IBV_QPT_UD | 1 << IBV_QPT_UC | 1 << IBV_QPT_RAW_PACKET);
	require_eq(sender.caps.qp_rate_limit_min, 1);
	must(set_rate(qp, sender.caps.qp_rate_limit_max));
	require_eq(set_rate(qp, sender.caps.qp_rate_limit_max + 1), EINVAL);
	require_eq(advance(&sender, qp, sender.caps.qp_rate_limit_max + 1), EINVAL);
	raise_to(&sender, qp, IBV_QPS_RTS);
}

static void require_shown(struct ibv_qp *qp, u32 desired, u32 applied)
{
	char *command, *expected, text[1024] = "";

	require(asprintf(&command, "rdma resource show qp -dd lqpn %u", qp->qp_num) > 0);
	require(asprintf(&expected, "drv_rate_desired %u drv_rate_applied %u", desired,
			 applied) > 0);
	require(fread(text, 1, sizeof(text) - 1, must_get(popen(command, "r"))));
	fputs(text, stdout);
	must_get(strstr(text, expected));
}

static void rdma_tool_shows_rates(void)
{
	struct sender sender = paced_sender_new();
	struct ibv_qp *qp = idle_qp_new(&sender, IBV_QPT_UD);

	must(advance(&sender, qp, 1234));
	require_shown(qp, 1234, 0);
	raise_to(&sender, qp, IBV_QPS_RTS);
	require_shown(qp, 1234, 1234);
	stop(qp, IBV_QPS_ERR);
	require_shown(qp, 0, 0);
}

const struct test_case rate_cases[] = {
	CASE(rate_from_init_holds),
	CASE(rate_changes_and_ends),
	CASE(burst_passes_at_once),
	CASE(full_table_changes_nothing),
	CASE(destroy_frees_the_entry),
	CASE(bad_rates, "mlx5_ib stores a rate that is out of range"),
	CASE(rdma_tool_shows_rates, "mlx5_ib does not show rates"),
	{}
};

static void many_qps_share_rates(void)
{
	static struct ibv_qp *qps[10000];
	struct sender sender = paced_sender_new();

	for (int i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = idle_qp_new(&sender, IBV_QPT_UD);
		must(advance(&sender, qps[i], 1000 + i % 100));
		raise_to(&sender, qps[i], IBV_QPS_RTS);
	}
	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		must(set_rate(qps[i], 1000 + random_below(100)));
	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		must(ibv_destroy_qp(qps[i]));
	fill_table(&sender);
}

static void random_step(struct sender *sender, struct ibv_qp *qp)
{
	struct ibv_qp_rate_limit_attr limit = { 1000 * random_below(4) };
	u32 choice = random_below(10);

	limit.max_burst_sz = limit.rate_limit && random_below(2) ? 4096 : 0;
	limit.typical_pkt_sz = limit.rate_limit && random_below(2) ? 512 : 0;
	if ((!choice && qp->state != IBV_QPS_RESET) || qp->state == IBV_QPS_ERR)
		stop(qp, IBV_QPS_RESET);
	else if (choice == 1 && qp->state == IBV_QPS_RTS)
		stop(qp, IBV_QPS_ERR);
	else if (choice < 7 && qp->state != IBV_QPS_RTS)
		must(advance(sender, qp, random_below(2) ? limit.rate_limit : 0));
	else
		must(ibv_modify_qp_rate_limit(qp, &limit));
}

/* For comparing drivers by the card's trace, from its first rate to its last. */
static void random_rate_sequences(void)
{
	struct sender sender = paced_sender_new();
	struct ibv_qp *marker = idle_qp_new(&sender, IBV_QPT_UD), *qps[ARRAY_SIZE(paced_types)];

	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = idle_qp_new(&sender, paced_types[i]);
	raise_to(&sender, marker, IBV_QPS_RTS);
	must(set_rate(marker, 1));
	for (int step = 0; step < 3000; step++)
		random_step(&sender, qps[random_below(ARRAY_SIZE(qps))]);
	for (int i = 0; i < ARRAY_SIZE(qps); i++)
		must(ibv_destroy_qp(qps[i]));
	must(set_rate(marker, 0));
}

const struct test_case long_rate_cases[] = {
	CASE(many_qps_share_rates),
	CASE(random_rate_sequences),
	{}
};
