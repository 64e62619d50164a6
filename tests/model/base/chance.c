// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/chance.h"

void chance_seed(u32 seed)
{
	srand48(seed);
}

u32 chance_below(u32 limit)
{
	return lrand48() % limit;
}

bool one_in(u32 times)
{
	return !chance_below(times);
}

void fill_with_junk(void *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((u8 *)bytes)[i] = lrand48();
}
