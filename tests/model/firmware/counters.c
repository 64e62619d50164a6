// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the counters of the port, of sets of QPs, and of steering entries. */
#include "card/performance.h"
#include "card/steering.h"
#include "firmware/firmware.h"

#define REPLY_HEADER 16

static void stamp(struct command *command)
{
	counters_stamp(command->card, command->out + REPLY_HEADER,
		       command->out_length - REPLY_HEADER);
}

static void query_traffic(struct command *command)
{
	static const u32 places[FLOWS] = {
		[UNICAST_IN] = OFFSET(query_vport_counter_out, received_ib_unicast),
		[UNICAST_OUT] = OFFSET(query_vport_counter_out, transmitted_ib_unicast),
		[MULTICAST_IN] = OFFSET(query_vport_counter_out, received_ib_multicast),
		[MULTICAST_OUT] = OFFSET(query_vport_counter_out, transmitted_ib_multicast),
	};
	const struct traffic *traffic = command->card->port.traffic;

	if (!output_holds(command, BYTES(query_vport_counter_out)))
		return;
	/* No virtual function runs, so each has made-up counts of its own. */
	if (GET(query_vport_counter_in, command->in, other_vport)) {
		u32 number = GET(query_vport_counter_in, command->in, vport_number);

		for (u32 at = REPLY_HEADER; at < BYTES(query_vport_counter_out); at += sizeof(u64))
			store64(command->out + at, number * 1000 + at);
		command_virtual_function(command, number);
		return;
	}
	for (enum flow flow = 0; flow < FLOWS; flow++) {
		SET(traffic_counter, command->out + places[flow], packets, traffic[flow].packets);
		SET(traffic_counter, command->out + places[flow], octets, traffic[flow].bytes);
	}
	stamp(command);
}

/* The wire has no congestion. */
static void query_congestion(struct command *command)
{
	if (offered(command, "congestion counters", true, CAP(command->card, cc_query_allowed)) &&
	    output_holds(command, BYTES(query_cong_statistics_out)))
		stamp(command);
}

static void alloc_set(struct command *command)
{
	command_create(command, sizeof(struct counter_set));
}

static void query_set(struct command *command)
{
	const struct counter_set *set = (struct counter_set *)command->object;

	if (!output_holds(command, sizeof(set->reply)))
		return;
	memcpy(command->out, set->reply, sizeof(set->reply));
	stamp(command);
}

static void alloc_flow_counters(struct command *command)
{
	u32 log_size = GET(alloc_flow_counter_in, command->in, flow_counter_bulk_log_size);
	u64 count = 128 * GET(alloc_flow_counter_in, command->in, flow_counter_bulk);
	struct flow_counters *bulk;

	if (log_size || !count)
		count = BIT(log_size);
	if (!within(command, "the bulk's size", count, BIT(LOG_MAX_BULK)))
		return;
	bulk = command_create(command, sizeof(*bulk) + count * sizeof(*bulk->traffic));
	if (!bulk)
		return;
	bulk->count = count;
	SET(alloc_flow_counter_out, command->out, flow_counter_id,
	    bulk->object.number << LOG_MAX_BULK);
}

struct traffic *command_flow_counter(struct command *command, u32 number)
{
	struct flow_counters *bulk = command_find(command, KIND_FLOW_COUNTER,
						  number >> LOG_MAX_BULK);
	u32 place = number & MASK(LOG_MAX_BULK);

	if (bulk && within(command, "the place in the bulk", place, bulk->count - 1))
		return &bulk->traffic[place];
	return NULL;
}

static void query_flow_counters(struct command *command)
{
	u32 first = GET(query_flow_counter_in, command->in, flow_counter_id);
	u32 count = GET(query_flow_counter_in, command->in, num_of_counters) ?: 1;
	u8 *to = command->out + BYTES(query_flow_counter_out);

	if (!output_holds(command, BYTES(query_flow_counter_out) + count * BYTES(traffic_counter)))
		return;
	for (u32 i = 0; i < count; i++, to += BYTES(traffic_counter)) {
		const struct traffic *traffic = command_flow_counter(command, first + i);

		if (!traffic)
			return;
		SET(traffic_counter, to, packets, traffic->packets);
		SET(traffic_counter, to, octets, traffic->bytes);
	}
}

static void dealloc_flow_counters(struct command *command)
{
	u32 number = GET(dealloc_flow_counter_in, command->in, flow_counter_id);

	command->object = command_find(command, KIND_FLOW_COUNTER, number >> LOG_MAX_BULK);
	if (command->object && context_owns(command))
		destroy_object(command);
}

const struct command_type counter_commands[] = {
	RUNNING(QUERY_VPORT_COUNTER, query_vport_counter, query_traffic),
	RUNNING(QUERY_CONG_STATISTICS, query_cong_statistics, query_congestion),
	RUNNING(ALLOC_Q_COUNTER, alloc_q_counter, alloc_set, KIND_COUNTER_SET),
	ON(QUERY_Q_COUNTER, query_q_counter, query_set, KIND_COUNTER_SET, counter_set_id),
	ON(DEALLOC_Q_COUNTER, dealloc_q_counter, destroy_object, KIND_COUNTER_SET, counter_set_id),
	RUNNING(ALLOC_FLOW_COUNTER, alloc_flow_counter, alloc_flow_counters, KIND_FLOW_COUNTER),
	RUNNING(QUERY_FLOW_COUNTER, query_flow_counter, query_flow_counters, KIND_FLOW_COUNTER),
	RUNNING(DEALLOC_FLOW_COUNTER, dealloc_flow_counter, dealloc_flow_counters,
		KIND_FLOW_COUNTER),
	{}
};
