/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The objects that lead an Ethernet frame to a receive queue. */
#ifndef MODEL_CARD_STEERING_H
#define MODEL_CARD_STEERING_H

#include "card/object.h"

#define MATCH_BYTES BYTES(fte_match_param)
#define HASH_KEY_BYTES 40

struct tis {
	struct object object;
	u32 transport_domain;
	struct object *underlay;
	/* Zero names no port. A strict one is not remapped. */
	u32 affinity;
	bool is_strict;
};

struct tir {
	struct object object;
	u8 context[BYTES(tirc)];
};

#define TIRC(tir, name) GET(tirc, (tir)->context, name)

struct rqt {
	struct object object;
	u32 capacity;
	u32 count;
	u32 *queues;
};

/* What a bond's hash covers, beyond a packet's addresses. */
struct definer {
	struct object object;
	bool hashes_ports;
};

struct flow_group {
	struct object object;
	/* With one, a hash chooses among the group's entries. */
	const struct definer *definer;
	u32 table;
	u32 first_index;
	u32 last_index;
	u8 mask[MATCH_BYTES];
};

/* A flow counter's number is that of its bulk, above its place in that. */
#define LOG_MAX_BULK 12

struct flow_counters {
	struct object object;
	u32 count;
	struct traffic traffic[];
};

struct destination {
	enum kind kind;
	u32 number;
};

struct flow_entry {
	TAILQ_ENTRY(flow_entry) link;
	u32 index;
	u32 group;
	u32 tag;
	/* Zero for none. */
	u32 counter;
	u8 value[MATCH_BYTES];
	/* Of an entry that leads to the wire. */
	u32 port;
	/* None for that, and for an entry that drops. */
	u32 destination_count;
	struct destination destinations[];
};

struct flow_table {
	struct object object;
	enum table_type type;
	u32 level;
	u64 size;
	bool is_demux;
	/* Where a frame goes when no entry takes it. Zero drops it. */
	u32 on_miss;
	/* By index, which is the order of precedence. */
	TAILQ_HEAD(, flow_entry) entries;
};

#endif
