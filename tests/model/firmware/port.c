// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The port: its registers, its virtual port and its GID table. */
#include "card/performance.h"
#include "card/subnet.h"
#include "firmware/firmware.h"

#define PORT_MAC 0x020000c0ffeeULL
#define DEFAULT_MTU 1522
#define MAX_FRAME 10000
#define DESCRIPTION "ConnectX model"
#define LINK_100GBASE_CR4 BIT(20)
#define STATUS_UP 1
#define STATUS_DOWN 2
#define LINK_4X BIT(2)
#define LINK_EDR BIT(5)
#define INFINIBAND_COUNTERS 0x20
#define L3_IPV4 0

void port_reset(struct card *card)
{
	struct port *port = &card->port;
	struct membership *member;

	while ((member = LIST_FIRST(&port->members))) {
		LIST_REMOVE(member, link);
		free(member);
	}
	*port = (struct port){ .mtu = DEFAULT_MTU, .description = DESCRIPTION };
	subnet_reset(card);
	store64(AT(nic_vport_context, port->vport, permanent_address), PORT_MAC + card->index);
	SET(nic_vport_context, port->vport, node_guid, card_guid(card));
	SET(nic_vport_context, port->vport, port_guid, card_guid(card));
	SET(nic_vport_context, port->vport, system_image_guid,
	    card_guid(card) - (card_port(card) - 1));
	SET(nic_vport_context, port->vport, mtu, DEFAULT_MTU);
	SET(nic_vport_context, port->vport, disable_uc_local_lb, 1);
	SET(nic_vport_context, port->vport, disable_mc_local_lb, 1);
}

/* Each register's `data` starts as a copy of the input. */
static void access_mtu(struct command *command, u8 *data, bool write)
{
	struct port *port = &command->card->port;

	if (is_infiniband(command->card)) {
		SET(pmtu_reg, data, max_mtu, 128 << PORT_INFO(command->card, mtu_supported));
		SET(pmtu_reg, data, oper_mtu, 128 << PORT_INFO(command->card, mtu));
		return;
	}
	if (write && within(command, "the MTU", GET(pmtu_reg, data, admin_mtu), MAX_FRAME))
		port->mtu = GET(pmtu_reg, data, admin_mtu);
	SET(pmtu_reg, data, max_mtu, MAX_FRAME);
	SET(pmtu_reg, data, admin_mtu, port->mtu);
	SET(pmtu_reg, data, oper_mtu, port->mtu);
}

static void access_speed(struct command *command, u8 *data, bool write)
{
	if (is_infiniband(command->card)) {
		SET(ptys_reg, data, ib_link_width_oper, LINK_4X);
		SET(ptys_reg, data, ib_proto_oper, LINK_EDR);
		return;
	}
	SET(ptys_reg, data, eth_proto_capability, LINK_100GBASE_CR4);
	SET(ptys_reg, data, eth_proto_admin, LINK_100GBASE_CR4);
	SET(ptys_reg, data, eth_proto_oper, card_has_link(command->card) ? LINK_100GBASE_CR4 : 0);
}

void port_report_link(struct card *card)
{
	if (is_infiniband(card))
		subnet_follow_link(card);
	else
		port_raise(card, card_has_link(card) ? CHANGE_ACTIVE : CHANGE_DOWN);
}

static void access_status(struct command *command, u8 *data, bool write)
{
	bool up = GET(paos_reg, data, admin_status) == STATUS_UP;
	struct port *port = &command->card->port;

	if (write && GET(paos_reg, data, ase) && up != port->up) {
		port->up = up;
		port_report_link(command->card);
	}
	SET(paos_reg, data, admin_status, port->up ? STATUS_UP : STATUS_DOWN);
	SET(paos_reg, data, oper_status, card_has_link(command->card) ? STATUS_UP : STATUS_DOWN);
}

static void access_description(struct command *command, u8 *data, bool write)
{
	struct port *port = &command->card->port;

	if (write)
		memcpy(port->description, data, sizeof(port->description));
	memcpy(data, port->description, sizeof(port->description));
}

static void access_lanes(struct command *command, u8 *data, bool write)
{
	if (offered(command, "virtual lanes", true, is_infiniband(command->card)))
		SET(pvlc_reg, data, vl_hw_cap, BIT(PORT_INFO(command->card, lanes_supported) - 1));
}

/* The register holds the mask in the last of its four words, which comes first. */
static void access_capabilities(struct command *command, u8 *data, bool write)
{
	struct card *card = command->card;

	if (offered(command, "a physical InfiniBand port", true,
		    is_infiniband(card) && !CAP(card, ib_virt)) && write)
		subnet_set_capabilities(card, load32(AT(pcap_reg, data, port_capability_mask)),
					HOST_CAPABILITIES);
}

static void access_counters(struct command *command, u8 *data, bool write)
{
	u8 *counters = AT(ppcnt_reg, data, counter_set);

	memset(counters, 0, BYTES(ppcnt_reg) - OFFSET(ppcnt_reg, counter_set));
	if (GET(ppcnt_reg, data, grp) == INFINIBAND_COUNTERS)
		SET(ib_port_cntrs_grp_data_layout, counters, link_downed_counter,
		    command->card->port.times_downed);
	counters_stamp(command->card, counters, BYTES(ppcnt_reg) - OFFSET(ppcnt_reg, counter_set));
}

static void access_features(struct command *command, u8 *data, bool write)
{
	SET(pcam_reg, data, feature_cap_mask.enhanced_features.rx_icrc_encapsulated_counter, 1);
}

static const struct port_register {
	u16 id;
	u32 bytes;
	bool names_port;
	/* NULL for a register that reads as zero. */
	void (*access)(struct command *command, u8 *data, bool write);
} registers[] = {
	{ 0x5001, BYTES(pcap_reg), true, access_capabilities },
	{ 0x5003, BYTES(pmtu_reg), true, access_mtu },
	{ 0x5004, BYTES(ptys_reg), true, access_speed },
	{ 0x5006, BYTES(paos_reg), true, access_status },
	{ 0x5007, BYTES(pfcc_reg), true },
	{ 0x5008, BYTES(ppcnt_reg), true, access_counters },
	{ 0x500f, BYTES(pvlc_reg), true, access_lanes },
	{ 0x507f, BYTES(pcam_reg), false, access_features },
	{ 0x6001, NODE_DESCRIPTION_BYTES, false, access_description },
	/* The host's byte order. */
	{ 0x7004, 16 },
	{ 0xc000, BYTES(resource_dump), false, dump_resource },
	/* Time-outs, of which zero keeps the default. */
	{ 0xc00e, BYTES(dtor_reg) },
	{}
};

static void access_register(struct command *command)
{
	const u8 *in = AT(access_register_in, command->in, register_data);
	u8 *out = AT(access_register_out, command->out, register_data);
	u16 id = GET(access_register_in, command->in, register_id);
	const struct port_register *reg = registers;

	while (reg->id && reg->id != id)
		reg++;
	if (!reg->id) {
		refuse(command, RULE_COMMAND_KNOWN, "the model has no register %#x", id);
	} else if (command->in_length < BYTES(access_register_in) + reg->bytes) {
		refuse(command, RULE_COMMAND_FORMAT, "register %#x has %u bytes", id, reg->bytes);
	} else if (reg->names_port && GET(paos_reg, in, local_port) != 1) {
		refuse(command, RULE_FIELD_VALUE, "the card has only port 1");
	} else if (output_holds(command, BYTES(access_register_out) + reg->bytes) && reg->access) {
		memcpy(out, in, reg->bytes);
		reg->access(command, out,
			    command_op_mod(command) == MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE);
	}
}

static void query_state(struct command *command)
{
	SET(query_vport_state_out, command->out, admin_state, STATUS_UP);
	SET(query_vport_state_out, command->out, state, card_has_link(command->card));
}

static void query_vport(struct command *command)
{
	if (output_holds(command, BYTES(query_nic_vport_context_out)))
		memcpy(AT(query_nic_vport_context_out, command->out, nic_vport_context),
		       command->card->port.vport, BYTES(nic_vport_context));
}

#define VPORT_FIELD(...) { FIELD(modify_nic_vport_context_in, field_select.__VA_ARGS__), \
			   FIELD(nic_vport_context, __VA_ARGS__) }

/* The address lists are a switch's business, and the steering tables filter again anyway. */
static void modify_vport(struct command *command)
{
	static const struct {
		struct field select;
		struct field field;
	} kept[] = {
		VPORT_FIELD(roce_en),
		VPORT_FIELD(mtu),
		VPORT_FIELD(disable_uc_local_lb),
		VPORT_FIELD(disable_mc_local_lb),
	};
	const u8 *wanted = AT(modify_nic_vport_context_in, command->in, nic_vport_context);

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		if (field_get(command->in, kept[i].select))
			field_copy(command->card->port.vport, wanted, kept[i].field);
}

static void set_gid(struct command *command)
{
	const u8 *address = AT(set_roce_address_in, command->in, roce_address);
	u32 index = GET(set_roce_address_in, command->in, roce_address_index);
	u32 version = GET(roce_addr_layout, address, roce_version);
	struct card *card = command->card;
	struct gid_entry *entry;

	if (!within(command, "the index", index, ROCE_CAP(card, roce_address_table_size) - 1) ||
	    !offered(command, "that RoCE version", true,
		     version <= ROCE_V2 && ROCE_CAP(card, roce_version) & BIT(version)))
		return;

	entry = &card->port.gids[index];
	memcpy(entry->gid, AT(roce_addr_layout, address, source_l3_address), GID_BYTES);
	memcpy(entry->mac, AT(roce_addr_layout, address, source_mac_47_32), MAC_BYTES);
	entry->valid = !filled_with(entry->gid, 0, GID_BYTES);
	entry->was_valid |= entry->valid;
	entry->version = version;
	entry->ipv4 = version == ROCE_V2 && GET(roce_addr_layout, address, roce_l3_type) == L3_IPV4;
	entry->has_vlan = GET(roce_addr_layout, address, vlan_valid);
	entry->vlan = GET(roce_addr_layout, address, vlan_id);
}

const struct command_type port_commands[] = {
	COMMAND(ACCESS_REG, access_register, access_register, STAGE_ENABLED),
	RUNNING(QUERY_VPORT_STATE, query_vport_state, query_state),
	RUNNING(QUERY_NIC_VPORT_CONTEXT, query_nic_vport_context, query_vport),
	RUNNING(MODIFY_NIC_VPORT_CONTEXT, modify_nic_vport_context, modify_vport),
	RUNNING(SET_L2_TABLE_ENTRY, set_l2_table_entry, NULL),
	RUNNING(DELETE_L2_TABLE_ENTRY, delete_l2_table_entry, NULL),
	RUNNING(SET_ROCE_ADDRESS, set_roce_address, set_gid),
	{}
};
