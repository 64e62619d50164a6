// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/mad.h"
#include "card/performance.h"

/* The local route and transport headers, and both CRCs. */
#define PACKET_OVERHEAD 28
#define WIDE_COUNTERS BIT(9)

enum { CLASS_INFO = 0x01, PORT_COUNTERS = 0x12, PORT_COUNTERS_EXTENDED = 0x1d };

#define COUNTER(name) FIELD(query_q_counter_out, name)

static const struct {
	bool is_request;
	/* Zero for any. */
	u8 syndrome;
	struct field counter;
} errors[] = {
	{ true, 0, COUNTER(req_cqe_error) },
	{ true, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, COUNTER(req_cqe_flush_error) },
	{ true, MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR, COUNTER(req_remote_access_errors) },
	{ true, MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR, COUNTER(req_remote_invalid_request) },
	{ true, MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
	  COUNTER(req_transport_retries_exceeded) },
	{ true, MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR, COUNTER(req_rnr_retries_exceeded) },
	{ false, 0, COUNTER(resp_cqe_error) },
	{ false, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, COUNTER(resp_cqe_flush_error) },
	{ false, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, COUNTER(resp_local_length_error) },
};

/* A set may be freed before its QPs, as the RDMA core does with a bound one. */
void qp_count(const struct qp *qp, struct field counter)
{
	struct counter_set *set = object_find(qp->object.card, KIND_COUNTER_SET,
					      QPC(qp, counter_set_id));

	if (set)
		field_set(set->reply, counter, field_get(set->reply, counter) + 1);
}

void qp_count_error(const struct qp *qp, bool is_request, u8 syndrome)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].is_request == is_request &&
		    (!errors[i].syndrome || errors[i].syndrome == syndrome))
			qp_count(qp, errors[i].counter);
}

void port_count(struct card *card, enum flow flow, u32 payload)
{
	card->port.traffic[flow].packets++;
	card->port.traffic[flow].bytes += roundup(payload, 4) + PACKET_OVERHEAD;
}

void counters_stamp(const struct card *card, u8 *bytes, size_t length)
{
	for (size_t at = 0; card->trouble.stamps_counters && at < length; at++)
		bytes[at] = at % 127;
}

/* Words and packets, out and in; and then packets again, for each flow. */
static void sum_traffic(const struct traffic *traffic, u64 *sums)
{
	for (enum flow flow = 0; flow < FLOWS; flow++) {
		bool is_in = flow == UNICAST_IN || flow == MULTICAST_IN;

		sums[is_in] += traffic[flow].bytes / 4;
		sums[2 + is_in] += traffic[flow].packets;
		sums[(flow >= MULTICAST_IN ? 6 : 4) + is_in] = traffic[flow].packets;
	}
}

enum mad_status performance_answer(struct card *card, u8 *packet)
{
	u16 attribute = MAD(packet, attribute);
	u8 *data = AT(mad, packet, data);
	struct port *port = &card->port;
	u64 sums[8] = {};

	if (attribute != CLASS_INFO && attribute != PORT_COUNTERS &&
	    attribute != PORT_COUNTERS_EXTENDED)
		return MAD_BAD_ATTRIBUTE;
	if (attribute != CLASS_INFO && data[1] != 1)
		return MAD_BAD_VALUE;
	if (attribute != CLASS_INFO && MAD(packet, method) == METHOD_SET) {
		memset(port->traffic, 0, sizeof(port->traffic));
		port->times_downed = 0;
	}

	memset(data + 4, 0, BYTES(mad) - OFFSET(mad, data) - 4);
	sum_traffic(port->traffic, sums);
	if (attribute == CLASS_INFO)
		store32(data, 1 << 24 | 1 << 16 | WIDE_COUNTERS);
	for (u32 i = 0; attribute == PORT_COUNTERS_EXTENDED && i < ARRAY_SIZE(sums); i++)
		store64(data + 8 + i * sizeof(u64), sums[i]);
	for (u32 i = 0; attribute == PORT_COUNTERS && i < 4; i++)
		store32(data + 24 + i * sizeof(u32), MIN(sums[i], MASK(32)));
	if (attribute == PORT_COUNTERS)
		data[7] = port->times_downed;
	return MAD_OK;
}
