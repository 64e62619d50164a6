/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The data segments of a send or receive WQE. */
#ifndef MODEL_TRANSPORT_SGL_H
#define MODEL_TRANSPORT_SGL_H

#include "card/mkey.h"
#include "card/qp.h"

struct sgl {
	const u8 *segments;
	u32 segment_bytes;
	/* The bytes that the segments describe. */
	u64 length;
	bool has_inline;
	/* The card, PD and culprit of each access. */
	struct access owner;
};

/* An access on behalf of a QP, whose key and range are yet to be filled in. */
struct access qp_access(const struct qp *qp, u32 pd);

/* Checks the segments, and fills in `length` and `has_inline`. */
bool sgl_measure(struct sgl *sgl);
/* Splits the first segment from a list that has been measured. */
struct sgl sgl_take_first(struct sgl *sgl);
/* The access for bytes from an offset up to their segment's end. Inline ones have no length. */
struct access sgl_access_at(const struct sgl *sgl, u64 offset, u64 *bytes_in_segment);
bool sgl_gather(const struct sgl *sgl, u64 offset, void *to, u64 length);
bool sgl_scatter(const struct sgl *sgl, u64 offset, const void *from, u64 length);

#endif
