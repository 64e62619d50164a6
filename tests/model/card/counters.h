/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the cards have done, and what they hold. */
#ifndef MODEL_CARD_COUNTERS_H
#define MODEL_CARD_COUNTERS_H

#include <stdio.h>

#include "base/base.h"

struct card;

struct counters {
	u64 commands;
	u64 doorbells;
	/* The UAR on which a QP was last rung. */
	u64 last_uar;
	u64 wqe_bytes;
	/* One for each block of a send WQE, each receive WQE, and each run of data or of a list. */
	u64 dma_reads;
	u64 cqes;
	u64 interrupts;
	u64 teardowns;
	u64 page_faults;
	/* Faults that were answered, and those whose queue went before that. */
	u64 fault_resumes;
	u64 orphaned_faults;
	/* UMRs on a driver's own QP, and their count when a page fault was last answered. */
	u64 umrs;
	u64 umrs_at_answer;
	/* UMRs that loaded pages, and not key ranges. */
	u64 page_lists;
	/* QPs that were made with a way to physical addresses. */
	u64 privileged_qps;
	/* Failures that a test has ordered. */
	u64 injected;
	/* A digest of the commands that set up congestion control and virtual functions. */
	u64 settings;
	u64 wqes[256];
};

bool counter_read(const struct card *card, const char *name, u64 *value);
/* As the last members of a JSON object. */
void counters_print(const struct counters *counters, FILE *out);

#endif
