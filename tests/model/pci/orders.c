// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "card/eq.h"
#include "card/profile.h"
#include "firmware/firmware.h"
#include "firmware/life.h"
#include "pci/orders.h"

static void refuse_opcode(struct card *card, u32 opcode)
{
	u16 *opcodes = card->trouble.refused_opcodes;

	memmove(opcodes + 1, opcodes, sizeof(card->trouble.refused_opcodes) - sizeof(*opcodes));
	opcodes[0] = opcode;
}

static void unplug(struct card *card, u32 unplugged)
{
	card->trouble.unplugged = unplugged;
	port_report_link(card);
	if (card->peer && !is_infiniband(card))
		port_report_link(card->peer);
}

static void burst(struct card *card, u32 rounds)
{
	const struct object_table *qps = &card->objects[KIND_QP];

	for (u32 i = 0; i < rounds * qps->size; i++)
		if (qps->slots[i % qps->size])
			event_raise_for(qps->slots[i % qps->size], EVENT_COMM_ESTABLISHED);
}

static void behave(struct card *card, u32 unused)
{
	card->trouble = (struct trouble){
		.command_timeout_ms = card->trouble.command_timeout_ms,
		.unplugged = card->trouble.unplugged,
		.has_spared = card->trouble.has_spared,
	};
	firmware_catch_up(card, card->life == LIFE_WELL);
}

/* mlx5_core sees this when it next starts the card. */
static void set_ports(struct card *card, u32 ports)
{
	SET(cmd_hca_cap, card->max_caps[CAP_GENERAL], num_vhca_ports, ports);
}

static void set_planes(struct card *card, u32 planes)
{
	card->planes = planes;
}

static void forget_settings(struct card *card, u32 unused)
{
	card->counters->settings = 0;
}

static void die(struct card *card, u32 how)
{
	life_end(card, how);
}

#define SETTING(name, member) { name, .at = offsetof(struct trouble, member), .numbers = 1 }
#define STREAK(name, member) { name, .at = offsetof(struct trouble, member), .numbers = 2 }

static const struct order {
	const char *name;
	/* An order with no function stores its numbers in struct trouble. */
	void (*run)(struct card *card, u32 number);
	u32 fixed_number;
	size_t at;
	int numbers;
} orders[] = {
	STREAK("fail-commands", failed_commands),
	STREAK("hold-commands", late_commands),
	STREAK("fail-umrs", failed_umrs),
	SETTING("flaky-umrs", flaky_umrs),
	SETTING("slow-umrs", slow_umr_ms),
	SETTING("refuse-once", once_refused_opcode),
	SETTING("lose-packets", lost_packets),
	SETTING("not-ready", unready_receivers),
	SETTING("start-late", late_start_us),
	SETTING("delay-fault", late_fault_ms),
	SETTING("delay-event", late_event_ms),
	SETTING("delay-drain", late_drain_ms),
	SETTING("take-memic", taken_memic_pages),
	SETTING("return-receives", returns_receives),
	SETTING("chatter", chatters),
	SETTING("stamp-counters", stamps_counters),
	SETTING("command-timeout", command_timeout_ms),
	{ "refuse", refuse_opcode, .numbers = 1 },
	{ "ports", set_ports, .numbers = 1 },
	{ "planes", set_planes, .numbers = 1 },
	{ "vary", profile_vary, .numbers = 1 },
	{ "burst", burst, .numbers = 1 },
	{ "unplug", unplug, true },
	{ "plug", unplug, false },
	{ "crash", die, LIFE_CRASHED },
	{ "linger", die, LIFE_DYING },
	{ "die", die, LIFE_DEAD },
	{ "vanish", die, LIFE_GONE },
	{ "forget-settings", forget_settings },
	{ "behave", behave },
};

u64 orders_obey(struct card *card, const char *line)
{
	char name[32] = "";
	int numbers[2], given;
	u64 answer = 0;

	if (sscanf(line, "count %31s", name) == 1 && counter_read(card, name, &answer))
		return answer;
	if (sscanf(line, "step %31s", name) == 1) {
		rules_begin_step(name);
		return 0;
	}
	if (sscanf(line, "profile %31s", name) == 1 && profile_apply(card, name))
		return 0;
	if (sscanf(line, "set %31s %i", name, numbers) == 2 && profile_set(card, name, *numbers))
		return 0;
	given = sscanf(line, "%31s %i %i", name, &numbers[0], &numbers[1]) - 1;
	for (const struct order *order = orders; order < orders + ARRAY_SIZE(orders); order++) {
		if (strcmp(order->name, name) || order->numbers != given)
			continue;
		if (order->run)
			order->run(card, given ? numbers[0] : order->fixed_number);
		else
			memcpy((u8 *)&card->trouble + order->at, numbers, given * sizeof(*numbers));
		return 0;
	}
	broken(RULE_REGISTER, (struct culprit){ .kind = "card" }, "there is no order '%s'", line);
	return 0;
}
