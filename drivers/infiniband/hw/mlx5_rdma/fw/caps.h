/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's capabilities. They are read once, and drive both advertising and checking. */
#ifndef MLXR_FW_CAPS_H
#define MLXR_FW_CAPS_H

#include "wq/size.h"

struct mlx5_core_dev;

/* All zero on a card that does not pace. */
struct mlxr_pacing_caps {
	/* One bit for each QP type. */
	u32 types;
	/* In kbit/s. */
	u32 min_rate;
	u32 max_rate;
	u32 table_entries;
	bool burst_sizes;
	bool packet_sizes;
};

enum mlxr_port_kind {
	MLXR_PORT_ROCE,
	/* InfiniBand. Firmware describes the first in SMPs, and the second in commands. */
	MLXR_PORT_PHYSICAL,
	MLXR_PORT_VIRTUAL,
};

/* How traffic leaves a card whose ports are bonded, or could be. */
struct mlxr_bond_caps {
	/* Whether this function serves a RoCE bond, which holds for the device's life. */
	bool is_bond;
	/* How many ports the QPs take in turn. Zero leaves the choice to the card. */
	u8 tx_ports;
	/* Whether a connected QP can change its port on the way to RTR. */
	bool late_tx_port;
	/* Whether a TIS keeps to its function's port, whatever the bond does. */
	bool strict_tis;
};

struct mlxr_caps {
	enum mlxr_port_kind port_kind;
	struct mlxr_bond_caps bond;
	struct mlxr_wq_caps wq;
	struct mlxr_pacing_caps pacing;
	/* All zero without on-demand paging. */
	struct ib_odp_caps odp;
	/* Whether page faults name keys, and not the WQEs and packets that use them. */
	bool memory_faults;
	u8 max_key_depth;
	u32 max_cq_entries;
	u32 max_list_entries;
	u32 gid_entries;
	u16 last_pkey_index;
	u8 log_max_message;
	/* READs and atomics in flight, as the requester and as the responder. */
	u8 max_reads_out;
	u8 max_reads_in;
	/* The QP context's code for the atomics that a responder serves, or zero for none. */
	u8 atomic_mode;
	/* The same for DC: a DCI's READs in flight, which are zero without DC, and a DCT's mode. */
	u8 max_dc_reads_out;
	u8 dc_atomic_mode;
	u8 timestamp_format;
	/* Of an Ethernet queue that receives, and of one that sends. */
	u8 eth_timestamp_formats[2];
	u8 uars_per_page;
	/* One bit for each static rate code. */
	u16 static_rates;
	u16 min_udp_port;
	bool key_lists;
	bool relaxed_reads;
	bool relaxed_writes;
	bool address_translation;
	bool cq_moderation;
	bool cq_resize;
	bool cq_overrun;
	bool cqe_padding;
	/* For entries of 64 bytes, and of 128. */
	bool cqe_compression[2];
	/* MLX5_IB_CQE_RES_FORMAT_*. */
	u8 compressed_formats;
	bool scatter_to_cqe;
	/* Whether CQEs carry the free-running clock. */
	bool timestamps;
	bool long_list_offsets;
	bool datagram_offloads;
	bool blocks_loopback;
	/* Whether a QP can be told not to resend selectively. */
	bool go_back_n;
	bool path_migration;
	bool user_indexes;
	bool xrc;
	bool user_contexts;
	/* Enhanced connection establishment. */
	bool ece;
	/* It reads as zeros and drops what is written. Zero where there is none. */
	u32 dump_fill_key;
	/* Of one piece. Zero without device memory. */
	u32 max_device_memory;
	bool roce_v1;
	bool roce_v2;
	/* Whether a QP in RTS can move to another counter set. */
	bool movable_counters;
	/* Whether QP1 sends through UD QPs that call themselves QP1. */
	bool qp1_aliases;

	/* All are false on RoCE. */
	bool sends_smps;
	bool needs_grh;
	bool enhanced_ipoib;

	/* All are zero without raw packets. */
	bool raw_packets;
	bool raw_checksums;
	bool vlan_stripping;
	bool sniffing;
	bool multi_packet_sends;
	u32 max_eth_entries;
	u32 max_hash_queues;
	u32 max_flows;
	u32 max_tso;
};

static inline bool mlxr_is_infiniband(const struct mlxr_caps *caps)
{
	return caps->port_kind != MLXR_PORT_ROCE;
}

static inline bool mlxr_can_pace(const struct mlxr_pacing_caps *caps, enum ib_qp_type type)
{
	return type != IB_QPT_DRIVER && caps->types & BIT(type);
}

/* With this index, CQEs have the first format, in which only the queue's number counts. */
#define MLXR_NO_USER_INDEX 0xffffff

static inline u32 mlxr_no_user_index(const struct mlxr_caps *caps)
{
	return caps->user_indexes ? MLXR_NO_USER_INDEX : 0;
}

/* Names what keeps the driver from serving a function, or returns NULL. */
const char *mlxr_unsupported(struct mlx5_core_dev *mdev);
int mlxr_caps_read(struct mlx5_core_dev *mdev, struct mlxr_caps *caps);

#endif
