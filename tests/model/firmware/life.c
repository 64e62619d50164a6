// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "firmware/firmware.h"
#include "firmware/life.h"

#define LINGER (30 * MILLISECOND)

static void halt(struct timer *timer)
{
	life_end(container_of(timer, struct card, halt), LIFE_DEAD);
}

void life_restart(struct card *card)
{
	life_end(card, LIFE_WELL);
}

void life_end(struct card *card, enum life how)
{
	timer_stop(&card->halt);
	card->halt.run = halt;
	card->life = how;
	card->fenced_commands = 0;
	if (how != LIFE_CRASHED && how != LIFE_DYING)
		firmware_reset(card);
}

void life_noticed(struct card *card)
{
	if (card->life == LIFE_DYING)
		timer_start(&card->halt, LINGER);
}

void life_set_mastering(struct card *card, bool on)
{
	u32 waiting = card->fenced_commands;

	card->is_fenced = !on;
	if (!on)
		return;
	card->fenced_commands = 0;
	firmware_doorbell(card, waiting);
}
