/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The card's free choices, all drawn from one seed. */
#ifndef MODEL_BASE_CHANCE_H
#define MODEL_BASE_CHANCE_H

#include "base/base.h"

void chance_seed(u32 seed);
u32 chance_below(u32 limit);
bool one_in(u32 times);
void fill_with_junk(void *bytes, size_t length);

#endif
