// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and stopping the card, its pages and its capabilities. */
#include "firmware/firmware.h"
#include "transport/paging.h"

#define BOOT_PAGES 6
#define INIT_PAGES 26
#define CURRENT_CAPS 1
#define MELLANOX_PCI_VENDOR 0x15b3
#define BOARD_ID "MODEL_0000000001"

/* SET_HCA_CAP leaves every other field alone, whatever it holds. */
static const struct {
	enum cap_page page;
	struct field field;
} writable_caps[] = {
	{ CAP_GENERAL, FIELD(cmd_hca_cap, log_max_qp) },
	{ CAP_GENERAL, FIELD(cmd_hca_cap, pkey_table_size) },
	{ CAP_GENERAL, FIELD(cmd_hca_cap, log_uar_page_sz) },
	{ CAP_PAGING, FIELD(odp_cap, mem_page_fault) },
	{ CAP_ATOMIC, FIELD(atomic_caps, atomic_req_8B_endianness_mode) },
};

void firmware_reset(struct card *card)
{
	objects_destroy_all(card);
	free(card->pages);
	card->pages = NULL;
	card->page_count = 0;
	card->stage = STAGE_OFF;
	card->issi = 0;
	memcpy(card->caps, card->max_caps, sizeof(card->caps));
	SET(odp_cap, card->caps[CAP_PAGING], mem_page_fault, 0);
	paging_forget_all(card);
	firmware_catch_up(card, false);
	card->trouble.has_spared = false;
	card->missed_doorbell = false;
	memset(card->rates, 0, sizeof(card->rates));
	port_reset(card);
}

/* Returns whether the command is a parent's, for one of its virtual functions. */
static bool switch_virtual_function(struct command *command, bool on)
{
	u32 number = GET(enable_hca_in, command->in, function_id);
	struct virtual_function *function;

	if (!number)
		return false;
	function = command_virtual_function(command, number);
	if (function)
		*function = (struct virtual_function){ .is_enabled = on };
	return true;
}

static void enable(struct command *command)
{
	if (switch_virtual_function(command, true))
		return;
	if (command->card->stage == STAGE_OFF)
		command->card->stage = STAGE_ENABLED;
	else
		refuse(command, RULE_COMMAND_ORDER, "the card is enabled already");
}

static void disable(struct command *command)
{
	if (switch_virtual_function(command, false))
		return;
	if (command->card->stage == STAGE_ENABLED)
		firmware_reset(command->card);
	else
		refuse(command, RULE_COMMAND_ORDER, "it needs TEARDOWN_HCA first");
}

static void init(struct command *command)
{
	if (command->card->page_count >= BOOT_PAGES + INIT_PAGES)
		command->card->stage = STAGE_RUNNING;
	else
		refuse(command, RULE_COMMAND_ORDER, "the card has %u pages of %u",
		       command->card->page_count, BOOT_PAGES + INIT_PAGES);
}

static void teardown(struct command *command)
{
	u32 how = GET(teardown_hca_in, command->in, profile);
	struct card *card = command->card;

	if (!within(command, "the way of closing", how,
		    CAP(card, force_teardown) * MLX5_TEARDOWN_HCA_IN_PROFILE_FORCE_CLOSE))
		return;
	objects_spare_what_is_used(card);
	/* A host that shuts down has the card closed by force, under its objects. */
	for (enum kind kind = 0; kind < KIND_COUNT && !how; kind++)
		if (objects_owed(card, kind))
			broken(RULE_OBJECT_LEAK, (struct culprit){ .kind = "card" },
			       "%u of kind %s are left", objects_owed(card, kind), kind_name(kind));
	if (card->port.bond.exists && !how && !card->trouble.has_spared)
		broken(RULE_BOND_ORDER, (struct culprit){ .kind = "card" }, "its bond is left");
	objects_destroy_all(card);
	card->stage = STAGE_ENABLED;
	card->counters->teardowns++;
}

static void query_issi(struct command *command)
{
	if (!output_holds(command, BYTES(query_issi_out)))
		return;
	SET(query_issi_out, command->out, current_issi, command->card->issi);
	SET(query_issi_out, command->out, supported_issi_dw0, BIT(1));
}

static void set_issi(struct command *command)
{
	u32 issi = GET(set_issi_in, command->in, current_issi);

	if (offered(command, "that interface step", issi != 1, false))
		command->card->issi = issi;
}

static void query_pages(struct command *command)
{
	u32 wanted = BOOT_PAGES;

	if (command_op_mod(command) != MLX5_QUERY_PAGES_IN_OP_MOD_BOOT_PAGES)
		wanted += INIT_PAGES;
	SET(query_pages_out, command->out, num_pages,
	    wanted - MIN(wanted, command->card->page_count));
}

static void accept_pages(struct command *command, u64 count)
{
	const u8 *list = AT(manage_pages_in, command->in, pas);
	struct card *card = command->card;

	if (command->in_length < BYTES(manage_pages_in) + count * sizeof(u64)) {
		refuse(command, RULE_COMMAND_FORMAT, "the input lacks some of %llu pages", count);
		return;
	}
	card->pages = grow(card->pages, card->page_count * sizeof(u64),
			   (card->page_count + count) * sizeof(u64));
	for (u64 i = 0; i < count; i++)
		card->pages[card->page_count++] = load64(list + i * sizeof(u64));
}

static void return_pages(struct command *command, u64 count)
{
	u8 *list = AT(manage_pages_out, command->out, pas);
	struct card *card = command->card;

	count = card->stage == STAGE_RUNNING ? 0 : MIN(count, card->page_count);
	if (!output_holds(command, BYTES(manage_pages_out) + count * sizeof(u64)))
		return;
	SET(manage_pages_out, command->out, output_num_entries, count);
	for (u64 i = 0; i < count; i++)
		store64(list + i * sizeof(u64), card->pages[--card->page_count]);
}

static void manage_pages(struct command *command)
{
	u64 count = GET(manage_pages_in, command->in, input_num_entries);

	if (command_op_mod(command) == MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS)
		accept_pages(command, count);
	else if (command_op_mod(command) == MLX5_MANAGE_PAGES_IN_OP_MOD_HCA_RETURN_PAGES)
		return_pages(command, count);
}

static bool has_cap_page(struct command *command, unsigned int page)
{
	return (page < CAP_PAGES && !filled_with(command->card->max_caps[page], 0, PAGE_BYTES)) ||
	       refuse(command, RULE_CAPABILITY, "there is no capability page %#x", page);
}

static void query_caps(struct command *command)
{
	unsigned int page = command_op_mod(command) >> 1;
	/* rdma-core's tests leave room for half a page. */
	u32 least = is_process_uid(command->uid) ? BYTES(nop_out) : BYTES(query_hca_cap_out);
	struct card *card = command->card;

	/* UCX asks every card for the second general page. */
	if (command->uid && page == CAP_GENERAL_2 && !CAP(card, hca_cap_2))
		command->status = STATUS_BAD_PARAMETER;
	else if (has_cap_page(command, page) && output_holds(command, least))
		memcpy(AT(query_hca_cap_out, command->out, capability),
		       command_op_mod(command) & CURRENT_CAPS ? card->caps[page] :
								card->max_caps[page],
		       MIN(PAGE_BYTES, command->out_length - BYTES(nop_out)));
}

static void set_caps(struct command *command)
{
	const u8 *wanted = AT(set_hca_cap_in, command->in, capability);
	unsigned int page = command_op_mod(command) >> 1;
	struct card *card = command->card;

	if (!has_cap_page(command, page))
		return;
	if (page == CAP_GENERAL &&
	    !within(command, "log_max_qp", GET(cmd_hca_cap, wanted, log_max_qp),
		    GET(cmd_hca_cap, card->max_caps[page], log_max_qp)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(writable_caps); i++)
		if (writable_caps[i].page == page)
			field_copy(card->caps[page], wanted, writable_caps[i].field);
}

static void query_adapter(struct command *command)
{
	u8 *adapter = AT(query_adapter_out, command->out, query_adapter_struct);

	if (!output_holds(command, BYTES(query_adapter_out)))
		return;
	SET(query_adapter_param_block, adapter, ieee_vendor_id, MELLANOX_OUI);
	SET(query_adapter_param_block, adapter, vsd_vendor_id, MELLANOX_PCI_VENDOR);
	memcpy(AT(query_adapter_param_block, adapter, vsd_contd_psid), BOARD_ID, strlen(BOARD_ID));
}

/* mlx5_ib lets a process do this, and libmlx5 does when a context is closed with live queues. */
static void free_uar(struct command *command)
{
	struct object *uar = command->object;

	if (!uar->users || uar->orphaned) {
		destroy_object(command);
		return;
	}
	broken(RULE_UAR_IN_USE, object_culprit(uar), "%u queues remain", uar->users);
	uar->orphaned = true;
}

const struct command_type hca_commands[] = {
	COMMAND(ENABLE_HCA, enable_hca, enable, STAGE_OFF),
	COMMAND(DISABLE_HCA, disable_hca, disable, STAGE_ENABLED),
	COMMAND(QUERY_ISSI, query_issi, query_issi, STAGE_ENABLED),
	COMMAND(SET_ISSI, set_issi, set_issi, STAGE_ENABLED),
	COMMAND(QUERY_PAGES, query_pages, query_pages, STAGE_ENABLED),
	COMMAND(MANAGE_PAGES, manage_pages, manage_pages, STAGE_ENABLED),
	COMMAND(QUERY_HCA_CAP, query_hca_cap, query_caps, STAGE_ENABLED),
	COMMAND(SET_HCA_CAP, set_hca_cap, set_caps, STAGE_ENABLED),
	COMMAND(QUERY_ADAPTER, query_adapter, query_adapter, STAGE_ENABLED),
	COMMAND(INIT_HCA, init_hca, init, STAGE_ENABLED),
	RUNNING(TEARDOWN_HCA, teardown_hca, teardown),
	RUNNING(NOP, nop, NULL),

	RUNNING(ALLOC_PD, alloc_pd, create_plain, KIND_PD),
	ON(DEALLOC_PD, dealloc_pd, destroy_object, KIND_PD, pd),
	RUNNING(ALLOC_UAR, alloc_uar, create_plain, KIND_UAR),
	ON(DEALLOC_UAR, dealloc_uar, free_uar, KIND_UAR, uar),
	RUNNING(ALLOC_XRCD, alloc_xrcd, create_plain, KIND_XRCD),
	ON(DEALLOC_XRCD, dealloc_xrcd, destroy_object, KIND_XRCD, xrcd),
	{}
};
