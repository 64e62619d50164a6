// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/checksum.h"
#include "card/steering.h"
#include "transport/bond.h"
#include "transport/steering.h"

#define OUTER_AT(match, name) AT(fte_match_param, match, outer_headers.name)

struct card *bond_owner(struct card *card)
{
	return card->sibling && card->sibling->port.bond.exists ? card->sibling : card;
}

struct card *bond_exit(struct card *card, u32 port)
{
	return card->sibling && port != card_port(card) ? card->sibling : card;
}

static u32 hash_of(const struct definer *definer, const u8 *match)
{
	u16 hash = t10_crc(0, OUTER_AT(match, smac_47_16), MAC_BYTES);

	hash = t10_crc(hash, OUTER_AT(match, dmac_47_16), MAC_BYTES);
	hash = t10_crc(hash, OUTER_AT(match, src_ipv4_src_ipv6), 2 * GID_BYTES);
	if (definer->hashes_ports) {
		hash = t10_crc(hash, OUTER_AT(match, tcp_sport), 4);
		hash = t10_crc(hash, OUTER_AT(match, udp_sport), 4);
	}
	return hash;
}

static u32 select_port(const struct card *card, u32 number, const u8 *match)
{
	const struct flow_table *table = object_find(card, KIND_FLOW_TABLE, number);
	const struct flow_entry *entry;

	if (!table)
		return 0;
	TAILQ_FOREACH(entry, &table->entries, link) {
		const struct flow_group *group = object_find(card, KIND_FLOW_GROUP, entry->group);
		u32 size = group->last_index - group->first_index + 1;

		if (group->definer ?
		    entry->index == group->first_index + hash_of(group->definer, match) % size :
		    steering_matches(card, entry, match))
			break;
	}
	if (!entry)
		return select_port(card, table->on_miss, match);
	if (!entry->destination_count)
		return entry->port;
	return select_port(card, entry->destinations[0].number, match);
}

u32 bond_choose_port(const struct qp *qp, const u8 *match)
{
	u32 affinity = qp->tis ? qp->tis->affinity : QPC(qp, lag_tx_port_affinity);
	struct card *card = qp->object.card, *owner = bond_owner(card);
	const u8 *context = owner->port.bond.context;

	if (card->is_virtual)
		return affinity ?: 1;
	if (!owner->port.bond.exists)
		return card_port(card);
	if (qp->tis && qp->tis->is_strict)
		return affinity ?: card_port(card);
	/* What a card makes of no affinity is unknown. */
	if (GET(lagc, context, port_select_mode) == MLX5_LAG_PORT_SELECT_MODE_QUEUE_AFFINITY)
		return affinity == 2 ? GET(lagc, context, tx_remap_affinity_2) :
				       GET(lagc, context, tx_remap_affinity_1);
	if (affinity && GET(lagc, context, active_port) & BIT(affinity - 1))
		return affinity;
	return select_port(owner, owner->port.root_tables[TABLE_PORT_SELECTION], match);
}
