// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* DC targets. Each is a QP in RTR that any DCI with its key may reach. */
#include "firmware/firmware.h"
#include "transport/engine.h"

#define DCTC(dct, name) GET(dctc, (dct)->context, name)
#define SAME(in_dct, in_qp) { FIELD(dctc, in_dct), FIELD(qpc, in_qp) }

static const struct {
	struct field in_dct, in_qp;
} shared_fields[] = {
	SAME(user_index, user_index), SAME(counter_set_id, counter_set_id), SAME(pd, pd),
	SAME(atomic_mode, atomic_mode), SAME(rre, rre), SAME(rwe, rwe), SAME(rae, rae),
	SAME(cs_res, cs_res), SAME(min_rnr_nak, min_rnr_nak), SAME(mtu, mtu),
	SAME(dc_access_key, dc_access_key), SAME(pkey_index, primary_address_path.pkey_index),
};

static void end_drain(struct timer *timer)
{
	struct dct *dct = container_of(timer, struct dct, drain);

	SET(dctc, dct->context, state, MLX5_DCTC_STATE_DRAINED);
	event_raise_for(&dct->qp.object, EVENT_DCT_DRAINED);
}

static void release(struct object *object)
{
	timer_stop(&((struct dct *)object)->drain);
	engine_release(object);
}

static bool is_offered(struct command *command, const struct dct *dct)
{
	const struct card *card = command->card;
	u32 mode = DCTC(dct, atomic_mode), set = DCTC(dct, counter_set_id);

	return offered(command, "DC", true, CAP(card, dct)) &&
	       offered(command, "DC on a bond", card->port.bond.exists, CAP(card, lag_dct)) &&
	       offered(command, "a reserved key", DCTC(dct, rlky), false) &&
	       within(command, "the port, from 0", DCTC(dct, port) - 1,
		      card->port.bond.exists ? BOND_PORTS - 1 : 0) &&
	       within(command, "the P_Key index", DCTC(dct, pkey_index),
		      is_infiniband(card) ? PKEY_ENTRIES - 1 : 0) &&
	       within(command, "the MTU code, from 0", DCTC(dct, mtu) - 1,
		      MLX5_QPC_MTU_4K_BYTES - 1) &&
	       offered(command, "that atomic mode", DCTC(dct, rae),
		       CAP(card, atomic) && mode && mode <= MLX5_QPC_ATOMIC_MODE_UP_TO_8B) &&
	       (!set || command_find(command, KIND_COUNTER_SET, set)) &&
	       command_agree_ece(command, DCTC(dct, ece));
}

static void create_dct(struct command *command)
{
	struct dct *dct = command_create(command, sizeof(*dct));
	struct qp *qp;

	if (!dct)
		return;
	qp = &dct->qp;
	memcpy(dct->context, AT(create_dct_in, command->in, dct_context_entry), BYTES(dctc));
	SET(dctc, dct->context, state, MLX5_DCTC_STATE_ACTIVE);
	for (size_t i = 0; i < ARRAY_SIZE(shared_fields); i++)
		field_set(qp->context, shared_fields[i].in_qp,
			  field_get(dct->context, shared_fields[i].in_dct));
	SET(qpc, qp->context, log_rra_max, CAP(command->card, log_max_ra_res_dc));
	qp->service = SERVICE_DCT;
	engine_adopt(qp);
	qp->object.release = release;
	dct->drain.run = end_drain;
	qp->receive_cq = command_use(command, KIND_CQ, DCTC(dct, cqn));
	qp->srq = command_use(command, KIND_RMP, DCTC(dct, srqn_xrqn));
	if (command_use(command, KIND_PD, qp_pd(qp)) && is_offered(command, dct))
		qp->state = MLX5_QPC_STATE_RTR;
}

static bool is_in_state(struct command *command, unsigned int state)
{
	const struct dct *dct = (struct dct *)command->object;
	u16 uid = command->uid;

	if (DCTC(dct, state) == state)
		return true;
	/* No process sends these two commands itself. */
	command->uid = 0;
	refuse(command, RULE_DCT_DRAINED, "it is in state %llu", DCTC(dct, state));
	command->uid = uid;
	return false;
}

static void drain_dct(struct command *command)
{
	struct dct *dct = (struct dct *)command->object;
	u32 late_ms = command->card->trouble.late_drain_ms;

	if (!is_in_state(command, MLX5_DCTC_STATE_ACTIVE))
		return;
	SET(dctc, dct->context, state, MLX5_DCTC_STATE_DRAINING);
	engine_enter(&dct->qp, MLX5_QPC_STATE_RST);
	/* A driver may give up on it. */
	if (late_ms)
		object_spare(&dct->qp.object);
	timer_start(&dct->drain, late_ms * MILLISECOND + 100 * MICROSECOND);
}

static void destroy_dct(struct command *command)
{
	if (is_in_state(command, MLX5_DCTC_STATE_DRAINED))
		destroy_object(command);
}

static void query_dct(struct command *command)
{
	if (output_holds(command, BYTES(query_dct_out)))
		memcpy(AT(query_dct_out, command->out, dct_context_entry),
		       ((struct dct *)command->object)->context, BYTES(dctc));
}

const struct command_type dct_commands[] = {
	RUNNING(CREATE_DCT, create_dct, create_dct, KIND_DCT),
	ON(QUERY_DCT, query_dct, query_dct, KIND_DCT, dctn),
	ON(DRAIN_DCT, drain_dct, drain_dct, KIND_DCT, dctn),
	ON(DESTROY_DCT, destroy_dct, destroy_dct, KIND_DCT, dctn),
	{}
};
