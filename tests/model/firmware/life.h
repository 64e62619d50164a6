/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's death and restart, and its being cut off from memory. */
#ifndef MODEL_FIRMWARE_LIFE_H
#define MODEL_FIRMWARE_LIFE_H

#include "card/card.h"

/* As at power-on. What a test has ordered stays. */
void life_restart(struct card *card);
void life_end(struct card *card, enum life how);
/* The guest has read of the fatal error, which a dying card outlasts by a moment. */
void life_noticed(struct card *card);
void life_set_mastering(struct card *card, bool on);

#endif
