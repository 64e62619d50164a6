// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Dumps of an object's context, which come through a register. */
#include "card/mkey.h"
#include "card/qp.h"
#include "firmware/firmware.h"

#define MENU 0xffff
#define FIRST_SEGMENT 0x1000
#define RECORDS_AT OFFSET(menu_resource_dump_response, terminate)

static const struct {
	const char *name;
	enum kind kind;
	size_t context_at, bytes;
} segments[] = {
	{ "PRM_QUERY_QP", KIND_QP, offsetof(struct qp, context), BYTES(qpc) },
	{ "PRM_QUERY_CQ", KIND_CQ, offsetof(struct cq, context), BYTES(cqc) },
	{ "PRM_QUERY_MKEY", KIND_MKEY, offsetof(struct mkey, context), BYTES(mkc) },
};

static u32 write_menu(u8 *dump)
{
	u8 *record = dump + RECORDS_AT;

	SET(menu_resource_dump_response, dump, menu.num_of_records, ARRAY_SIZE(segments));
	for (size_t i = 0; i < ARRAY_SIZE(segments); i++) {
		SET(resource_dump_menu_record, record, segment_type, FIRST_SEGMENT + i);
		memcpy(AT(resource_dump_menu_record, record, segment_name), segments[i].name,
		       strlen(segments[i].name));
		record += BYTES(resource_dump_menu_record);
	}
	return record - dump + BYTES(resource_dump_terminate_segment);
}

/* An object may go while it is listed, so one that is missing has an empty dump. */
static u32 write_context(const struct card *card, u32 segment, u32 number, u8 *dump)
{
	const u8 *object = object_find(card, segments[segment].kind, number);

	SET(resource_dump_resource_segment, dump, segment_header.segment_type,
	    FIRST_SEGMENT + segment);
	SET(resource_dump_resource_segment, dump, index1, number);
	if (!object)
		return BYTES(resource_dump_resource_segment);
	memcpy(dump + BYTES(resource_dump_resource_segment), object + segments[segment].context_at,
	       segments[segment].bytes);
	return BYTES(resource_dump_resource_segment) + segments[segment].bytes;
}

void dump_resource(struct command *command, u8 *data, bool write)
{
	u32 type = GET(resource_dump, data, segment_type);
	u8 dump[PAGE_BYTES] = {};
	struct access access = {
		command->card, command_culprit(command), ANY_PD, .right = RIGHT_LOCAL_WRITE,
		.key = GET(resource_dump, data, mkey), .address = GET(resource_dump, data, address),
	};

	if (!offered(command, "that dump", true,
		     CAP(command->card, debug) &&
		     (type == MENU || type - FIRST_SEGMENT < ARRAY_SIZE(segments))))
		return;
	if (type == MENU)
		access.length = write_menu(dump);
	else
		access.length = write_context(command->card, type - FIRST_SEGMENT,
					      GET(resource_dump, data, index1), dump);
	if (within(command, "the dump's size", access.length, GET(resource_dump, data, size)) &&
	    mkey_write(&access, dump))
		SET(resource_dump, data, size, access.length);
}
