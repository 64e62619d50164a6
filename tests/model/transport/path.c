// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/if_ether.h>
#include <netinet/in.h>

#include "base/checksum.h"
#include "card/steering.h"
#include "transport/bond.h"
#include "transport/fabric.h"

#define IPV4_HEADER 20
#define IPV4_IN_GID 12
#define UDP_HEADER 8
/* The base and datagram transport headers, and the invariant CRC. */
#define DATAGRAM_OVERHEAD 24
#define NEXT_HEADER_BTH 0x1b
#define AV_HAS_GRH BIT(30)

struct path path_of_context(const u8 *qpc)
{
	const u8 *ads = AT(qpc, qpc, primary_address_path);
	struct path path = {
		.gid_index = GET(ads, ads, src_addr_index),
		.udp_port = GET(ads, ads, udp_sport),
		.priority = GET(ads, ads, eth_prio),
		.traffic_class = GET(ads, ads, tclass),
		.hop_limit = GET(ads, ads, hop_limit),
		.flow_label = GET(ads, ads, flow_label),
		.qpn = GET(qpc, qpc, remote_qpn),
		.lid = GET(ads, ads, rlid),
		.source_bits = GET(ads, ads, mlid),
		.level = GET(ads, ads, sl),
		.has_grh = GET(ads, ads, grh),
	};

	memcpy(path.gid, AT(ads, ads, rgid_rip), GID_BYTES);
	memcpy(path.mac, AT(ads, ads, rmac_47_32), MAC_BYTES);
	return path;
}

struct path path_of_av(const struct mlx5_wqe_av *av)
{
	u32 grh = be32toh(av->grh_gid_fl);
	struct path path = {
		.gid_index = grh >> 20 & MASK(8),
		.udp_port = be16toh(av->rlid),
		.priority = av->stat_rate_sl >> 1 & MASK(3),
		.traffic_class = av->tclass,
		.hop_limit = av->hop_limit,
		.flow_label = grh & MASK(20),
		.qpn = be32toh(av->dqp_dct) & MASK(24),
		.lid = be16toh(av->rlid),
		.source_bits = av->fl_mlid & MASK(7),
		.level = av->stat_rate_sl & MASK(4),
		.has_grh = grh & AV_HAS_GRH,
	};

	memcpy(path.gid, av->rgid, GID_BYTES);
	memcpy(path.mac, av->rmac, MAC_BYTES);
	return path;
}

bool path_check(const struct card *card, const struct path *path, struct culprit culprit)
{
	const struct gid_entry *source = &card->port.gids[path->gid_index];

	if (is_infiniband(card))
		return fabric_check(card, path, culprit);
	/* An address can go away under a path, so only an entry that was never set is a fault. */
	if (!source->was_valid)
		broken(RULE_ROCE_PATH, culprit, "GID entry %u is not set", path->gid_index);
	else if (filled_with(path->mac, 0, MAC_BYTES))
		broken(RULE_ROCE_PATH, culprit, "the destination MAC is zero");
	else if (source->valid && source->version == ROCE_V2 &&
		 path->udp_port < ROCE_CAP(card, r_roce_min_src_udp_port))
		broken(RULE_ROCE_PATH, culprit, "UDP source port %u is below %llu", path->udp_port,
		       ROCE_CAP(card, r_roce_min_src_udp_port));
	else
		return true;
	return false;
}

static bool port_accepts(const struct port *port, const struct gid_entry *source,
			 const struct path *path)
{
	if (!GET(nic_vport_context, port->vport, roce_en))
		return false;
	for (const struct gid_entry *own = port->gids; own < port->gids + GID_ENTRIES; own++)
		if (own->valid && own->version == source->version &&
		    own->has_vlan == source->has_vlan && own->vlan == source->vlan &&
		    !memcmp(own->gid, path->gid, GID_BYTES) &&
		    !memcmp(own->mac, path->mac, MAC_BYTES))
			return true;
	return false;
}

struct qp *path_find_qp(const struct card *card, u32 qpn)
{
	struct qp *qp;

	if (qpn <= GSI_WIRE_QPN)
		return object_find(card, KIND_QP, card->port.management_qpns[qpn]);
	qp = object_find(card, KIND_QP, qpn) ?: object_find(card, KIND_DCT, qpn);
	return qp && !(qp->service & SERVICE_MANAGEMENT) ? qp : NULL;
}

const struct gid_entry *path_source(const struct qp *qp, const struct path *path)
{
	const struct card *card = qp->object.card;

	if (qp->service & SERVICE_CONNECTED && !is_infiniband(card))
		return &qp->source;
	return &card->port.gids[path->gid_index];
}

static u32 choose_port(const struct qp *qp, const struct path *path)
{
	const struct gid_entry *source = path_source(qp, path);
	u8 match[MATCH_BYTES] = {};

	if (!qp->object.card->sibling)
		return bond_choose_port(qp, match);
	memcpy(AT(fte_match_set_lyr_2_4, match, smac_47_16), source->mac, MAC_BYTES);
	memcpy(AT(fte_match_set_lyr_2_4, match, dmac_47_16), path->mac, MAC_BYTES);
	if (source->version == ROCE_V2) {
		SET(fte_match_set_lyr_2_4, match, ethertype, source->ipv4 ? ETH_P_IP : ETH_P_IPV6);
		SET(fte_match_set_lyr_2_4, match, ip_version, source->ipv4 ? 4 : 6);
		SET(fte_match_set_lyr_2_4, match, ip_protocol, IPPROTO_UDP);
		SET(fte_match_set_lyr_2_4, match, udp_sport, path->udp_port);
		memcpy(AT(fte_match_set_lyr_2_4, match, src_ipv4_src_ipv6), source->gid, GID_BYTES);
		memcpy(AT(fte_match_set_lyr_2_4, match, dst_ipv4_dst_ipv6), path->gid, GID_BYTES);
	}
	return bond_choose_port(qp, match);
}

/* The function at the far end of that port's cable, if a packet gets there. */
static struct card *far_end(struct card *card, u32 port)
{
	struct card *exit = bond_exit(card, port);

	if (!port || !exit->peer || !card_has_link(exit) || !card_has_link(exit->peer))
		return NULL;
	return exit->peer;
}

struct card *path_cross(const struct qp *qp, const struct path *path)
{
	struct card *card = qp->object.card;
	u32 port = choose_port(qp, path);
	struct card *to = far_end(card, port);

	if (!to)
		return NULL;
	card->packets_by_port[port - 1]++;
	return GET(nic_vport_context, to->port.vport, roce_en) ? bond_owner(to) : NULL;
}

/* The model loses no answer, so a request whose answer could not leave is lost in its place. */
static bool can_answer(const struct qp *qp)
{
	struct path back = path_of_context(qp->context);

	return !(qp->service & SERVICE_RELIABLE) ||
	       far_end(qp->object.card, choose_port(qp, &back));
}

struct qp *path_follow(const struct qp *qp, const struct path *path)
{
	const struct gid_entry *source = path_source(qp, path);
	struct card *card = qp->object.card;
	struct qp *found;

	if (is_infiniband(card)) {
		card = fabric_route(card, path);
		return card ? path_find_qp(card, path->qpn) : NULL;
	}
	if (!source->valid)
		return NULL;
	if (port_accepts(&card->port, source, path)) {
		bool is_down = card->trouble.unplugged && !card->port.bond.exists;

		return is_down ? NULL : path_find_qp(card, path->qpn);
	}
	card = path_cross(qp, path);
	if (!card || !port_accepts(&card->port, source, path))
		return NULL;
	found = path_find_qp(card, path->qpn);
	return found && can_answer(found) ? found : NULL;
}

static void write_ipv4(const struct gid_entry *source, const struct path *path, u32 length, u8 *ip)
{
	store32(ip, 0x45 << 24 | path->traffic_class << 16 | (IPV4_HEADER + length));
	store32(ip + 4, BIT(14));
	store32(ip + 8, (u32)path->hop_limit << 24 | IPPROTO_UDP << 16);
	memcpy(ip + 12, source->gid + IPV4_IN_GID, 4);
	memcpy(ip + 16, path->gid + IPV4_IN_GID, 4);
	store16(ip + 10, ~internet_sum(0, ip, IPV4_HEADER));
}

void path_write_grh(const struct gid_entry *source, const struct path *path, u32 payload, u8 *grh)
{
	bool udp = source->version == ROCE_V2;
	u32 length = roundup(payload, 4) + DATAGRAM_OVERHEAD + (udp ? UDP_HEADER : 0);

	if (source->ipv4) {
		memset(grh, 0, GRH_BYTES - IPV4_HEADER);
		write_ipv4(source, path, length, grh + GRH_BYTES - IPV4_HEADER);
		return;
	}
	store32(grh, 6 << 28 | path->traffic_class << 20 | path->flow_label);
	store32(grh + 4,
		length << 16 | (udp ? IPPROTO_UDP : NEXT_HEADER_BTH) << 8 | path->hop_limit);
	memcpy(grh + 8, source->gid, GID_BYTES);
	memcpy(grh + 8 + GID_BYTES, path->gid, GID_BYTES);
}
