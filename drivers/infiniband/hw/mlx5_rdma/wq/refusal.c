// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <rdma/ib_verbs.h>

#include "wq/refusal.h"

#define NAME(prefix, name) \
	[prefix##name] = #name
#define FLAG(prefix, name) \
	[const_ilog2(prefix##name)] = #name

static const char *const states[] = {
	NAME(IB_QPS_, RESET), NAME(IB_QPS_, INIT), NAME(IB_QPS_, RTR), NAME(IB_QPS_, RTS),
	NAME(IB_QPS_, SQD), NAME(IB_QPS_, SQE), NAME(IB_QPS_, ERR),
};

static const char *const wq_states[] = {
	NAME(IB_WQS_, RESET), NAME(IB_WQS_, RDY), NAME(IB_WQS_, ERR),
};

static const char *const opcodes[] = {
	NAME(IB_WR_, SEND), NAME(IB_WR_, SEND_WITH_IMM), NAME(IB_WR_, SEND_WITH_INV),
	NAME(IB_WR_, RDMA_WRITE), NAME(IB_WR_, RDMA_WRITE_WITH_IMM), NAME(IB_WR_, RDMA_READ),
	NAME(IB_WR_, RDMA_READ_WITH_INV), NAME(IB_WR_, ATOMIC_CMP_AND_SWP),
	NAME(IB_WR_, ATOMIC_FETCH_AND_ADD), NAME(IB_WR_, MASKED_ATOMIC_CMP_AND_SWP),
	NAME(IB_WR_, MASKED_ATOMIC_FETCH_AND_ADD), NAME(IB_WR_, LSO), NAME(IB_WR_, BIND_MW),
	NAME(IB_WR_, LOCAL_INV), NAME(IB_WR_, REG_MR), NAME(IB_WR_, REG_MR_INTEGRITY),
};

static const char *const qp_types[] = {
	NAME(IB_QPT_, SMI), NAME(IB_QPT_, GSI), NAME(IB_QPT_, RC), NAME(IB_QPT_, UC),
	NAME(IB_QPT_, UD), NAME(IB_QPT_, RAW_PACKET), NAME(IB_QPT_, XRC_INI),
	NAME(IB_QPT_, XRC_TGT), [IB_QPT_DRIVER] = "DC",
};

static const char *const qp_attributes[] = {
	FLAG(IB_QP_, STATE), FLAG(IB_QP_, CUR_STATE), FLAG(IB_QP_, EN_SQD_ASYNC_NOTIFY),
	FLAG(IB_QP_, ACCESS_FLAGS), FLAG(IB_QP_, PKEY_INDEX), FLAG(IB_QP_, PORT),
	FLAG(IB_QP_, QKEY), FLAG(IB_QP_, AV), FLAG(IB_QP_, PATH_MTU), FLAG(IB_QP_, TIMEOUT),
	FLAG(IB_QP_, RETRY_CNT), FLAG(IB_QP_, RNR_RETRY), FLAG(IB_QP_, RQ_PSN),
	FLAG(IB_QP_, MAX_QP_RD_ATOMIC), FLAG(IB_QP_, ALT_PATH), FLAG(IB_QP_, MIN_RNR_TIMER),
	FLAG(IB_QP_, SQ_PSN), FLAG(IB_QP_, MAX_DEST_RD_ATOMIC), FLAG(IB_QP_, PATH_MIG_STATE),
	FLAG(IB_QP_, CAP), FLAG(IB_QP_, DEST_QPN), FLAG(IB_QP_, RATE_LIMIT),
};

static const char *const rights[] = {
	FLAG(IB_ACCESS_, LOCAL_WRITE), FLAG(IB_ACCESS_, REMOTE_WRITE),
	FLAG(IB_ACCESS_, REMOTE_READ), FLAG(IB_ACCESS_, REMOTE_ATOMIC), FLAG(IB_ACCESS_, MW_BIND),
	FLAG(IB_, ZERO_BASED), FLAG(IB_ACCESS_, ON_DEMAND), FLAG(IB_ACCESS_, HUGETLB),
	FLAG(IB_ACCESS_, RELAXED_ORDERING),
};

static const struct number_form {
	const char *mark;
	const char *const *names;
	size_t count;
	bool is_mask;
} number_forms[] = {
	{ AS_HEX, NULL, 0, true },
	{ AS_STATE, states, ARRAY_SIZE(states) },
	{ AS_WQ_STATE, wq_states, ARRAY_SIZE(wq_states) },
	{ AS_OPCODE, opcodes, ARRAY_SIZE(opcodes) },
	{ AS_QP_TYPE, qp_types, ARRAY_SIZE(qp_types) },
	{ AS_QP_MASK, qp_attributes, ARRAY_SIZE(qp_attributes), true },
	{ AS_ACCESS, rights, ARRAY_SIZE(rights), true },
};

/* The bits without a name follow in hexadecimal. */
static int print_mask(char *text, size_t size, const struct number_form *form, u64 mask)
{
	int at = 0, bit;

	for (bit = 0; bit < form->count; bit++) {
		if (!(mask & BIT_ULL(bit)) || !form->names[bit])
			continue;
		mask &= ~BIT_ULL(bit);
		at += scnprintf(text + at, size - at, "%s%s", form->names[bit], mask ? "|" : "");
	}
	if (mask || !at)
		at += scnprintf(text + at, size - at, "%#llx", mask);
	return at;
}

static int print_with_number(char *text, size_t size, const char *words, s64 number)
{
	const struct number_form *form = number_forms, *end = form + ARRAY_SIZE(number_forms);
	int length = strlen(words), at;

	while (form < end && *form->mark != words[length - 1])
		form++;
	if (form == end)
		return scnprintf(text, size, "%s %lld", words, number);
	at = scnprintf(text, size, "%.*s ", length - 1, words);
	if (form->is_mask)
		return at + print_mask(text + at, size - at, form, number);
	if ((u64)number < form->count && form->names[number])
		return at + scnprintf(text + at, size - at, "%s", form->names[number]);
	return at + scnprintf(text + at, size - at, "%lld", number);
}

void mlxr_refusal_print(char *text, size_t size, const struct mlxr_refusal *why)
{
	int at = print_with_number(text, size, why->what, why->value);

	if (!why->relation)
		return;
	at += scnprintf(text + at, size - at, " ");
	if (why->least)
		scnprintf(text + at, size - at, "%s %u to %llu", why->relation, why->least,
			  why->limit);
	else
		print_with_number(text + at, size - at, why->relation, why->limit);
}
