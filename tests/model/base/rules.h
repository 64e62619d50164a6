/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the card demands, and the report of each case that falls short. */
#ifndef MODEL_BASE_RULES_H
#define MODEL_BASE_RULES_H

#include <stdio.h>

#include "base/base.h"

enum rule {
	RULE_DMA_ADDRESS,
	RULE_REGISTER,
	RULE_COMMAND_KNOWN,
	RULE_COMMAND_FORMAT,
	RULE_COMMAND_ORDER,
	RULE_RESERVED_BITS,
	RULE_FIELD_VALUE,
	RULE_CAPABILITY,
	RULE_OBJECT_EXISTS,
	RULE_OBJECT_IN_USE,
	RULE_OBJECT_LEAK,
	RULE_MEMORY_OVERLAP,
	RULE_MEMORY_FREED,
	RULE_RING_INITIALISED,
	RULE_QP_TRANSITION,
	RULE_QP_OPTIONAL_MASK,
	RULE_RATE_ENTRY,
	RULE_ROCE_PATH,
	RULE_RECORD_RANGE,
	RULE_RECORD_STALE,
	RULE_RECORD_FIRST,
	RULE_DOORBELL_BYTES,
	RULE_DOORBELL_UAR,
	RULE_DOORBELL_MISSING,
	RULE_SEND_STATE,
	RULE_WQE_HEADER,
	RULE_WQE_SIZE,
	RULE_WQE_OPCODE,
	RULE_WQE_STABLE,
	RULE_DATA_LENGTH,
	RULE_SRQ_LINKS,
	RULE_EQ_OVERRUN,
	RULE_UMR_ALLOWED,
	RULE_UMR_MASK,
	RULE_UMR_LIST,
	RULE_UMR_FENCE,
	RULE_FENCE_AFTER_UMR,
	RULE_SIGNATURE,
	RULE_STEERING,
	RULE_FAULT_RESUME,
	RULE_BOND_ORDER,
	RULE_CONTEXT,
	RULE_DCT_DRAINED,

	/* A consumer can break the rest through a correct driver, so they do not fail a run. */
	RULE_KEY_EXPOSED,
	RULE_KEY_ACCESS,
	RULE_KEY_STATE,
	RULE_MESSAGE,
	RULE_DELIVERY,
	RULE_CQ_OVERRUN,
	RULE_PROTECTION,
	RULE_UAR_IN_USE,
	RULE_FAULT_FAILED,
	RULE_BY_PROCESS,
	RULE_COUNT
};

/* Who broke a rule, and with which bytes. */
struct culprit {
	const char *kind;
	u32 number;
	const void *bytes;
	size_t length;
	/* A process may have written it, so no driver is known to be at fault. */
	bool may_be_a_process;
};

__printf(3, 4) void broken(enum rule rule, struct culprit culprit, const char *format, ...);

const char *rule_name(enum rule rule);
bool rule_fails_run(enum rule rule);
unsigned int times_broken(enum rule rule);
/* Forgets all counts, and reports to `log` from now on. */
void rules_reset(FILE *log);
/* Marks the log, so that it shows which rules each step of a test has broken. */
void rules_begin_step(const char *name);

#endif
