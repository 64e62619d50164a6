/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The cards that the model can be. */
#ifndef MODEL_CARD_PROFILE_H
#define MODEL_CARD_PROFILE_H

#include "card/card.h"

/* False for an unknown name. */
bool profile_apply(struct card *card, const char *name);
void profiles_list(FILE *out);

#endif
