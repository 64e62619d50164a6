// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/mkey.h"

#define COUNTER(name) { #name, offsetof(struct counters, name) }
#define CONTEXT_BYTES 64

static const struct {
	const char *name;
	size_t offset;
} totals[] = {
	COUNTER(commands), COUNTER(doorbells), COUNTER(wqe_bytes), COUNTER(dma_reads),
	COUNTER(cqes), COUNTER(interrupts), COUNTER(teardowns), COUNTER(page_faults),
	COUNTER(fault_resumes), COUNTER(orphaned_faults), COUNTER(privileged_qps),
	COUNTER(injected), COUNTER(umrs), COUNTER(umrs_at_answer), COUNTER(settings),
	COUNTER(last_uar), COUNTER(page_lists),
};

static u64 total(const struct counters *counters, size_t i)
{
	return *(const u64 *)((const u8 *)counters + totals[i].offset);
}

static u64 objects(const struct card *card)
{
	u64 count = 0;

	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		count += card->objects[kind].live;
	return count;
}

static u64 mkeys(const struct card *card)
{
	return card->objects[KIND_MKEY].live;
}

static u64 counter_sets(const struct card *card)
{
	return card->objects[KIND_COUNTER_SET].live;
}

static u64 enabled_mkeys(const struct card *card)
{
	const struct object_table *keys = &card->objects[KIND_MKEY];
	u64 count = 0;

	for (u32 slot = 0; slot < keys->size; slot++)
		count += keys->slots[slot] && !MKC((const struct mkey *)keys->slots[slot], free);
	return count;
}

/* What firmware needs at the least: a context for each object, and the keys' lists. */
static u64 context_pages(const struct card *card)
{
	const struct object_table *keys = &card->objects[KIND_MKEY];
	u64 bytes = objects(card) * CONTEXT_BYTES +
		    card->objects[KIND_QP].live * (BYTES(qpc) - CONTEXT_BYTES);

	for (u32 slot = 0; slot < keys->size; slot++)
		if (keys->slots[slot])
			bytes += ((const struct mkey *)keys->slots[slot])->capacity;
	return howmany(bytes, PAGE_BYTES);
}

static u64 port_1_packets(const struct card *card)
{
	return card->packets_by_port[0];
}

static u64 port_2_packets(const struct card *card)
{
	return card->packets_by_port[1];
}

static const struct {
	const char *name;
	u64 (*read)(const struct card *card);
} levels[] = {
	{ "objects", objects },
	{ "mkeys", mkeys },
	{ "enabled_mkeys", enabled_mkeys },
	{ "counter_sets", counter_sets },
	{ "context_pages", context_pages },
	{ "port_1_packets", port_1_packets },
	{ "port_2_packets", port_2_packets },
};

bool counter_read(const struct card *card, const char *name, u64 *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		if (!strcmp(totals[i].name, name)) {
			*value = total(card->counters, i);
			return true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		if (!strcmp(levels[i].name, name)) {
			*value = levels[i].read(card);
			return true;
		}
	}
	return false;
}

void counters_print(const struct counters *counters, FILE *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		fprintf(out, "  \"%s\": %llu%s\n", totals[i].name, total(counters, i),
			i + 1 < ARRAY_SIZE(totals) ? "," : "");
}
