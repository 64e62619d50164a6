// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Asking the management agents, and the commands that stand in for them on a virtual port. */
#include "card/mad.h"
#include "card/subnet.h"
#include "firmware/firmware.h"

#define POLICY_FOLLOW 2

static void pass_mad(struct command *command)
{
	const u8 *request = AT(mad_ifc_in, command->in, mad);
	u8 *response = AT(mad_ifc_out, command->out, response_mad_packet);
	bool is_smp = MAD(request, class) == CLASS_SUBNET || MAD(request, class) == CLASS_DIRECTED;

	if (GET(mad_ifc_in, command->in, port) != 1) {
		refuse(command, RULE_FIELD_VALUE, "the card has only port 1");
	} else if (offered(command, "a subnet agent", is_smp, !command->card->is_guest) &&
		   output_holds(command, BYTES(mad_ifc_out))) {
		memcpy(response, request, BYTES(mad));
		mad_answer(command->card, response);
	}
}

static bool has_virtual_port(struct command *command)
{
	return offered(command, "a virtual InfiniBand port", true, CAP(command->card, ib_virt));
}

struct virtual_function *command_virtual_function(struct command *command, u32 number)
{
	if (!offered(command, "virtual functions", true, has_virtual_functions(command->card)) ||
	    !within(command, "the function", number - 1, VIRTUAL_FUNCTIONS - 1))
		return NULL;
	return &command->card->port.virtual_functions[number - 1];
}

static void query_other_vport(struct command *command, u8 *vport)
{
	u32 number = GET(query_hca_vport_context_in, command->in, vport_number);
	const struct virtual_function *function = command_virtual_function(command, number);

	if (function)
		memcpy(vport, function->vport, sizeof(function->vport));
}

static void modify_other_vport(struct command *command, const u8 *wanted)
{
	static const struct field selectable[] = {
		FIELD(hca_vport_context, port_guid),
		FIELD(hca_vport_context, node_guid),
		FIELD(hca_vport_context, vport_state_policy),
	};
	u32 number = GET(modify_hca_vport_context_in, command->in, vport_number);
	struct virtual_function *function = command_virtual_function(command, number);
	u32 selected = GET(hca_vport_context, wanted, field_select);

	if (!function ||
	    !within(command, "the selection", selected, MASK(ARRAY_SIZE(selectable))) ||
	    !within(command, "the policy", GET(hca_vport_context, wanted, vport_state_policy),
		    POLICY_FOLLOW))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(selectable); i++)
		if (selected & BIT(i))
			field_copy(function->vport, wanted, selectable[i]);
	command_note_setting(command);
}

#define SHOW(ours, theirs) { FIELD(port_info, ours), FIELD(hca_vport_context, theirs) }

static void query_vport(struct command *command)
{
	static const struct {
		struct field from, to;
	} shown[] = {
		SHOW(state, port_state), SHOW(state, vport_state),
		SHOW(physical_state, port_physical_state), SHOW(capabilities, cap_mask1),
		SHOW(lid, lid), SHOW(lmc, lmc), SHOW(manager_lid, sm_lid), SHOW(manager_sl, sm_sl),
		SHOW(timeout, subnet_timeout), SHOW(init_reply, init_type_reply),
		SHOW(p_key_violations, pkey_violation_counter),
		SHOW(q_key_violations, qkey_violation_counter),
	};
	u8 *vport = AT(query_hca_vport_context_out, command->out, hca_vport_context);
	const struct card *card = command->card;

	if (!has_virtual_port(command) ||
	    !output_holds(command, BYTES(query_hca_vport_context_out)))
		return;
	if (GET(query_hca_vport_context_in, command->in, other_vport)) {
		query_other_vport(command, vport);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		field_set(vport, shown[i].to,
			  field_get(card->port.subnet.port_info, shown[i].from));
	SET(hca_vport_context, vport, num_port_plane, card->planes);
	SET(hca_vport_context, vport, has_smi, !card->is_guest);
	SET(hca_vport_context, vport, grh_required, card->is_guest);
	SET(hca_vport_context, vport, cap_mask1_field_select, HOST_CAPABILITIES);
	SET(hca_vport_context, vport, system_image_guid, card_guid(card));
	SET(hca_vport_context, vport, node_guid, card_guid(card));
	SET(hca_vport_context, vport, port_guid, card_guid(card));
}

static void modify_vport(struct command *command)
{
	const u8 *wanted = AT(modify_hca_vport_context_in, command->in, hca_vport_context);
	u32 which = GET(hca_vport_context, wanted, cap_mask1_field_select);

	if (GET(modify_hca_vport_context_in, command->in, other_vport)) {
		modify_other_vport(command, wanted);
		return;
	}
	if (has_virtual_port(command) &&
	    offered(command, "changing that field",
		    which & ~HOST_CAPABILITIES || GET(hca_vport_context, wanted, field_select),
		    false))
		subnet_set_capabilities(command->card, GET(hca_vport_context, wanted, cap_mask1),
					which);
}

static void query_gid(struct command *command)
{
	u32 index = GET(query_hca_vport_gid_in, command->in, gid_index);

	if (has_virtual_port(command) && within(command, "the index", index, GUID_ENTRIES - 1) &&
	    output_holds(command, BYTES(query_hca_vport_gid_out) + GID_BYTES))
		memcpy(AT(query_hca_vport_gid_out, command->out, gid),
		       command->card->port.gids[index].gid, GID_BYTES);
}

/* This one serves a RoCE port too. */
static void query_pkey(struct command *command)
{
	u32 index = GET(query_hca_vport_pkey_in, command->in, pkey_index);

	if (within(command, "the index", index, PKEY_ENTRIES - 1) &&
	    output_holds(command, BYTES(query_hca_vport_pkey_out) + BYTES(pkey)))
		SET(pkey, AT(query_hca_vport_pkey_out, command->out, pkey), pkey,
		    subnet_pkey(command->card, index));
}

const struct command_type infiniband_commands[] = {
	RUNNING(MAD_IFC, mad_ifc, pass_mad),
	RUNNING(QUERY_HCA_VPORT_CONTEXT, query_hca_vport_context, query_vport),
	RUNNING(MODIFY_HCA_VPORT_CONTEXT, modify_hca_vport_context, modify_vport),
	RUNNING(QUERY_HCA_VPORT_GID, query_hca_vport_gid, query_gid),
	RUNNING(QUERY_HCA_VPORT_PKEY, query_hca_vport_pkey, query_pkey),
	{}
};
