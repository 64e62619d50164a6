/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Addressing: from a QP context or an address vector to the QP that it reaches. */
#ifndef MODEL_TRANSPORT_PATH_H
#define MODEL_TRANSPORT_PATH_H

#include "card/qp.h"

#define GRH_BYTES 40
#define MULTICAST_QPN 0xffffff

struct path {
	u32 gid_index;
	u8 gid[GID_BYTES];
	u8 mac[MAC_BYTES];
	u16 udp_port;
	u8 priority;
	u8 traffic_class;
	u8 hop_limit;
	u32 flow_label;
	u32 qpn;

	/* Only InfiniBand has these. */
	u16 lid;
	u8 source_bits;
	u8 level;
	bool has_grh;
	u16 pkey;
};

struct path path_of_context(const u8 *qpc);
struct path path_of_av(const struct mlx5_wqe_av *av);
bool path_check(const struct card *card, const struct path *path, struct culprit culprit);
const struct gid_entry *path_source(const struct qp *qp, const struct path *path);
/* Sends one packet. NULL when nothing on the wire answers to the path. */
struct qp *path_follow(const struct qp *qp, const struct path *path);
/* Sends one packet, and returns the function that it reaches over the cable, or NULL. */
struct card *path_cross(const struct qp *qp, const struct path *path);
/* The QP that has a number on the wire, or NULL. */
struct qp *path_find_qp(const struct card *card, u32 qpn);
/* The network header, as a datagram's receiver finds it ahead of the payload. */
void path_write_grh(const struct gid_entry *source, const struct path *path, u32 payload, u8 *grh);

#endif
