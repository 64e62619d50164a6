// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/mad.h"

static enum mad_status run_agent(struct card *card, u8 *packet)
{
	bool is_smp = MAD(packet, class) == CLASS_SUBNET || MAD(packet, class) == CLASS_DIRECTED;

	if (MAD(packet, base_version) != 1 || MAD(packet, class_version) != 1)
		return MAD_BAD_VERSION;
	if (MAD(packet, method) != METHOD_GET && MAD(packet, method) != METHOD_SET)
		return MAD_BAD_METHOD;
	if (is_smp && is_infiniband(card))
		return subnet_answer(card, packet);
	if (MAD(packet, class) == CLASS_PERFORMANCE)
		return performance_answer(card, packet);
	return MAD_BAD_ATTRIBUTE;
}

void mad_answer(struct card *card, u8 *packet)
{
	SET(mad, packet, status, run_agent(card, packet));
	SET(mad, packet, is_response, 1);
	SET(mad, packet, method, METHOD_GET);
}
