/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The cards that the model can be. */
#ifndef MODEL_CARD_PROFILE_H
#define MODEL_CARD_PROFILE_H

#include "card/card.h"

/* False for an unknown name. */
bool profile_apply(struct card *card, const char *name);
/* These change what the card reports from its next start on. */
void profile_vary(struct card *card, u32 seed);
bool profile_set(struct card *card, const char *name, u32 value);
/* Prints each capability that has a name, and its value. */
void profile_describe(const struct card *card, FILE *out);
void profiles_list(FILE *out);

#endif
