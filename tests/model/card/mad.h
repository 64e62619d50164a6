/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A management datagram, and the firmware's agents that answer one. */
#ifndef MODEL_CARD_MAD_H
#define MODEL_CARD_MAD_H

#include "card/card.h"

struct mlx5_ifc_mad_bits {
	u8 base_version[8];
	u8 class[8];
	u8 class_version[8];
	u8 is_response[1];
	u8 method[7];
	u8 status[16];
	u8 hops[16];
	u8 transaction[64];
	u8 attribute[16];
	u8 gap[16];
	u8 modifier[32];
	u8 class_header[320];
	u8 data[1536];
};

#define MAD(packet, name) GET(mad, packet, name)

enum { CLASS_SUBNET = 0x01, CLASS_PERFORMANCE = 0x04, CLASS_DIRECTED = 0x81 };
enum { METHOD_GET = 1, METHOD_SET = 2 };

enum mad_status {
	MAD_OK = 0x00,
	MAD_BAD_VERSION = 0x04,
	MAD_BAD_METHOD = 0x08,
	MAD_BAD_ATTRIBUTE = 0x0c,
	MAD_BAD_VALUE = 0x1c,
};

/* Turns a request into its response. */
void mad_answer(struct card *card, u8 *packet);

/* The agents take a Get or a Set, and replace its data. */
enum mad_status subnet_answer(struct card *card, u8 *packet);
enum mad_status performance_answer(struct card *card, u8 *packet);

#endif
