// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The subnet management agent. It enforces no M_Key, and sends no traps. */
#include "card/eq.h"
#include "card/mad.h"
#include "card/subnet.h"

#define DEFAULT_PREFIX 0xfe80000000000000ULL
#define DEFAULT_PKEY 0xffff
#define FIRST_MULTICAST_LID 0xc000
/* Mapping service levels, a system image GUID, extended speeds, and re-registration. */
#define OWN_CAPABILITIES (BIT(6) | BIT(11) | BIT(14) | BIT(25))

enum { POLLING = 2, LINK_UP = 5 };
enum { CHANNEL_ADAPTER = 1 };

#define INFO(name) FIELD(port_info, name)

/* Four lanes of EDR. */
static const struct {
	struct field field;
	u64 value;
} defaults[] = {
	{ INFO(prefix), DEFAULT_PREFIX }, { INFO(capabilities), OWN_CAPABILITIES },
	{ INFO(port), 1 }, { INFO(state), PORT_DOWN }, { INFO(physical_state), POLLING },
	{ INFO(down_state), POLLING }, { INFO(width), 2 }, { INFO(widths_enabled), 3 },
	{ INFO(widths_supported), 3 }, { INFO(speed), 4 }, { INFO(speeds_enabled), 7 },
	{ INFO(speeds_supported), 7 }, { INFO(extended_speed), 2 },
	{ INFO(extended_speeds_enabled), 3 }, { INFO(extended_speeds_supported), 3 },
	{ INFO(mtu), MLX5_QPC_MTU_4K_BYTES }, { INFO(mtu_supported), MLX5_QPC_MTU_4K_BYTES },
	{ INFO(lanes), 3 }, { INFO(lanes_supported), 3 }, { INFO(high_entries), 8 },
	{ INFO(low_entries), 8 }, { INFO(guid_entries), GUID_ENTRIES }, { INFO(response_time), 16 },
};

static const struct {
	struct field field;
	/* For some, zero asks for no change. */
	bool ignores_zero;
	enum port_change change;
} settable[] = {
	{ INFO(prefix), false, CHANGE_GUIDS }, { INFO(lid), false, CHANGE_LID },
	{ INFO(lmc), false, CHANGE_LID }, { INFO(manager_lid), false, CHANGE_LID },
	{ INFO(manager_sl) }, { INFO(m_key) }, { INFO(lease) }, { INFO(protection) },
	{ INFO(mtu), true }, { INFO(lanes), true }, { INFO(down_state), true },
	{ INFO(high_limit) }, { INFO(init_reply) }, { INFO(timeout) }, { INFO(error_thresholds) },
	{ INFO(m_key_violations) }, { INFO(p_key_violations) }, { INFO(q_key_violations) },
};

void port_raise(struct card *card, enum port_change change)
{
	event_raise(card, &(struct event){
		.type = EVENT_PORT_CHANGE,
		.subtype = change,
		.words[2] = 1 << 28,
	});
}

u16 subnet_pkey(const struct card *card, u32 index)
{
	return load16(card->port.subnet.pkeys + index * sizeof(u16));
}

void subnet_set_capabilities(struct card *card, u32 bits, u32 which)
{
	SET_PORT_INFO(card, capabilities,
		      (PORT_INFO(card, capabilities) & ~which) | (bits & which));
}

static void derive_gids(struct card *card)
{
	for (u32 i = 0; i < GUID_ENTRIES; i++) {
		u64 guid = load64(card->port.subnet.guids + i * sizeof(u64));
		struct gid_entry *entry = &card->port.gids[i];

		*entry = (struct gid_entry){ .valid = guid, .version = ROCE_V1 };
		store64(entry->gid, PORT_INFO(card, prefix));
		store64(entry->gid + sizeof(u64), guid);
	}
}

static void enter(struct card *card, enum port_state state)
{
	static const enum port_change changes[] = {
		[PORT_DOWN] = CHANGE_DOWN,
		[PORT_INIT] = CHANGE_INITIALISED,
		[PORT_ACTIVE] = CHANGE_ACTIVE,
	};

	if (state == PORT_INFO(card, state))
		return;
	card->port.times_downed += state == PORT_DOWN;
	SET_PORT_INFO(card, state, state);
	SET_PORT_INFO(card, physical_state, state == PORT_DOWN ? POLLING : LINK_UP);
	if (changes[state])
		port_raise(card, changes[state]);
}

static void follow_link(struct card *card)
{
	if (!card->peer || card_is_unplugged(card))
		enter(card, PORT_DOWN);
	else if (PORT_INFO(card, state) == PORT_DOWN)
		enter(card, card->is_guest ? PORT_ACTIVE : PORT_INIT);
}

void subnet_follow_link(struct card *card)
{
	follow_link(card);
	if (card->peer)
		follow_link(card->peer);
}

void subnet_reset(struct card *card)
{
	struct subnet *subnet = &card->port.subnet;

	store16(subnet->pkeys, DEFAULT_PKEY);
	if (!is_infiniband(card))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		field_set(subnet->port_info, defaults[i].field, defaults[i].value);
	SET_PORT_INFO(card, lid, card->is_guest ? 1 + card->index : 0);
	store64(subnet->guids, card_guid(card));
	derive_gids(card);
	follow_link(card);
}

static bool may_be_set(const struct card *card, const u8 *wanted)
{
	enum port_state from = PORT_INFO(card, state), to = GET(port_info, wanted, state);

	return GET(port_info, wanted, lid) < FIRST_MULTICAST_LID &&
	       GET(port_info, wanted, mtu) <= PORT_INFO(card, mtu_supported) &&
	       (to <= PORT_DOWN ||
		((to == PORT_ARMED || to == PORT_ACTIVE) && (to == from || to == from + 1)));
}

static void set_port_info(struct card *card, const u8 *wanted)
{
	enum port_state state = GET(port_info, wanted, state);
	u8 *info = card->port.subnet.port_info;
	u32 changes = GET(port_info, wanted, reregister) << CHANGE_REREGISTER;

	for (size_t i = 0; i < ARRAY_SIZE(settable); i++) {
		u64 value = field_get(wanted, settable[i].field);

		if (!value && settable[i].ignores_zero)
			continue;
		if (value != field_get(info, settable[i].field))
			changes |= BIT(settable[i].change);
		field_set(info, settable[i].field, value);
	}
	derive_gids(card);
	for (enum port_change change = CHANGE_LID; change <= CHANGE_REREGISTER; change++)
		if (changes & BIT(change))
			port_raise(card, change);
	if (state)
		enter(card, state);
	/* The link then trains again. */
	if (state == PORT_DOWN && card->peer) {
		enter(card->peer, PORT_DOWN);
		subnet_follow_link(card);
	}
}

static enum mad_status answer_port_info(struct card *card, u32 modifier, u8 *data, bool sets)
{
	/* The top bit says that the manager knows of extended speeds. */
	bool is_valid = (modifier & MASK(31)) <= 1 && (!sets || may_be_set(card, data));

	if (sets && is_valid)
		set_port_info(card, data);
	memcpy(data, card->port.subnet.port_info, SMP_DATA_BYTES);
	return is_valid ? MAD_OK : MAD_BAD_VALUE;
}

static enum mad_status answer_description(struct card *card, u32 modifier, u8 *data, bool sets)
{
	memcpy(data, card->port.description, NODE_DESCRIPTION_BYTES);
	return sets ? MAD_BAD_ATTRIBUTE : MAD_OK;
}

static enum mad_status answer_node_info(struct card *card, u32 modifier, u8 *data, bool sets)
{
	memset(data, 0, SMP_DATA_BYTES);
	/* The two versions, the kind of node, and its ports. */
	store32(data, 1 << 24 | 1 << 16 | CHANNEL_ADAPTER << 8 | 1);
	/* Of the system, the node and the port. */
	for (u32 i = 0; i < 3; i++)
		store64(data + 4 + i * sizeof(u64), card_guid(card));
	store32(data + 28, PKEY_ENTRIES << 16 | card_device_id(card));
	store32(data + 36, 1 << 24 | MELLANOX_OUI);
	return sets ? MAD_BAD_ATTRIBUTE : MAD_OK;
}

/* Gets or sets one block of a table. */
static enum mad_status exchange(struct card *card, void *table, size_t bytes, u32 block, u8 *data,
				bool sets, enum port_change change)
{
	if (block >= bytes / SMP_DATA_BYTES)
		return MAD_BAD_VALUE;
	table += block * SMP_DATA_BYTES;
	if (sets && memcmp(table, data, SMP_DATA_BYTES)) {
		memcpy(table, data, SMP_DATA_BYTES);
		derive_gids(card);
		if (change)
			port_raise(card, change);
	}
	memcpy(data, table, SMP_DATA_BYTES);
	return MAD_OK;
}

static enum mad_status answer_guids(struct card *card, u32 modifier, u8 *data, bool sets)
{
	/* The first is the maker's. */
	store64(data, card_guid(card));
	return exchange(card, card->port.subnet.guids, SMP_DATA_BYTES, modifier, data, sets,
			CHANGE_GUIDS);
}

static enum mad_status answer_pkeys(struct card *card, u32 modifier, u8 *data, bool sets)
{
	return exchange(card, card->port.subnet.pkeys, sizeof(card->port.subnet.pkeys),
			modifier & MASK(16), data, sets, CHANGE_PKEYS);
}

static enum mad_status answer_lanes(struct card *card, u32 modifier, u8 *data, bool sets)
{
	return exchange(card, card->port.subnet.lanes, SMP_DATA_BYTES, 0, data, sets, 0);
}

static enum mad_status answer_arbitration(struct card *card, u32 modifier, u8 *data, bool sets)
{
	return exchange(card, card->port.subnet.arbitration, sizeof(card->port.subnet.arbitration),
			(modifier >> 16) - 1, data, sets, 0);
}

static const struct {
	u16 id;
	enum mad_status (*answer)(struct card *card, u32 modifier, u8 *data, bool sets);
} attributes[] = {
	{ 0x10, answer_description }, { 0x11, answer_node_info }, { 0x14, answer_guids },
	{ 0x15, answer_port_info }, { 0x16, answer_pkeys }, { 0x17, answer_lanes },
	{ 0x18, answer_arbitration },
};

enum mad_status subnet_answer(struct card *card, u8 *packet)
{
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (attributes[i].id == MAD(packet, attribute))
			return attributes[i].answer(card, MAD(packet, modifier),
						    AT(mad, packet, data),
						    MAD(packet, method) == METHOD_SET);
	return MAD_BAD_ATTRIBUTE;
}
