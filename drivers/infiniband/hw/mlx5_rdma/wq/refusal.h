/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Why a request was refused. Pure code fills one in, and its caller logs it. */
#ifndef MLXR_WQ_REFUSAL_H
#define MLXR_WQ_REFUSAL_H

#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/types.h>

/* From a builder: a dead queue has taken a drain's marker, which only software can complete. */
#define MLXR_MARKER_TAKEN 1

/* One of these at the end of a text says how the number after it is shown. Decimal needs none. */
#define AS_HEX		"\1"
#define AS_STATE	"\2"
#define AS_WQ_STATE	"\3"
#define AS_OPCODE	"\4"
#define AS_QP_TYPE	"\5"
#define AS_QP_MASK	"\6"
#define AS_ACCESS	"\7"

struct mlxr_refusal {
	/* Reads as "<what> <value> <relation> <limit>". Without a relation there is no limit. */
	const char *what;
	s64 value;
	const char *relation;
	u64 limit;
	/* Unless this is zero, the limit reads as "<least> to <limit>". */
	u32 least;
};

/* Writes the refusal as a sentence, which is cut to fit. */
void mlxr_refusal_print(char *text, size_t size, const struct mlxr_refusal *why);

static inline int mlxr_refuse(struct mlxr_refusal *why, int err, const char *what, s64 value,
			      const char *relation, u64 limit)
{
	*why = (struct mlxr_refusal){ what, value, relation, limit };
	return err;
}

/* For a value that is no quantity, such as an opcode. */
static inline int mlxr_refuse_value(struct mlxr_refusal *why, int err, const char *what, s64 value)
{
	return mlxr_refuse(why, err, what, value, NULL, 0);
}

static inline int mlxr_check_range(struct mlxr_refusal *why, const char *what, u32 value, u32 least,
				   u32 limit)
{
	if (value >= least && value <= limit)
		return 0;
	mlxr_refuse(why, -EINVAL, what, value, least ? "is outside" : "is above", limit);
	why->least = least;
	return -EINVAL;
}

/* Returns -EINVAL for a value outside 0 to @limit. */
static inline int mlxr_check_limit(struct mlxr_refusal *why, const char *what, s64 value, u32 limit)
{
	if (likely((u64)value <= limit))
		return 0;
	return mlxr_refuse(why, -EINVAL, what, value, "is outside 0 to", limit);
}

#endif
