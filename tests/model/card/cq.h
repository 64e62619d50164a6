/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues: entries, arming and moderation. */
#ifndef MODEL_CARD_CQ_H
#define MODEL_CARD_CQ_H

#include "base/timer.h"
#include "card/eq.h"

#define CQE_BYTES 64

enum cq_arming {
	CQ_UNARMED,
	CQ_ARMED_SOLICITED,
	CQ_ARMED,
};

struct cq {
	struct object object;
	u8 context[BYTES(cqc)];
	struct ring ring;
	struct eq *eq;
	unsigned int log_size;
	u32 entry_bytes;
	u32 uar;
	u64 record;
	bool ignore_overrun;
	bool overrun;

	u32 produced;
	/* The count of entries up to the last solicited one. */
	u32 produced_solicited;
	enum cq_arming arming;
	u32 sequence;

	u32 period_us;
	u32 max_count;
	u32 held_back;
	struct timer moderation;
};

/* A 128-byte entry is the whole of this, and a 64-byte entry its second half. */
struct wide_cqe {
	u8 payload[CQE_BYTES];
	union {
		struct mlx5_cqe64 cqe;
		struct mlx5_err_cqe error;
	};
};

void cq_init(struct cq *cq);
u32 cq_unread(const struct cq *cq);
/* False when the CQ is dead, or dies of this entry. */
bool cq_post(struct cq *cq, struct wide_cqe *entry, bool solicited);
void cq_doorbell(struct card *card, u32 uar, const u8 *bytes);

#endif
