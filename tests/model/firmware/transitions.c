// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The QP state machine. A transition reads its required fields, and the optional ones it names. */
#include "base/guest.h"
#include "firmware/firmware.h"
#include "transport/engine.h"
#include "transport/path.h"

enum option {
	OPTION_ALTERNATE_PATH = 1 << 0,
	OPTION_READ = 1 << 1,
	OPTION_ATOMIC = 1 << 2,
	OPTION_WRITE = 1 << 3,
	OPTION_PKEY = 1 << 4,
	OPTION_QKEY = 1 << 5,
	OPTION_RNR_TIMER = 1 << 6,
	OPTION_MIGRATION = 1 << 10,
	OPTION_AFFINITY = 1 << 15,
	OPTION_PORT = 1 << 16,
	OPTION_RATE = 1 << 22,
	OPTION_COUNTERS = 1 << 25,
};

enum step {
	TO_INIT = 1 << 0,
	INIT_AGAIN = 1 << 1,
	TO_RTR = 1 << 2,
	TO_RTS = 1 << 3,
	RTS_AGAIN = 1 << 4,
	RECOVER = 1 << 5,
	AFTER_INIT = INIT_AGAIN | TO_RTR | TO_RTS | RTS_AGAIN | RECOVER,
};

static const struct transition {
	u16 opcode;
	enum step step;
	unsigned int from;
	unsigned int to;
} transitions[] = {
	{ MLX5_CMD_OP_RST2INIT_QP, TO_INIT, MLX5_QPC_STATE_RST, MLX5_QPC_STATE_INIT },
	{ MLX5_CMD_OP_INIT2INIT_QP, INIT_AGAIN, MLX5_QPC_STATE_INIT, MLX5_QPC_STATE_INIT },
	{ MLX5_CMD_OP_INIT2RTR_QP, TO_RTR, MLX5_QPC_STATE_INIT, MLX5_QPC_STATE_RTR },
	{ MLX5_CMD_OP_RTR2RTS_QP, TO_RTS, MLX5_QPC_STATE_RTR, MLX5_QPC_STATE_RTS },
	{ MLX5_CMD_OP_RTS2RTS_QP, RTS_AGAIN, MLX5_QPC_STATE_RTS, MLX5_QPC_STATE_RTS },
	{ MLX5_CMD_OP_SQERR2RTS_QP, RECOVER, MLX5_QPC_STATE_SQER, MLX5_QPC_STATE_RTS },
};

#define QP_FIELD(name) { #name, FIELD(qpc, name) }
#define PATH_FIELD(name) { #name, FIELD(qpc, primary_address_path.name) }

static const struct parameter {
	struct {
		const char *name;
		struct field field;
	};
	enum service services;
	enum step required_in;
	enum step optional_in;
	enum option option;
} parameters[] = {
	{ PATH_FIELD(pkey_index), SERVICE_ANY, TO_INIT },
	{ PATH_FIELD(vhca_port_num), SERVICE_ANY, TO_INIT },
	{ QP_FIELD(counter_set_id), SERVICE_ANY, TO_INIT, RTS_AGAIN, OPTION_COUNTERS },
	{ PATH_FIELD(pkey_index), SERVICE_CONNECTED | SERVICE_UD, 0, INIT_AGAIN | TO_RTR,
	  OPTION_PKEY },
	{ PATH_FIELD(vhca_port_num), SERVICE_CONNECTED | SERVICE_UD, 0, INIT_AGAIN, OPTION_PORT },
	{ QP_FIELD(lag_tx_port_affinity), SERVICE_CONNECTED | SERVICE_DCI, TO_INIT, TO_RTR,
	  OPTION_AFFINITY },
	{ QP_FIELD(lag_tx_port_affinity), SERVICE_UD, TO_INIT },
	{ QP_FIELD(q_key), SERVICE_MANAGEMENT | SERVICE_UNDERLAY, TO_INIT },
	{ QP_FIELD(q_key), SERVICE_UD, TO_INIT, AFTER_INIT, OPTION_QKEY },
	{ QP_FIELD(rwe), SERVICE_CONNECTED, TO_INIT, AFTER_INIT, OPTION_WRITE },
	{ QP_FIELD(rre), SERVICE_RELIABLE, TO_INIT, AFTER_INIT, OPTION_READ },
	{ QP_FIELD(rae), SERVICE_ACKNOWLEDGED, TO_INIT, AFTER_INIT, OPTION_ATOMIC },
	{ QP_FIELD(atomic_mode), SERVICE_ACKNOWLEDGED, TO_INIT, AFTER_INIT, OPTION_ATOMIC },

	{ QP_FIELD(mtu), SERVICE_ANY, TO_RTR },
	{ QP_FIELD(log_msg_max), SERVICE_ANY, TO_RTR },
	{ QP_FIELD(remote_qpn), SERVICE_CONNECTED, TO_RTR },
	{ QP_FIELD(next_rcv_psn), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(rlid), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(mlid), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(sl), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(grh), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(src_addr_index), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(stat_rate), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(hop_limit), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(tclass), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(flow_label), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(rgid_rip), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(dscp), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(udp_sport), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(eth_prio), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(rmac_47_32), SERVICE_CONNECTED, TO_RTR },
	{ PATH_FIELD(rmac_31_0), SERVICE_CONNECTED, TO_RTR },
	{ QP_FIELD(log_rra_max), SERVICE_RELIABLE, TO_RTR },
	{ QP_FIELD(min_rnr_nak), SERVICE_RELIABLE, TO_RTR, TO_RTS | RTS_AGAIN | RECOVER,
	  OPTION_RNR_TIMER },
	{ QP_FIELD(secondary_address_path), SERVICE_CONNECTED, 0, TO_RTR | TO_RTS | RTS_AGAIN,
	  OPTION_ALTERNATE_PATH },

	{ QP_FIELD(next_send_psn), SERVICE_ANY, TO_RTS },
	{ QP_FIELD(log_sra_max), SERVICE_ACKNOWLEDGED, TO_RTS },
	{ QP_FIELD(retry_count), SERVICE_ACKNOWLEDGED, TO_RTS },
	{ QP_FIELD(rnr_retry), SERVICE_ACKNOWLEDGED, TO_RTS },
	{ PATH_FIELD(ack_timeout), SERVICE_ACKNOWLEDGED, TO_RTS },
	{ QP_FIELD(pm_state), SERVICE_CONNECTED, 0, TO_RTS | RTS_AGAIN, OPTION_MIGRATION },
	{ QP_FIELD(packet_pacing_rate_limit_index), SERVICE_UC | SERVICE_UD, 0, TO_RTS | RTS_AGAIN,
	  OPTION_RATE },
	{}
};

/* Copies the transition's fields to `next`. */
static bool take_parameters(struct command *command, enum step step, u8 *next)
{
	const u8 *wanted = AT(rst2init_qp_in, command->in, qpc);
	u32 options = GET(rst2init_qp_in, command->in, opt_param_mask);
	const struct qp *qp = (struct qp *)command->object;
	u32 allowed = 0;

	for (const struct parameter *p = parameters; p->services; p++) {
		if (!(p->services & qp->service))
			continue;
		if (p->optional_in & step)
			allowed |= p->option;
		if (p->required_in & step || (p->optional_in & step && options & p->option))
			field_copy(next, wanted, p->field);
	}
	/* The stock drivers name no service type for an underlay, or for a new counter set. */
	if (GET(qpc, wanted, st) != QPC(qp, st) && qp->service != SERVICE_UNDERLAY &&
	    options != OPTION_COUNTERS && !qp->object.is_in_umem)
		return refuse(command, RULE_FIELD_VALUE, "the service type is not the QP's");
	return !(options & ~allowed) ||
	       refuse(command, RULE_QP_OPTIONAL_MASK, "bits %#x are foreign", options & ~allowed);
}

/* Writes the command with every number that the QP holds after it. */
static void trace_move(const struct command *command)
{
	const struct qp *qp = (struct qp *)command->object;
	FILE *trace = command->card->trace;

	if (!trace)
		return;
	fprintf(trace, "move %u %s", qp->object.number, command->type->name);
	if (command->in_length >= BYTES(rst2init_qp_in))
		fprintf(trace, ",options=%#llx", GET(rst2init_qp_in, command->in, opt_param_mask));
	for (const struct parameter *p = parameters; p->services; p++)
		if (p->services & qp->service && p->field.bits <= 64)
			fprintf(trace, ",%s=%llu", p->name, field_get(qp->context, p->field));
	fputc('\n', trace);
}

static bool has_counter_set(struct command *command, const u8 *next)
{
	u32 set = GET(qpc, next, counter_set_id);

	/* Set 0 is the function's own. */
	return !set || command_find(command, KIND_COUNTER_SET, set);
}

static bool may_enter_init(struct command *command, const struct qp *qp, const u8 *next)
{
	const u8 *wanted = AT(rst2init_qp_in, command->in, qpc);
	bool receives_itself = !(qp->service & (SERVICE_UMR | SERVICE_XRC));
	/* libmlx5 lets a program post receives in RESET. */
	u32 receives = QPC(qp, fre) ? guest_load32(qp->record) : 0;
	u32 sends = qp->sq.blocks ? guest_load32(qp->record + SEND_RECORD) : 0;

	if (receives || sends)
		return refuse(command, RULE_RECORD_STALE, "they hold %u receives and %u blocks",
			      receives, sends);
	/* UCX repeats neither the PD nor the CQs, and mlx5_ib repeats no CQ of a DCI. */
	if (qp->object.is_in_umem || qp->service == SERVICE_DCI)
		return has_counter_set(command, next);
	command->card->counters->privileged_qps += GET(qpc, wanted, rlky) && !QPC(qp, fre);
	if (((qp->sq.blocks || receives_itself) && GET(qpc, wanted, cqn_snd) != QPC(qp, cqn_snd)) ||
	    (receives_itself &&
	     (GET(qpc, wanted, pd) != qp_pd(qp) || GET(qpc, wanted, cqn_rcv) != QPC(qp, cqn_rcv))))
		return refuse(command, RULE_FIELD_VALUE, "the PD and the CQs are not the QP's");
	return has_counter_set(command, next);
}

static bool may_enter_rtr(struct command *command, const struct qp *qp, const u8 *next)
{
	struct path path = path_of_context(next);
	u32 mtu = GET(qpc, next, mtu);

	if (qp->service == SERVICE_UNDERLAY)
		return true;
	if (mtu < MLX5_QPC_MTU_256_BYTES || mtu > MLX5_QPC_MTU_4K_BYTES)
		return refuse(command, RULE_FIELD_VALUE, "%u is not an MTU code", mtu);
	if (qp->service & SERVICE_CONNECTED &&
	    !path_check(command->card, &path, command_culprit(command))) {
		command->status = STATUS_BAD_PARAMETER;
		return false;
	}
	return true;
}

static bool is_within_caps(struct command *command, const u8 *next)
{
	const u8 *path = AT(qpc, next, primary_address_path);
	bool is_dci = ((struct qp *)command->object)->service == SERVICE_DCI;
	const struct card *card = command->card;
	u32 mode = GET(qpc, next, atomic_mode), pkeys = is_infiniband(card) ? PKEY_ENTRIES : 1;

	if (GET(ads, path, vhca_port_num) != 1 || GET(ads, path, pkey_index) >= pkeys)
		return refuse(command, RULE_FIELD_VALUE, "the card has only port 1, with %u P_Keys",
			      pkeys);
	return affinity_is_offered(command, GET(qpc, next, lag_tx_port_affinity)) &&
	       offered(command, "a late affinity",
		       GET(rst2init_qp_in, command->in, opt_param_mask) & OPTION_AFFINITY,
		       CAP(card, init2_lag_tx_port_affinity)) &&
	       within(command, "log_msg_max", GET(qpc, next, log_msg_max),
		      CAP(card, log_max_msg)) &&
	       within(command, "log_sra_max", GET(qpc, next, log_sra_max),
		      is_dci ? CAP(card, log_max_ra_req_dc) : CAP(card, log_max_ra_req_qp)) &&
	       within(command, "log_rra_max", GET(qpc, next, log_rra_max),
		      CAP(card, log_max_ra_res_qp)) &&
	       offered(command, "that static rate", true,
		       CAP(card, stat_rate_support) & BIT(GET(ads, path, stat_rate))) &&
	       offered(command, "that atomic mode", GET(qpc, next, rae),
		       CAP(card, atomic) && mode && mode <= MLX5_QPC_ATOMIC_MODE_UP_TO_8B);
}

static void transit(struct command *command)
{
	const struct transition *transition = transitions;
	bool paces = GET(rst2init_qp_in, command->in, opt_param_mask) & OPTION_RATE;
	bool recounts = GET(rst2init_qp_in, command->in, opt_param_mask) & OPTION_COUNTERS;
	struct qp *qp = (struct qp *)command->object;
	u8 next[BYTES(qpc)];

	while (transition->opcode != command->type->opcode)
		transition++;
	if (qp->state != transition->from) {
		/* The driver cannot know of a failure that it has yet to be told about. */
		if (!qp->failed_by_itself)
			refuse(command, RULE_QP_TRANSITION, "the QP is in state %u", qp->state);
		command->status = STATUS_BAD_QP_STATE;
		return;
	}

	memcpy(next, qp->context, sizeof(next));
	if (!take_parameters(command, transition->step, next) || !is_within_caps(command, next) ||
	    (transition->step == TO_INIT && !may_enter_init(command, qp, next)) ||
	    (transition->step == TO_RTR && !may_enter_rtr(command, qp, next)) ||
	    !offered(command, "changing counter sets", recounts,
		     CAP(command->card, rts2rts_qp_counters_set_id)) ||
	    (recounts && !has_counter_set(command, next)) ||
	    !command_agree_ece(command, GET(rst2init_qp_in, command->in, ece)) ||
	    (paces && !rate_may_be_used(command, GET(qpc, next, packet_pacing_rate_limit_index))))
		return;
	memcpy(qp->context, next, sizeof(next));
	if (transition->step == TO_RTR)
		qp->source = command->card->port.gids[QP_PATH(qp, src_addr_index)];
	engine_enter(qp, transition->to);
	if (paces)
		engine_rate_changed(qp);
	trace_move(command);
}

static void to_error(struct command *command)
{
	engine_enter((struct qp *)command->object, MLX5_QPC_STATE_ERR);
	trace_move(command);
}

static void to_reset(struct command *command)
{
	static const u8 zeros[BYTES(qpc)];
	struct qp *qp = (struct qp *)command->object;

	engine_enter(qp, MLX5_QPC_STATE_RST);
	for (const struct parameter *p = parameters; p->services; p++)
		field_copy(qp->context, zeros, p->field);
	SET(qpc, qp->context, pm_state, MLX5_QPC_PM_STATE_MIGRATED);
	trace_move(command);
}

const struct command_type transition_commands[] = {
	ON(RST2INIT_QP, rst2init_qp, transit, KIND_QP, qpn),
	ON(INIT2INIT_QP, init2init_qp, transit, KIND_QP, qpn),
	ON(INIT2RTR_QP, init2rtr_qp, transit, KIND_QP, qpn),
	ON(RTR2RTS_QP, rtr2rts_qp, transit, KIND_QP, qpn),
	ON(RTS2RTS_QP, rts2rts_qp, transit, KIND_QP, qpn),
	ON(SQERR2RTS_QP, sqerr2rts_qp, transit, KIND_QP, qpn),
	ON(2ERR_QP, qp_2err, to_error, KIND_QP, qpn),
	ON(2RST_QP, qp_2rst, to_reset, KIND_QP, qpn),
	{}
};
