// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/subnet.h"
#include "transport/fabric.h"

#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID 0xffff
#define FULL_MEMBER BIT(15)

bool fabric_check(const struct card *card, const struct path *path, struct culprit culprit)
{
	if (path->has_grh && path->gid_index >= GUID_ENTRIES)
		broken(RULE_FIELD_VALUE, culprit, "there is no GID entry %u", path->gid_index);
	else if (!filled_with(path->mac, 0, MAC_BYTES))
		broken(RULE_RESERVED_BITS, culprit, "an InfiniBand path has a MAC");
	else if (path->qpn == SMI_WIRE_QPN && card->is_guest)
		broken(RULE_CAPABILITY, culprit, "this function may not send SMPs");
	else
		return true;
	return false;
}

u8 fabric_path_bits(const struct card *card, u16 lid)
{
	return lid & MASK(PORT_INFO(card, lmc));
}

u16 fabric_source_lid(const struct card *card, const struct path *path)
{
	if (path->lid == PERMISSIVE_LID)
		return PERMISSIVE_LID;
	return PORT_INFO(card, lid) | fabric_path_bits(card, path->source_bits);
}

/* Only SMPs cross a link before the manager has brought it up. */
static bool is_open(const struct card *from, const struct card *to, const struct path *path)
{
	if (path->qpn == SMI_WIRE_QPN)
		return to == from || PORT_INFO(from, state) != PORT_DOWN;
	return PORT_INFO(from, state) == PORT_ACTIVE && PORT_INFO(to, state) >= PORT_ARMED;
}

static bool is_addressed(const struct card *card, const struct path *path)
{
	if (!path->lid || path->lid - fabric_path_bits(card, path->lid) != PORT_INFO(card, lid))
		return false;
	for (const struct gid_entry *own = card->port.gids;
	     path->has_grh && own < card->port.gids + GUID_ENTRIES; own++)
		if (own->valid && !memcmp(own->gid, path->gid, GID_BYTES))
			return true;
	return !path->has_grh && !card->is_guest;
}

struct card *fabric_route(struct card *from, const struct path *path)
{
	bool is_directed = path->lid == PERMISSIVE_LID && path->qpn == SMI_WIRE_QPN;
	struct card *to = is_addressed(from, path) ? from : from->peer;

	return to && (is_directed || is_addressed(to, path)) && is_open(from, to, path) ? to : NULL;
}

bool fabric_spreads(const struct card *from, const struct card *to, const struct path *path)
{
	return path->has_grh && path->lid >= FIRST_MULTICAST_LID && is_open(from, to, path);
}

static bool share_partition(u16 a, u16 b)
{
	return a & ~FULL_MEMBER && !((a ^ b) & ~FULL_MEMBER) && (a | b) & FULL_MEMBER;
}

bool fabric_admits(const struct qp *qp, const struct path *path)
{
	struct card *card = qp->object.card;

	if (qp->service == SERVICE_SMI ||
	    share_partition(path->pkey, subnet_pkey(card, QP_PATH(qp, pkey_index))))
		return true;
	for (u32 index = 0; qp->service == SERVICE_GSI && index < PKEY_ENTRIES; index++)
		if (share_partition(path->pkey, subnet_pkey(card, index)))
			return true;
	SET_PORT_INFO(card, p_key_violations, MIN(PORT_INFO(card, p_key_violations) + 1, MASK(16)));
	return false;
}
