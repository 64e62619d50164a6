/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queues in plain memory, whose fragments lie out of order and between guard pages. */
#ifndef KUNIT_MLXR_FIXTURE_H
#define KUNIT_MLXR_FIXTURE_H

#include <kunit/test.h>

#include "fw/caps.h"
#include "wq/send.h"

#define FILL 0x5c
#define TEST_QPN 0x0a0b0c
#define TEST_DMA_LKEY 0x00d1d2d3

extern const struct mlxr_caps test_caps;
extern const struct rdma_ah_attr test_address;

struct pages {
	struct mlx5_buf_list *frags;
	u8 *block;
	u32 count;
};

struct pages pages_new(struct kunit *test, u32 bytes);
/* The buffer's byte at an offset, found without the driver's ring arithmetic. */
u8 *pages_at(const struct pages *pages, u32 offset);
bool pages_untouched(const struct pages *pages);

struct test_sq {
	struct mlxr_sq sq;
	struct pages pages;
	u32 offset;
	u32 blocks;
};

/* In RTS, and as large as the wish makes it. */
struct test_sq *sq_with_flags(struct kunit *test, const struct mlxr_wq_caps *caps,
			      enum ib_qp_type type, u32 flags, struct ib_qp_cap wish, u32 offset);
struct test_sq *sq_new(struct kunit *test, const struct mlxr_wq_caps *caps, enum ib_qp_type type,
		       struct ib_qp_cap wish, u32 offset);
struct test_sq *sq_default(struct kunit *test, enum ib_qp_type type);
/* Builds a chain as the driver's post does, and returns the error that stopped it. */
int sq_post(struct test_sq *queue, const struct ib_send_wr *wr);
/* Empties the queue, and moves it to a block. */
void sq_seek(struct test_sq *queue, u16 block);
/* A byte of the WQE that starts at a block. */
u8 *sq_byte(const struct test_sq *queue, u32 block, u32 byte);
/* Compares memory with hexadecimal text, in which spaces are ignored. */
void expect_hex(struct kunit *test, const void *bytes, const char *hex);

#endif
