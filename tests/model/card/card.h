/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One card: its capabilities, its objects and its port. */
#ifndef MODEL_CARD_CARD_H
#define MODEL_CARD_CARD_H

#include "base/layout.h"
#include "base/rules.h"

enum kind {
	KIND_PD,
	KIND_UAR,
	KIND_XRCD,
	KIND_TRANSPORT_DOMAIN,
	KIND_COUNTER_SET,
	KIND_EQ,
	KIND_CQ,
	KIND_MKEY,
	KIND_PSV,
	KIND_RMP,
	KIND_XRC_SRQ,
	KIND_QP,
	KIND_SQ,
	KIND_RQ,
	KIND_RQT,
	KIND_TIR,
	KIND_TIS,
	KIND_FLOW_TABLE,
	KIND_FLOW_GROUP,
	KIND_COUNT
};

enum cap_page {
	CAP_GENERAL = 0,
	CAP_ETHERNET = 1,
	CAP_ATOMIC = 3,
	CAP_ROCE = 4,
	CAP_FLOW_TABLE = 7,
	CAP_QOS = 12,
	CAP_PAGES
};

/* Bits of the atomic_operations capability. */
enum {
	ATOMIC_COMPARE_SWAP = 1 << 0,
	ATOMIC_FETCH_ADD = 1 << 1,
	ATOMIC_MASKED_COMPARE_SWAP = 1 << 2,
	ATOMIC_MASKED_FETCH_ADD = 1 << 3,
};

enum card_stage {
	STAGE_OFF,
	STAGE_ENABLED,
	STAGE_RUNNING,
};

#define GID_BYTES 16
#define MAC_BYTES 6
#define GID_ENTRIES 256
#define GSI_WIRE_QPN 1
#define NODE_DESCRIPTION_BYTES 64
#define MSIX_VECTORS 16
#define UAR_PAGES 4096
#define RATE_ENTRIES 128

enum roce_version {
	ROCE_V1 = 0,
	ROCE_V2 = 2,
};

struct gid_entry {
	u8 gid[GID_BYTES];
	u8 mac[MAC_BYTES];
	bool valid;
	bool was_valid;
	bool ipv4;
	bool has_vlan;
	u16 vlan;
	enum roce_version version;
};

struct membership {
	u8 gid[GID_BYTES];
	u32 qpn;

	LIST_ENTRY(membership) link;
};

enum table_type {
	TABLE_RECEIVE = 0,
	TABLE_SNIFF_IN = 5,
	TABLE_SNIFF_OUT = 6,
	TABLE_TYPES
};

struct port {
	u32 root_tables[TABLE_TYPES];
	LIST_HEAD(, membership) members;
	u8 vport[BYTES(nic_vport_context)];
	struct gid_entry gids[GID_ENTRIES];
	u16 mtu;
	bool up;
	u8 description[NODE_DESCRIPTION_BYTES];
	/* The GSI QP is number 1 only on the wire. Zero when there is none. */
	u32 gsi_qpn;
};

/* An entry of the rate table. One with no rate is unset, and entry 0 always is. */
struct rate {
	u32 kbits_per_second;
	u32 burst_bytes;
};

struct object_table {
	struct object **slots;
	u32 size;
	u32 live;
	/* No slot below this one is free. */
	u32 search_from;
};

struct counters {
	u64 commands;
	u64 doorbells;
	u64 cqes;
	u64 interrupts;
	u64 teardowns;
	/* QPs that were made with a way to physical addresses. */
	u64 privileged_qps;
	u64 wqes[256];
};

#define MAX_CARDS 2

struct card {
	/* Its place on the wire, and the card at the other end, or NULL. */
	u32 index;
	struct card *peer;
	u8 caps[CAP_PAGES][PAGE_BYTES];
	u8 max_caps[CAP_PAGES][PAGE_BYTES];
	enum card_stage stage;
	u32 issi;
	u64 command_queue;
	u64 *pages;
	u32 page_count;
	struct object_table objects[KIND_COUNT];
	/* The guest memory that live objects hold, as a tsearch() tree. */
	void *claims;
	struct port port;
	struct rate rates[RATE_ENTRIES];
	/* The cards share these. */
	struct counters *counters;
	/* Where each WQE, CQE, QP transition and rate is written as a line, or NULL. */
	FILE *trace;
	/* Whether WQEs run as soon as the record covers them, or wait for the doorbell. */
	bool eager;
	/* An eventfd for each vector, or -1. */
	int interrupts[MSIX_VECTORS];
};

#define CAP(card, name) GET(cmd_hca_cap, (card)->caps[CAP_GENERAL], name)
#define ROCE_CAP(card, name) GET(roce_cap, (card)->caps[CAP_ROCE], name)
#define QOS_CAP(card, name) GET(qos_cap, (card)->caps[CAP_QOS], name)
#define ATOMIC_CAP(card, name) GET(atomic_caps, (card)->caps[CAP_ATOMIC], name)

#endif
