// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The settings of congestion control, which the card keeps and does not act on. */
#include "firmware/firmware.h"

enum protocol { REACTION_POINT = 1, NOTIFICATION_POINT, GENERAL };

#define RP(name, bit) { REACTION_POINT, BIT(bit), FIELD(cong_control_r_roce_ecn_rp, name) }
#define NP(name, bit) { NOTIFICATION_POINT, BIT(bit), FIELD(cong_control_r_roce_ecn_np, name) }
#define ALL(name, bit) { GENERAL, BIT(bit), FIELD(cong_control_r_roce_general, name) }

static const struct parameter {
	enum protocol protocol;
	u32 selector;
	struct field field;
} parameters[] = {
	RP(clamp_tgt_rate, 1), RP(clamp_tgt_rate_after_time_inc, 2), RP(rpg_time_reset, 3),
	RP(rpg_byte_reset, 4), RP(rpg_threshold, 5), RP(rpg_max_rate, 6), RP(rpg_ai_rate, 7),
	RP(rpg_hai_rate, 8), RP(rpg_min_dec_fac, 9), RP(rpg_min_rate, 10),
	RP(rate_to_set_on_first_cnp, 11), RP(dce_tcp_g, 12), RP(dce_tcp_rtt, 13),
	RP(rate_reduce_monitor_period, 14), RP(initial_alpha_value, 15), RP(rpg_gd, 16),
	NP(min_time_between_cnps, 2), NP(cnp_dscp, 3), NP(cnp_prio_mode, 4), NP(cnp_802p_prio, 4),
	ALL(rtt_resp_dscp_valid, 0), ALL(rtt_resp_dscp, 0),
	{}
};

static u8 *find_settings(struct command *command, bool is_allowed)
{
	u32 protocol = GET(query_cong_params_in, command->in, cong_protocol);
	struct card *card = command->card;
	bool has_general = CAP(card, roce) && ROCE_CAP(card, roce_cc_general);

	if (!offered(command, "congestion settings", true, is_allowed) ||
	    !within(command, "the protocol", protocol, has_general ? GENERAL : NOTIFICATION_POINT))
		return NULL;
	return card->port.congestion[protocol];
}

static void query(struct command *command)
{
	const u8 *settings = find_settings(command, CAP(command->card, cc_query_allowed));

	if (settings && output_holds(command, BYTES(query_cong_params_out)))
		memcpy(AT(query_cong_params_out, command->out, congestion_parameters), settings,
		       BYTES(cong_control_r_roce_ecn_rp));
}

static void modify(struct command *command)
{
	const u8 *wanted = AT(modify_cong_params_in, command->in, congestion_parameters);
	u32 selected = GET(modify_cong_params_in, command->in, field_select), known = 0;
	u32 protocol = GET(modify_cong_params_in, command->in, cong_protocol);
	u8 *settings = find_settings(command, CAP(command->card, cc_modify_allowed));

	for (const struct parameter *p = parameters; p->protocol; p++)
		if (p->protocol == protocol)
			known |= p->selector;
	if (!settings || !offered(command, "that setting", selected & ~known, false))
		return;
	for (const struct parameter *p = parameters; p->protocol; p++)
		if (p->protocol == protocol && selected & p->selector)
			field_copy(settings, wanted, p->field);
	command_note_setting(command);
}

const struct command_type congestion_commands[] = {
	RUNNING(QUERY_CONG_PARAMS, query_cong_params, query),
	RUNNING(MODIFY_CONG_PARAMS, modify_cong_params, modify),
	{}
};
