/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One card, or one function of a dual-port card: its capabilities, its objects and its port. */
#ifndef MODEL_CARD_CARD_H
#define MODEL_CARD_CARD_H

#include "base/layout.h"
#include "base/rules.h"
#include "base/timer.h"
#include "card/counters.h"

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
	KIND_DEFINER,
	KIND_FLOW_COUNTER,
	KIND_CONTEXT,
	KIND_UMEM,
	KIND_DCT,
	KIND_MEMIC,
	KIND_COUNT
};

enum cap_page {
	CAP_GENERAL = 0,
	CAP_ETHERNET = 1,
	CAP_PAGING = 2,
	CAP_ATOMIC = 3,
	CAP_ROCE = 4,
	CAP_IPOIB = 6,
	CAP_FLOW_TABLE = 7,
	CAP_SWITCH_TABLE = 8,
	CAP_SWITCH = 9,
	CAP_QOS = 12,
	CAP_DEBUG = 13,
	CAP_MEMORY = 15,
	CAP_EVENTS = 20,
	CAP_GENERAL_2 = 32,
	CAP_PORT_SELECTION = 37,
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

#define DEVICE_CONNECTX6 0x101b
#define DEVICE_CONNECTX6_DX 0x101d
#define DEVICE_CONNECTX6_VF 0x101c
#define DEVICE_GENERIC_VF 0x101e
#define MELLANOX_OUI 0x0002c9
#define GID_BYTES 16
#define MAC_BYTES 6
#define GID_ENTRIES 256
#define SMI_WIRE_QPN 0
#define GSI_WIRE_QPN 1
#define PKEY_ENTRIES 128
#define GUID_ENTRIES 8
#define SMP_DATA_BYTES 64
#define NODE_DESCRIPTION_BYTES 64
#define MSIX_VECTORS 16
#define BAR_PAGES 4096
/* Device memory has the BAR's end. */
#define MEMIC_BYTES (32 * PAGE_BYTES)
#define MEMIC_AT (BAR_PAGES * PAGE_BYTES - MEMIC_BYTES)
#define UAR_PAGES (MEMIC_AT / PAGE_BYTES)
#define SHARED_UID 0xffff
#define RATE_ENTRIES 128
#define BOND_PORTS 2
#define VIRTUAL_FUNCTIONS 4
#define CONGESTION_PROTOCOLS 4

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
	TABLE_PORT_SELECTION = 9,
	TABLE_TYPES
};

/* The attributes that a subnet manager sets, as they travel. */
struct subnet {
	u8 port_info[SMP_DATA_BYTES];
	u8 guids[GUID_ENTRIES * sizeof(u64)];
	u8 pkeys[PKEY_ENTRIES * sizeof(u16)];
	u8 lanes[SMP_DATA_BYTES];
	u8 arbitration[4][SMP_DATA_BYTES];
};

enum flow { UNICAST_IN, UNICAST_OUT, MULTICAST_IN, MULTICAST_OUT, FLOWS };

/* The function of port 1 has the bond of both. */
struct bond {
	bool exists;
	u8 context[BYTES(lagc)];
	/* Port 2's frames then come to this function's tables too, as far as the demux table. */
	bool joins_vports;
	u32 demux_table;
};

/* What a parent has set for one of its virtual functions. */
struct virtual_function {
	bool is_enabled;
	u8 vport[BYTES(hca_vport_context)];
};

struct port {
	struct bond bond;
	struct virtual_function virtual_functions[VIRTUAL_FUNCTIONS];
	u8 congestion[CONGESTION_PROTOCOLS][BYTES(cong_control_r_roce_ecn_rp)];
	struct subnet subnet;
	struct traffic {
		u64 packets;
		u64 bytes;
	} traffic[FLOWS];
	u8 times_downed;
	u32 root_tables[TABLE_TYPES];
	LIST_HEAD(, membership) members;
	u8 vport[BYTES(nic_vport_context)];
	struct gid_entry gids[GID_ENTRIES];
	u16 mtu;
	bool up;
	u8 description[NODE_DESCRIPTION_BYTES];
	/* The QPs that are numbers 0 and 1 on the wire. Zero where there is none. */
	u32 management_qpns[2];
};

/* An entry of the rate table. One with no rate is unset, and entry 0 always is. */
struct rate {
	u32 kbits_per_second;
	u32 burst_bytes;
	u16 uid;
};

struct object_table {
	struct object **slots;
	u32 size;
	u32 live;
	/* No slot below this one is free. */
	u32 search_from;
};

/* What a test has told the card to get wrong. Documentation/model.md has the orders. */
struct trouble {
	/* Of the next commands, and of the next UMRs on a driver's own QP. */
	struct streak {
		u32 first;
		u32 count;
	} failed_commands, late_commands, failed_umrs;
	u16 refused_opcodes[8];
	u32 once_refused_opcode;
	/* One packet in so many. */
	u32 lost_packets;
	u32 unready_receivers;
	/* Of the UMRs on a driver's own QP: one in so many fails, and each takes so long. */
	u32 flaky_umrs;
	u32 slow_umr_ms;
	u32 late_start_us;
	u32 late_fault_ms;
	u32 late_event_ms;
	u32 late_drain_ms;
	/* The first pages of device memory, which another function has then. */
	u32 taken_memic_pages;
	u32 returns_receives;
	u32 chatters;
	u32 command_timeout_ms;
	u32 unplugged;
	u32 stamps_counters;
	/* A refusal of an object that is in use may then be no driver's fault. */
	bool has_spared;
};

enum life {
	LIFE_WELL,
	/* Firmware asks for a reset and takes no command. The queues run until there is one. */
	LIFE_CRASHED,
	/* It reports a fatal error, but its queues still run. */
	LIFE_DYING,
	LIFE_DEAD,
	/* Every read gives all ones. */
	LIFE_GONE,
};

#define MAX_FUNCTIONS (2 * BOND_PORTS)

struct card {
	/* Its place among the functions, and the one at the other end of its cable, or NULL. */
	u32 index;
	struct card *peer;
	/* The other function of a dual-port card, or NULL. */
	struct card *sibling;
	bool is_virtual;
	/* It has an InfiniBand port that another function manages. */
	bool is_guest;
	/* What its virtual port reports, whether or not the capability gives that a meaning. */
	u32 planes;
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
	u8 memic[MEMIC_BYTES];
	/* The first eight bytes in each half of a UAR's four BlueFlame registers. */
	u8 split_doorbells[UAR_PAGES][8][8];
	/* Page faults that await their answer. */
	LIST_HEAD(, fault) faults;
	struct trouble trouble;
	enum life life;
	struct timer halt;
	/* Set while the guest has bus mastering off, and the commands that wait for it. */
	bool is_fenced;
	u32 fenced_commands;
	/* A doorbell came meanwhile, and was lost. */
	bool missed_doorbell;
	LIST_HEAD(, late_command) late_commands;
	/* The packets and frames that it has sent by each port. */
	u64 packets_by_port[BOND_PORTS];
	/* The cards share these. */
	struct counters *counters;
	/* Where each WQE, CQE, QP transition and rate is written as a line, or NULL. */
	FILE *trace;
	/* Whether WQEs run as soon as the record covers them, or wait for the doorbell. */
	bool eager;
	/* An eventfd for each vector, or -1. */
	int interrupts[MSIX_VECTORS];
};

static inline bool card_has_dma(const struct card *card)
{
	return card->life < LIFE_DEAD && !card->is_fenced;
}

/* Counts one occasion, and says whether it is one of the streak's. */
static inline bool card_strikes(struct card *card, struct streak *streak)
{
	if (!streak->count || --streak->first)
		return false;
	streak->first = 1;
	streak->count--;
	card->counters->injected++;
	return true;
}

#define CAP(card, name) GET(cmd_hca_cap, (card)->caps[CAP_GENERAL], name)
#define ROCE_CAP(card, name) GET(roce_cap, (card)->caps[CAP_ROCE], name)
#define PAGING_CAP(card, name) GET(odp_cap, (card)->caps[CAP_PAGING], name)
#define QOS_CAP(card, name) GET(qos_cap, (card)->caps[CAP_QOS], name)
#define SELECTION_CAP(card, name) GET(port_selection_cap, (card)->caps[CAP_PORT_SELECTION], name)
#define ETHERNET_CAP(card, name) \
	GET(per_protocol_networking_offload_caps, (card)->caps[CAP_ETHERNET], name)
#define MEMORY_CAP(card, name) GET(device_mem_cap, (card)->caps[CAP_MEMORY], name)
#define ATOMIC_CAP(card, name) GET(atomic_caps, (card)->caps[CAP_ATOMIC], name)

static inline bool is_process_uid(u16 uid)
{
	return uid && uid != SHARED_UID;
}

static inline bool is_infiniband(const struct card *card)
{
	return GET(cmd_hca_cap, card->max_caps[CAP_GENERAL], port_type) == MLX5_CAP_PORT_TYPE_IB;
}

static inline u32 card_port(const struct card *card)
{
	return card->sibling ? 1 + card->index % BOND_PORTS : 1;
}

/* A cable that is pulled at one end is out at both. */
static inline bool card_is_unplugged(const struct card *card)
{
	return card->trouble.unplugged || (card->peer && card->peer->trouble.unplugged);
}

static inline bool card_has_link(const struct card *card)
{
	return card->port.up && !card_is_unplugged(card);
}

static inline bool has_virtual_functions(const struct card *card)
{
	return is_infiniband(card) &&
	       GET(cmd_hca_cap, card->max_caps[CAP_GENERAL], vport_group_manager);
}

/* The SRP target takes its GUID for a service ID, and those that begin with 2 are reserved. */
static inline u64 card_guid(const struct card *card)
{
	return (is_infiniband(card) ? 0x0002c90300c0ffeeULL : 0x020000fffec0ffeeULL) + card->index;
}

static inline u16 card_device_id(const struct card *card)
{
	if (card->is_virtual)
		return is_infiniband(card) ? DEVICE_CONNECTX6_VF : DEVICE_GENERIC_VF;
	return is_infiniband(card) ? DEVICE_CONNECTX6 : DEVICE_CONNECTX6_DX;
}

#endif
