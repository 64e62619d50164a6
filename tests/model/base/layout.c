// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/layout.h"

/* The leading part of a field that lies within one 32-bit word. */
static struct field next_piece(struct field *rest)
{
	struct field piece = { rest->at, MIN(rest->bits, 32 - rest->at % 32) };

	rest->at += piece.bits;
	rest->bits -= piece.bits;
	return piece;
}

static u32 shift_of(struct field piece)
{
	return 32 - piece.at % 32 - piece.bits;
}

u64 field_get(const u8 *base, struct field field)
{
	u64 value = 0;

	while (field.bits) {
		struct field piece = next_piece(&field);
		u32 word = load32(base + piece.at / 32 * 4);

		value = value << piece.bits | (word >> shift_of(piece) & MASK(piece.bits));
	}
	return value;
}

void field_set(u8 *base, struct field field, u64 value)
{
	while (field.bits) {
		struct field piece = next_piece(&field);
		u32 mask = MASK(piece.bits) << shift_of(piece);
		u8 *word = base + piece.at / 32 * 4;

		store32(word, (load32(word) & ~mask) |
			      (value >> field.bits << shift_of(piece) & mask));
	}
}

void field_copy(u8 *to, const u8 *from, struct field field)
{
	while (field.bits) {
		struct field piece = next_piece(&field);

		field_set(to, piece, field_get(from, piece));
	}
}

bool field_is_zero(const u8 *base, struct field field)
{
	while (field.bits)
		if (field_get(base, next_piece(&field)))
			return false;
	return true;
}
