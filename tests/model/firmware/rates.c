// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rate table, whose entries software sets and shares between send queues. */
#include "card/qp.h"
#include "firmware/firmware.h"

static bool can_pace(const struct card *card, enum service service)
{
	if (service == SERVICE_UD)
		return QOS_CAP(card, packet_pacing_req_ud);
	if (service == SERVICE_UC)
		return QOS_CAP(card, packet_pacing_req_uc);
	return service == SERVICE_ETHERNET && QOS_CAP(card, packet_pacing);
}

bool rate_may_be_used(struct command *command, u32 index)
{
	const struct qp *qp = (struct qp *)command->object;
	const struct card *card = command->card;

	return offered(command, "pacing for that queue", true, can_pace(card, qp->service)) &&
	       within(command, "the rate index", index, RATE_ENTRIES - 1) &&
	       (!index || card->rates[index].kbits_per_second ||
		refuse(command, RULE_RATE_ENTRY, "entry %u is not set", index)) &&
	       (!index || !command->uid || card->rates[index].uid == command->uid ||
		card->rates[index].uid == SHARED_UID ||
		refuse(command, RULE_CONTEXT, "entry %u is another's", index));
}

static bool is_unused(struct command *command, enum kind kind, u32 index)
{
	const struct object_table *table = &command->card->objects[kind];

	for (u32 slot = 0; slot < table->size; slot++) {
		const struct qp *qp = (struct qp *)table->slots[slot];

		/* A driver cannot know of the queues that a process has made. */
		if (qp && qp->state != MLX5_QPC_STATE_ERR && !qp->object.is_in_umem &&
		    QPC(qp, packet_pacing_rate_limit_index) == index)
			return refuse(command, RULE_RATE_ENTRY, "%s %#x uses entry %u",
				      kind_name(kind), qp->object.number, index);
	}
	return true;
}

static void set_rate(struct command *command)
{
	u32 packet_bytes = GET(set_pp_rate_limit_in, command->in, ctx.typical_packet_size);
	u32 index = GET(set_pp_rate_limit_in, command->in, rate_limit_index);
	struct rate rate = {
		GET(set_pp_rate_limit_in, command->in, ctx.rate_limit),
		GET(set_pp_rate_limit_in, command->in, ctx.burst_upper_bound),
		command->uid,
	};
	struct card *card = command->card;

	if (card->trace)
		fprintf(card->trace, "rate %u %u,%u,%u\n", index, rate.kbits_per_second,
			rate.burst_bytes, packet_bytes);
	if (offered(command, "pacing", true, QOS_CAP(card, packet_pacing)) &&
	    offered(command, "a rate for entry 0", !index, false) &&
	    within(command, "the rate index", index, RATE_ENTRIES - 1) &&
	    within(command, "the rate", rate.kbits_per_second,
		   QOS_CAP(card, packet_pacing_max_rate)) &&
	    is_unused(command, KIND_QP, index) && is_unused(command, KIND_SQ, index))
		card->rates[index] = rate;
}

const struct command_type rate_commands[] = {
	RUNNING(SET_PP_RATE_LIMIT, set_pp_rate_limit, set_rate),
	{}
};
