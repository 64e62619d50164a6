/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An InfiniBand port's place in its subnet. */
#ifndef MODEL_CARD_SUBNET_H
#define MODEL_CARD_SUBNET_H

#include "card/card.h"

struct mlx5_ifc_port_info_bits {
	u8 m_key[64];
	u8 prefix[64];
	u8 lid[16];
	u8 manager_lid[16];
	u8 capabilities[32];
	u8 diagnosis[16];
	u8 lease[16];
	u8 port[8];
	u8 widths_enabled[8];
	u8 widths_supported[8];
	u8 width[8];
	u8 speeds_supported[4];
	u8 state[4];
	u8 physical_state[4];
	u8 down_state[4];
	u8 protection[5];
	u8 lmc[3];
	u8 speed[4];
	u8 speeds_enabled[4];
	u8 mtu[4];
	u8 manager_sl[4];
	u8 lanes_supported[4];
	u8 init_type[4];
	u8 high_limit[8];
	u8 high_entries[8];
	u8 low_entries[8];
	u8 init_reply[4];
	u8 mtu_supported[4];
	u8 lifetimes[8];
	u8 lanes[4];
	u8 enforcement[4];
	u8 m_key_violations[16];
	u8 p_key_violations[16];
	u8 q_key_violations[16];
	u8 guid_entries[8];
	u8 reregister[1];
	u8 suppression[2];
	u8 timeout[5];
	u8 response_time[8];
	u8 error_thresholds[8];
	u8 credits_and_latency[48];
	u8 more_capabilities[16];
	u8 extended_speed[4];
	u8 extended_speeds_supported[4];
	u8 extended_speeds_enabled[8];
};

#define PORT_INFO(card, name) GET(port_info, (card)->port.subnet.port_info, name)
#define SET_PORT_INFO(card, name, value) SET(port_info, (card)->port.subnet.port_info, name, value)

enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

enum port_change {
	CHANGE_DOWN = 1,
	CHANGE_ACTIVE = 4,
	CHANGE_INITIALISED,
	CHANGE_LID,
	CHANGE_PKEYS,
	CHANGE_GUIDS,
	CHANGE_REREGISTER,
};

/* Being a manager, and offering connections, SNMP, devices, a vendor's class and booting. */
#define HOST_CAPABILITIES (BIT(1) | BIT(16) | BIT(17) | BIT(19) | BIT(20) | BIT(23))

void port_raise(struct card *card, enum port_change change);
void subnet_reset(struct card *card);
/* Brings both ends up to date with their cable. */
void subnet_follow_link(struct card *card);
void subnet_set_capabilities(struct card *card, u32 bits, u32 which);
u16 subnet_pkey(const struct card *card, u32 index);

#endif
