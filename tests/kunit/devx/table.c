// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every opcode, and each row at every length. The expected values owe nothing to the table. */
#include <devx/table.c>

#include "fixture.h"

#define TEST_UID 0x1234
/* Beyond this no length changes a verdict. */
#define LONGEST 320
#define CREATE_MKEY 0x200

/* Each opcode that names a ring, a record or a list of pages, and the bits that confine it. */
static const struct {
	u16 opcode, bits[2];
} confined[] = {
	{ CREATE_MKEY, { 0x61, 0x61 } },
	{ 0x400, { 0x2e0, 0x86 } },
	{ 0x403, { 0x2e0, 0x2e0 } },
	{ 0x500, { 0x860, 0x743 } },
	{ 0x705, { 0x2e0, 0xc7 } },
	{ 0x717, { 0x5a1, 0x5a0 } },
	{ 0x904, { 0x3a1, 0x3a0 } },
	{ 0x908, { 0x3a1, 0x3a0 } },
	{ 0x90c, { 0x3a1, 0x3a0 } },
};

/* Pages, EQs, SRQs, registers, UARs, umems, user contexts, and the function's own life. */
static const u16 never[] = { 0x102, 0x103, 0x104, 0x105, 0x108, 0x109, 0x301, 0x700, 0x802, 0x805,
			     0xa04, 0xa06, 0xa08, 0xa0a };

static void set_message_bit(u8 *message, u32 bit)
{
	message[bit / 8] |= 0x80 >> bit % 8;
}

static void start_command(u8 *in, u16 opcode, enum mlxr_devx_method method)
{
	memset(in, 0, LONGEST);
	in[0] = opcode >> 8;
	in[1] = opcode;
	/* One PSV, and a change of a flow table's entry. */
	in[8] = opcode == 0x600 ? 0x10 : 0;
	in[7] = opcode == 0x936 && method == MLXR_DEVX_MODIFY;
}

static void expect_confined(struct kunit *test, const u8 *in, u8 *before, u16 opcode, u32 length)
{
	int i;

	before[2] = TEST_UID >> 8;
	before[3] = TEST_UID & 0xff;
	for (i = 0; i < ARRAY_SIZE(confined); i++) {
		if (confined[i].opcode != opcode)
			continue;
		KUNIT_ASSERT_LT(test, confined[i].bits[0] / 8, length);
		set_message_bit(before, confined[i].bits[0]);
		set_message_bit(before, confined[i].bits[1]);
	}
	KUNIT_ASSERT_EQ_MSG(test, memcmp(in, before, LONGEST), 0, "opcode %#x", opcode);
}

/* What follows the input and the output must not reach the name or the destroy command. */
static void expect_within(struct kunit *test, struct mlxr_devx_command *command)
{
	u32 destroys[2][MLXR_DEVX_DESTROY_BYTES / 4] = {};
	struct mlxr_devx_name names[2];
	int i;

	for (i = 0; i < 2; i++) {
		memset(command->in + command->in_length, -i, LONGEST - command->in_length);
		memset(command->out, 0, LONGEST);
		memset(command->out + command->out_length, -i, LONGEST - command->out_length);
		names[i] = mlxr_devx_name_of(command);
		if (command->row->method == MLXR_DEVX_CREATE)
			mlxr_devx_encode_destroy(command, destroys[i]);
	}
	KUNIT_ASSERT_EQ(test, names[0].number, names[1].number);
	KUNIT_ASSERT_EQ(test, names[0].scope, names[1].scope);
	KUNIT_ASSERT_EQ(test, memcmp(destroys[0], destroys[1], sizeof(destroys[0])), 0);
}

static bool is_admitted(struct kunit *test, u8 (*room)[LONGEST], u16 opcode,
			enum mlxr_devx_method method, u32 in_length, u32 out_length)
{
	struct mlxr_devx_command command = { room[0], room[1], in_length, out_length };
	struct mlxr_refusal why = {};

	start_command(room[0], opcode, method);
	memcpy(room[2], room[0], LONGEST);
	if (mlxr_devx_admit(&command, method, TEST_UID, &why)) {
		if (!why.what || memcmp(room[0], room[2], LONGEST))
			KUNIT_FAIL(test, "the refusal of %#x is silent, or has written", opcode);
		return false;
	}
	KUNIT_ASSERT_GE(test, min(in_length, out_length), 16);
	expect_confined(test, room[0], room[2], opcode, in_length);
	expect_within(test, &command);
	return true;
}

static void every_opcode_at_every_length(struct kunit *test)
{
	u8 (*room)[LONGEST] = kunit_kzalloc(test, 3 * LONGEST, GFP_KERNEL);
	u32 opcode, method, length, admitted[MLXR_DEVX_METHODS] = {};
	int i;

	KUNIT_ASSERT_NOT_NULL(test, room);
	for (opcode = 0; opcode <= U16_MAX; opcode++) {
		for (method = 0; method < MLXR_DEVX_METHODS; method++) {
			bool passes = is_admitted(test, room, opcode, method, LONGEST, LONGEST);
			bool was_long_enough = false;

			admitted[method] += passes;
			/* Without a row, no length is looked at beyond the header's. */
			for (length = 0; passes && length < LONGEST; length++) {
				bool is_long_enough = is_admitted(test, room, opcode, method,
								  length, LONGEST);

				if (is_long_enough < was_long_enough)
					KUNIT_FAIL(test, "opcode %#x at %u bytes", opcode, length);
				was_long_enough = is_long_enough;
				if (length < 64)
					is_admitted(test, room, opcode, method, LONGEST, length);
			}
			for (i = 0; passes && i < ARRAY_SIZE(never); i++)
				KUNIT_EXPECT_NE(test, opcode, never[i]);
		}
		cond_resched();
	}
	KUNIT_EXPECT_EQ(test, admitted[MLXR_DEVX_CREATE], 28);
	KUNIT_EXPECT_EQ(test, admitted[MLXR_DEVX_MODIFY], 28);
	KUNIT_EXPECT_EQ(test, admitted[MLXR_DEVX_QUERY], 24);
	KUNIT_EXPECT_EQ(test, admitted[MLXR_DEVX_OTHER], 17 + 0x200);
}

static int admit_create(u32 *in)
{
	struct mlxr_devx_command command = { in, NULL, LONGEST, LONGEST };
	struct mlxr_refusal why;

	return mlxr_devx_admit(&command, MLXR_DEVX_CREATE, TEST_UID, &why);
}

static void only_indirect_keys_need_no_umem(struct kunit *test)
{
	u32 words[LONGEST / 4];
	u8 *in = (u8 *)words, mode;

	for (mode = 0; mode < 32; mode++) {
		start_command(in, CREATE_MKEY, MLXR_DEVX_CREATE);
		in[0x10] = mode >> 2 << 2;
		in[0x12] = mode & 3;
		memset(in + 0x4c, 0xff, 4);
		KUNIT_EXPECT_EQ(test, admit_create(words), 0);
		KUNIT_EXPECT_EQ(test, in[0xc], mode == 2 || mode == 3 ? 0 : 0x40);
		expect_hex(test, in + 0x4c, "f800ffff");
	}
}

static void odd_creates_are_refused(struct kunit *test)
{
	u32 words[LONGEST / 4];
	u8 *in = (u8 *)words;

	start_command(in, 0x600, MLXR_DEVX_CREATE);
	in[8] = 0x20;
	KUNIT_EXPECT_EQ(test, admit_create(words), -EINVAL);
	start_command(in, 0x936, MLXR_DEVX_MODIFY);
	KUNIT_EXPECT_EQ(test, admit_create(words), -EINVAL);
	start_command(in, 0x800, MLXR_DEVX_CREATE);
	in[5] = 1;
	KUNIT_EXPECT_EQ(test, admit_create(words), -EINVAL);
}

static void destroys_name_what_was_made(struct kunit *test)
{
	/* Byte n of the create holds n, and that of its reply 0x80 + n. */
	static const struct {
		u16 opcode;
		const char *destroy;
	} destroys[] = {
		{ 0x800, "08011234 00000000 00898a8b 00000000" },
		{ 0x500, "05011234 00000000 00898a8b 00000000" },
		{ 0x600, "06011234 00000000 00919293 00000000" },
		{ 0x710, "07111234 00000000 00898a8b 00000000" },
		{ 0x771, "07721234 00000000 0000008b 00000000" },
		{ 0x782, "07831234 00000000 08000000 90919293" },
		{ 0x806,
		  "08071234 00000000 00090a0b 00000000 10111213 14151617 18191a1b 1c1d1e1f" },
		{ 0x827, "08281234 00000000 00000000 00000e0f" },
		{ 0x829, "082b1234 00000000 00000000 00000000 00000000 00151617 00000000" },
		{ 0x930, "09311234 00000000 08090a0b 0c0d0e0f 10111213 00898a8b 00000000" },
		{ 0x933, "09341234 00000000 08090a0b 0c0d0e0f 10001213 14151617 00898a8b" },
		{ 0x936,
		  "0938123400000000 08090a0b0c0d0e0f 1011121314151617 0000000000000000 20212223" },
		{ 0x939, "093a1234 00000000 88898a8b 00000000" },
		{ 0xa00, "0a031234 00000607 88898a8b 00000000" },
	};
	u32 in[LONGEST / 4], out[8];
	struct mlxr_devx_command command = { in, out, sizeof(in), sizeof(out) };
	struct mlxr_refusal why;
	int i, byte;

	for (i = 0; i < ARRAY_SIZE(destroys); i++) {
		u32 destroy[MLXR_DEVX_DESTROY_BYTES / 4] = {};
		u16 opcode = destroys[i].opcode;

		start_command((u8 *)in, opcode, MLXR_DEVX_CREATE);
		for (byte = opcode == 0xa00 ? 6 : 8; opcode != 0x600 && byte < 64; byte++)
			((u8 *)in)[byte] = byte;
		for (byte = 0; byte < sizeof(out); byte++)
			((u8 *)out)[byte] = 0x80 + byte;
		KUNIT_ASSERT_EQ(test, mlxr_devx_admit(&command, MLXR_DEVX_CREATE, TEST_UID, &why),
				0);
		mlxr_devx_encode_destroy(&command, destroy);
		expect_hex(test, destroy, destroys[i].destroy);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_opcode_at_every_length),
	KUNIT_CASE(only_indirect_keys_need_no_umem),
	KUNIT_CASE(odd_creates_are_refused),
	KUNIT_CASE(destroys_name_what_was_made),
	{}
};

static struct kunit_suite suite = {
	.name = "mlxr_devx_table",
	.test_cases = cases,
};

kunit_test_suite(suite);
