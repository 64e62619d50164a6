// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* User contexts, which confine a process's commands to its own objects, and their umems. */
#include "card/mkey.h"
#include "firmware/firmware.h"

/* A card's own memory is finite. */
#define MAX_UMEM_BYTES BIT(34)

struct context {
	struct object object;
	u32 rights;
};

struct umem {
	struct object object;
	struct ring pages;
	bool is_writable;
};

/* The kinds that a process may have, and the other commands that it may send. */
static const bool open_kinds[KIND_COUNT] = {
	[KIND_PD] = true, [KIND_UAR] = true, [KIND_XRCD] = true, [KIND_TRANSPORT_DOMAIN] = true,
	[KIND_COUNTER_SET] = true, [KIND_CQ] = true, [KIND_MKEY] = true, [KIND_PSV] = true,
	[KIND_RMP] = true, [KIND_XRC_SRQ] = true, [KIND_QP] = true, [KIND_SQ] = true,
	[KIND_RQ] = true, [KIND_RQT] = true, [KIND_TIR] = true, [KIND_TIS] = true,
	[KIND_FLOW_TABLE] = true, [KIND_FLOW_GROUP] = true, [KIND_FLOW_COUNTER] = true,
	[KIND_UMEM] = true, [KIND_DCT] = true,
};

static const u16 open_commands[] = {
	MLX5_CMD_OP_NOP, MLX5_CMD_OP_QUERY_HCA_CAP, MLX5_CMD_OP_QUERY_ADAPTER,
	MLX5_CMD_OP_QUERY_ISSI, MLX5_CMD_OP_QUERY_VPORT_STATE, MLX5_CMD_OP_QUERY_NIC_VPORT_CONTEXT,
	MLX5_CMD_OP_QUERY_HCA_VPORT_CONTEXT, MLX5_CMD_OP_QUERY_VPORT_COUNTER,
	MLX5_CMD_OP_QUERY_CONG_PARAMS, MLX5_CMD_OP_QUERY_CONG_STATISTICS, MLX5_CMD_OP_QUERY_LAG,
	MLX5_CMD_OP_SET_PP_RATE_LIMIT,
};

#define RETRANSMIT_BACKOFF { offsetof(IFC(rts2rts_qp_in), qpc.primary_address_path) + 0x50, 4 }

/* As UCX and libmlx5 lay them out. */
static const struct {
	u16 opcode;
	struct field field;
} unnamed_fields[] = {
	{ MLX5_CMD_OP_CREATE_CQ, CQ_RECORD_UMEM },
	{ MLX5_CMD_OP_CREATE_CQ, RING_UMEM },
	{ MLX5_CMD_OP_CREATE_CQ, RING_UMEM_OFFSET },
	{ MLX5_CMD_OP_MODIFY_CQ, RING_UMEM },
	{ MLX5_CMD_OP_MODIFY_CQ, RING_UMEM_OFFSET },
	{ MLX5_CMD_OP_CREATE_XRC_SRQ, XRC_RECORD_UMEM },
	{ MLX5_CMD_OP_CREATE_XRC_SRQ, RING_UMEM },
	{ MLX5_CMD_OP_CREATE_XRC_SRQ, RING_UMEM_OFFSET },
	{ MLX5_CMD_OP_CREATE_QP, QP_RECORD_UMEM },
	{ MLX5_CMD_OP_CREATE_MKEY, KEY_UMEM },
	{ MLX5_CMD_OP_CREATE_MKEY, KEY_UMEM_OFFSET },
	{ MLX5_CMD_OP_CREATE_DCT, DCT_ECE_OF_UCX },
	{ MLX5_CMD_OP_RTR2RTS_QP, RETRANSMIT_BACKOFF },
};

void context_clear_fields(const struct command *command, u8 *in)
{
	for (size_t i = 0; i < ARRAY_SIZE(unnamed_fields) && is_process_uid(command->uid); i++)
		if (unnamed_fields[i].opcode == command->type->opcode)
			field_set(in, unnamed_fields[i].field, 0);
}

static bool is_open(const struct command_type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(open_commands); i++)
		if (open_commands[i] == type->opcode)
			return true;
	/* A command of no kind has the first. */
	if (type->kind == KIND_PD)
		return strstr(type->name, "_PD");
	return open_kinds[type->kind];
}

/* Only a driver writes the uid, so a wrong one is never a process's fault. */
static bool refuse_uid(struct command *command, const char *why)
{
	u16 uid = command->uid;

	command->uid = 0;
	return refuse(command, RULE_CONTEXT, "uid %#x %s", uid, why);
}

bool context_allows(struct command *command)
{
	u16 opcode = command->type->opcode;

	/* mlx5_ib calls a bound counter set shared, even on a card without user contexts. */
	if (command->uid == SHARED_UID)
		return opcode == MLX5_CMD_OP_ALLOC_Q_COUNTER ||
		       (opcode == MLX5_CMD_OP_CREATE_EQ && CAP(command->card, log_max_uctx)) ||
		       (opcode == MLX5_CMD_OP_SET_PP_RATE_LIMIT &&
			QOS_CAP(command->card, packet_pacing_uid)) ||
		       refuse_uid(command, "has no such command");
	if (!command->uid)
		return true;
	if (!object_find(command->card, KIND_CONTEXT, command->uid))
		return refuse_uid(command, "is not live");
	return is_open(command->type) || refuse(command, RULE_CONTEXT, "no process may send it");
}

bool context_owns(struct command *command)
{
	u16 owner = command->object->uid;
	bool is_query = !strncmp(command->type->name, "QUERY_", strlen("QUERY_"));

	return command->uid == owner || (!command->uid && (is_query || owner == SHARED_UID)) ||
	       refuse(command, RULE_CONTEXT, "it has uid %u, not %u", owner, command->uid);
}

bool context_may_send_frames(struct command *command)
{
	const struct context *context = object_find(command->card, KIND_CONTEXT, command->uid);

	return !context || context->rights & MLX5_UCTX_CAP_RAW_TX ||
	       refuse(command, RULE_CONTEXT, "the uid may send no raw frames");
}

static void create_context(struct command *command)
{
	u32 rights = GET(create_uctx_in, command->in, uctx.cap);
	struct context *context;

	if (!offered(command, "user contexts", true, CAP(command->card, log_max_uctx)) ||
	    !offered(command, "that right", rights & ~CAP(command->card, uctx_cap), false))
		return;
	context = command_create(command, sizeof(*context));
	if (context)
		context->rights = rights;
}

static void release_umem(struct object *object)
{
	free(((struct umem *)object)->pages.pages);
}

static bool take_pages(struct command *command, struct umem *umem, u64 count)
{
	const u8 *list = command->in + BYTES(create_umem_in);
	struct ring *pages = &umem->pages;

	pages->pages = allocate(count * sizeof(u64));
	umem->is_writable = true;
	for (u64 i = 0; i < count; i++) {
		u64 entry = load64(list + i * sizeof(u64));

		pages->pages[i] = entry & ~(PAGE_READABLE | PAGE_WRITABLE);
		umem->is_writable &= !!(entry & PAGE_WRITABLE);
		if (!(entry & PAGE_READABLE) || pages->pages[i] & MASK(pages->page_shift))
			return refuse(command, RULE_FIELD_VALUE, "%#llx is not readable", entry);
	}
	return true;
}

static void create_umem(struct command *command)
{
	const u8 *wanted = AT(create_umem_in, command->in, umem);
	u64 count = GET(umem, wanted, num_of_mtt), offset = GET(umem, wanted, page_offset);
	unsigned int shift = PAGE_SHIFT + GET(umem, wanted, log_page_size);
	struct umem *umem;

	if (!offered(command, "umems of the kernel", !command->uid, false) ||
	    !offered(command, "ATS", GET(umem, wanted, ats), CAP(command->card, ats)) ||
	    !within(command, "the offset", offset, MASK(shift)) ||
	    !within(command, "the last page", count - 1,
		    (command->in_length - BYTES(create_umem_in)) / sizeof(u64) - 1) ||
	    !within(command, "the count of pages", count, MAX_UMEM_BYTES >> shift))
		return;
	umem = command_create(command, sizeof(*umem));
	if (!umem)
		return;
	umem->object.release = release_umem;
	umem->pages = (struct ring){ NULL, shift, offset, (count << shift) - offset };
	take_pages(command, umem, count);
}

static void destroy_umem(struct command *command)
{
	const struct umem *umem = (struct umem *)command->object;

	object_check_memory(&umem->object, umem->pages.pages[0], PAGE_BYTES);
	destroy_object(command);
}

bool command_take_umem(struct command *command, struct ring *ring, struct place place,
		       bool is_written)
{
	const struct umem *umem = command_use(command, KIND_UMEM, place.umem);
	u64 start, count;

	command->object->is_in_umem = true;
	if (!umem)
		return false;
	if (place.offset > umem->pages.length || ring->length > umem->pages.length - place.offset)
		return refuse(command, RULE_FIELD_VALUE, "%llu bytes at %llu lie outside the umem",
			      ring->length, place.offset);
	if (is_written && !umem->is_writable)
		return refuse(command, RULE_FIELD_VALUE, "the umem is not writable");

	start = umem->pages.page_offset + place.offset;
	ring->page_shift = PAGE_SHIFT;
	ring->page_offset = start % PAGE_BYTES;
	if (ring->length >= BLOCK_BYTES && ring->page_offset % BLOCK_BYTES)
		return refuse(command, RULE_FIELD_VALUE, "a ring starts inside a block");
	count = howmany(ring->page_offset + ring->length, PAGE_BYTES);
	ring->pages = allocate(count * sizeof(u64));
	for (u64 i = 0, at = start - ring->page_offset; i < count; i++, at += PAGE_BYTES)
		ring->pages[i] = umem->pages.pages[at >> umem->pages.page_shift] +
				 (at & MASK(umem->pages.page_shift));
	return true;
}

const struct command_type context_commands[] = {
	RUNNING(CREATE_UCTX, create_uctx, create_context, KIND_CONTEXT),
	ON(DESTROY_UCTX, destroy_uctx, destroy_object, KIND_CONTEXT, uid),
	RUNNING(CREATE_UMEM, create_umem, create_umem, KIND_UMEM),
	ON(DESTROY_UMEM, destroy_umem, destroy_umem, KIND_UMEM, umem_id),
	{}
};
