/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receiving end of the wire. */
#ifndef MODEL_TRANSPORT_RESPONDER_H
#define MODEL_TRANSPORT_RESPONDER_H

#include "transport/path.h"
#include "transport/wqe.h"

struct packet {
	const struct gid_entry *source;
	struct path path;
	enum service service;
	const struct operation *operation;
	u32 source_qpn;
	u16 source_lid;
	u32 psn;
	u32 qkey;
	/* Of DC only. */
	u64 dc_key;
	const struct qp *sender;
	bool first;
	bool last;
	bool solicited;
	__be32 extra;

	/* Of the whole message. */
	u64 address;
	u32 rkey;
	u32 srq;
	u64 total;
	/* Swap and compare, and then their masks; or the addend, and then its field boundaries. */
	const u8 *operands;
	unsigned int reads_in_flight;

	const u8 *payload;
	u32 length;

	/* Filled in by the responder. */
	u8 *response;
	unsigned int not_ready_timer;
};

enum reply {
	REPLY_ACK,
	REPLY_NONE,
	REPLY_NOT_READY,
	REPLY_INVALID_REQUEST,
	REPLY_ACCESS_ERROR,
	REPLY_OPERATION_ERROR,
	/* A DCT has turned to another DCI in mid-message. */
	REPLY_START_AGAIN,
};

/* The sequence numbers that a request uses up. */
u32 packet_psn_count(const struct packet *packet, u32 mtu);
/* The 40 bytes that a datagram's receiver finds ahead of it. */
void packet_write_grh(const struct card *card, const struct packet *packet, u8 *grh);
/* Fills in what a CQE says of the sender. */
void packet_describe(const struct card *card, const struct packet *packet, struct mlx5_cqe64 *cqe);
enum reply responder_receive(struct qp *qp, struct packet *packet);

#endif
