/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A capability and its value. */
#ifndef MODEL_CARD_SETTING_H
#define MODEL_CARD_SETTING_H

#include "card/card.h"

struct setting {
	const char *name;
	enum cap_page page;
	struct field field;
	u32 value;
};

#define IN_PAGE(page, type, name, value) { #name, page, FIELD(type, name), value }
#define GENERAL(name, value) IN_PAGE(CAP_GENERAL, cmd_hca_cap, name, value)
#define GENERAL_2(name, value) IN_PAGE(CAP_GENERAL_2, cmd_hca_cap_2, name, value)
#define ROCE(name, value) IN_PAGE(CAP_ROCE, roce_cap, name, value)
#define ATOMIC(name, value) IN_PAGE(CAP_ATOMIC, atomic_caps, name, value)
#define ETHERNET(name, value) \
	IN_PAGE(CAP_ETHERNET, per_protocol_networking_offload_caps, name, value)
#define IPOIB(name, value) IN_PAGE(CAP_IPOIB, per_protocol_networking_offload_caps, name, value)
#define PAGING(name, value) IN_PAGE(CAP_PAGING, odp_cap, name, value)
#define QOS(name, value) IN_PAGE(CAP_QOS, qos_cap, name, value)
#define DEBUG(name, value) IN_PAGE(CAP_DEBUG, debug_cap, name, value)
#define MEMORY(name, value) IN_PAGE(CAP_MEMORY, device_mem_cap, name, value)
#define EVENTS(name, value) IN_PAGE(CAP_EVENTS, device_event_cap, name, value)
#define STEERING(name, value) IN_PAGE(CAP_FLOW_TABLE, flow_table_nic_cap, name, value)
#define SWITCH(name, value) IN_PAGE(CAP_SWITCH, e_switch_cap, name, value)
#define SWITCH_TABLE(name, value) IN_PAGE(CAP_SWITCH_TABLE, flow_table_eswitch_cap, \
					  flow_table_properties_nic_esw_fdb.name, value)
#define SELECTION(name, value) IN_PAGE(CAP_PORT_SELECTION, port_selection_cap, name, value)
#define SELECTION_TABLE(name, value) SELECTION(flow_table_properties_port_selection.name, value)
#define RX_TABLE(name, value) STEERING(flow_table_properties_nic_receive.name, value)

#endif
