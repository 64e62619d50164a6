/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One command, and the checks that its handlers share. */
#ifndef MODEL_FIRMWARE_COMMAND_H
#define MODEL_FIRMWARE_COMMAND_H

#include "card/ring.h"

enum status {
	STATUS_OK = 0x00,
	STATUS_INTERNAL_ERROR = 0x01,
	STATUS_BAD_OPCODE = 0x02,
	STATUS_BAD_PARAMETER = 0x03,
	STATUS_BAD_SYSTEM_STATE = 0x04,
	STATUS_BAD_RESOURCE = 0x05,
	STATUS_LIMIT = 0x08,
	STATUS_BAD_RESOURCE_STATE = 0x09,
	STATUS_TRY_ELSEWHERE = 0x0f,
	STATUS_BAD_QP_STATE = 0x10,
	STATUS_TOO_MANY_CQES = 0x40,
	STATUS_BAD_INPUT_LENGTH = 0x50,
	STATUS_BAD_OUTPUT_LENGTH = 0x51,
};

struct command;

/* The fixed part of an input. The list of reserved runs ends with an empty one. */
struct inbox {
	u32 bytes;
	const struct field *reserved;
};

struct command_type {
	u16 opcode;
	const char *name;
	const struct inbox *inbox;
	/* May be NULL, for a command that the checks answer in full. */
	void (*run)(struct command *command);
	enum card_stage stage;
	/* For a command on one object: its kind, and where the input names it. */
	enum kind kind;
	struct field number;
};

struct command {
	struct card *card;
	const struct command_type *type;
	const u8 *in;
	u32 in_length;
	u8 *out;
	u32 out_length;
	enum status status;
	u16 uid;
	/* The object that the input names, or that the command is making. */
	struct object *object;
	bool creating;
	/* The guest has gone on without it, so what it names may have changed. */
	bool is_late;
};

#define COMMAND(NAME, layout, handler, ...) \
	{ MLX5_CMD_OP_##NAME, #NAME, &inbox_##layout##_in, handler, __VA_ARGS__ }
#define RUNNING(NAME, layout, handler, ...) \
	{ MLX5_CMD_OP_##NAME, #NAME, &inbox_##layout##_in, handler, STAGE_RUNNING, __VA_ARGS__ }
#define ON(NAME, layout, handler, kind, number) \
	{ MLX5_CMD_OP_##NAME, #NAME, &inbox_##layout##_in, handler, STAGE_RUNNING, kind, \
	  FIELD(layout##_in, number) }

struct culprit command_culprit(const struct command *command);
/* Reports a breach and fails the command. Returns false. */
__printf(3, 4) bool refuse(struct command *command, enum rule rule, const char *format, ...);
bool within(struct command *command, const char *what, u64 value, u64 limit);
bool offered(struct command *command, const char *what, bool wanted, bool capability);
bool output_holds(struct command *command, u64 bytes);
u16 command_op_mod(const struct command *command);

/* Starts an object, which is destroyed again if the command fails. */
void *command_create(struct command *command, size_t size);
/* Finds an object that the command's own object depends on from now on. */
void *command_use(struct command *command, enum kind kind, u32 number);
/* Finds an object that the command's uid may name. NULL, and a refusal, if there is none. */
void *command_find(struct command *command, enum kind kind, u32 number);
/* Gives an object the command's uid. */
void command_own(struct command *command, struct object *object);

/* Where a ring or a record lies: at an offset in a umem, or else where the command says. */
struct place {
	bool is_in_umem;
	u32 umem;
	/* Of a record outside a umem, its address. */
	u64 offset;
};

/* Takes a page list from the input or a umem. The caller has set the ring's other members. */
bool command_take_ring(struct command *command, struct ring *ring, struct place place, u32 list_at);
bool command_take_record(struct command *command, u64 *record, struct place place, u32 bytes);
/* Takes the ring of an SQ, an RQ or an RMP from the work queue at `wq_at`, and its counter. */
bool command_take_wq(struct command *command, struct ring *ring, u64 *record, u32 wq_at,
		     u32 counter_at);
/* Points a ring at bytes of a umem, which the command's object uses from now on. */
bool command_take_umem(struct command *command, struct ring *ring, struct place place,
		       bool is_written);
/* Answers the input's word of connection options, in an output's fourth word. */
bool command_agree_ece(struct command *command, u32 wanted);

/* Adds the input to a digest, by which a test compares the drivers' commands. */
void command_note_setting(const struct command *command);

/* Handlers for objects that are only a number. */
void create_plain(struct command *command);
void destroy_object(struct command *command);

#endif
