// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Refusals as the log words them. */
#include <wq/refusal.c>

#include "fixture.h"

static const struct {
	struct mlxr_refusal why;
	const char *text;
} sentences[] = {
	{ { "num_sge", -1, "is outside 0 to", 10 }, "num_sge -1 is outside 0 to 10" },
	{ { "rate", 9, "is outside", 8, 2 }, "rate 9 is outside 2 to 8" },
	{ { "at" AS_HEX, 0xffff800000001000 }, "at 0xffff800000001000" },
	{ { "state" AS_STATE, IB_QPS_SQE, "to" AS_STATE, 7 }, "state SQE to 7" },
	{ { "state" AS_STATE, -1, "to" AS_WQ_STATE, IB_WQS_RDY }, "state -1 to RDY" },
	{ { "opcode" AS_OPCODE, IB_WR_REG_MR, "on" AS_QP_TYPE, IB_QPT_UD }, "opcode REG_MR on UD" },
	{ { "opcode" AS_OPCODE, 20, "on" AS_QP_TYPE, IB_QPT_DRIVER }, "opcode 20 on DC" },
	{ { "mask" AS_QP_MASK, IB_QP_STATE | IB_QP_AV | BIT(22), "is not" AS_QP_MASK, 0 },
	  "mask STATE|AV|0x400000 is not 0x0" },
	{ { "access" AS_ACCESS, IB_ACCESS_REMOTE_ATOMIC | IB_ZERO_BASED },
	  "access REMOTE_ATOMIC|ZERO_BASED" },
};

/* KASAN watches the end of each buffer. */
static void sentences_are_cut_to_fit(struct kunit *test)
{
	char wanted[64];
	size_t i, size;

	for (i = 0; i < ARRAY_SIZE(sentences); i++) {
		for (size = 1; size <= strlen(sentences[i].text) + 2; size++) {
			char *text = kunit_kmalloc(test, size, GFP_KERNEL);

			KUNIT_ASSERT_NOT_NULL(test, text);
			mlxr_refusal_print(text, size, &sentences[i].why);
			strscpy(wanted, sentences[i].text, size);
			KUNIT_ASSERT_STREQ(test, text, wanted);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sentences_are_cut_to_fit),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_refusal", .test_cases = cases };
kunit_test_suite(suite);
