// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Page faults and their answers. */
#include "card/eq.h"
#include "selftest/cases.h"

#define SEND_FAULT BIT(24)
#define FAILED BIT(31)

/* Stalls a WRITE from the free key, and returns the entry that lacks its page. */
static u8 *fault(void)
{
	struct mkey *mkey = object_find(&client.card, KIND_MKEY, client.free_key >> 8);
	struct eq *eq = object_find(&client.card, KIND_EQ, client.eq);
	u64 page = new_page();

	*at(page) = 42;
	eq->subscribed = BIT(EVENT_PAGE_FAULT);
	ring(wqe_register(SMALL_FENCE, page));
	mkey->table[7] = 0;
	ring(wqe_rdma(MLX5_OPCODE_RDMA_WRITE, SMALL_FENCE | SIGNALLED, 0, client.free_key,
		      client.data));
	check(client.counters.page_faults == 1 && !*at(client.data));
	return mkey->table;
}

static enum status answer(u32 flags, u32 token)
{
	u8 *words = AT(page_fault_resume_in, command(MLX5_CMD_OP_PAGE_FAULT_RESUME),
		       page_fault_info);
	enum status status;

	store32(words, flags | client.qp);
	store32(words + 4, token);
	status = execute();
	settle();
	return status;
}

static void fault_stalls_until_its_answer(void)
{
	u8 *entry = fault();

	check(!answer(SEND_FAULT, 1) && client.counters.page_faults == 2);
	entry[7] = PAGE_READABLE;
	settle();
	check(!*at(client.data));
	check(!answer(SEND_FAULT, 2) && *at(client.data) == 42);
}

static void answer_of_another_type(void)
{
	fault();
	check(answer(0, 1));
}

static void second_answer(void)
{
	fault()[7] = PAGE_READABLE;
	check(!answer(SEND_FAULT, 1) && answer(SEND_FAULT, 1));
}

static void answer_for_a_destroyed_qp(void)
{
	fault();
	check(!execute_on(MLX5_CMD_OP_DESTROY_QP, client.qp));
	check(client.counters.orphaned_faults == 1 && answer(SEND_FAULT, 1));
}

static void error_for_a_good_page(void)
{
	fault()[7] = PAGE_READABLE;
	check(!answer(FAILED | SEND_FAULT, 1));
}

const struct selftest paging_cases[] = {
	CASE(fault_stalls_until_its_answer, NO_RULE),
	CASE(answer_of_another_type, RULE_FAULT_RESUME),
	CASE(second_answer, RULE_FAULT_RESUME),
	CASE(answer_for_a_destroyed_qp, RULE_FAULT_RESUME),
	CASE(error_for_a_good_page, RULE_FAULT_FAILED),
	{}
};
