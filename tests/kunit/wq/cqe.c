// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <wq/cqe.c>

#include "fixture.h"

#define ENTRIES 8

/* Writes an entry as the card does. */
static void produce(const struct pages *pages, u32 bytes, u32 counter, u8 qpn, u8 mark)
{
	u8 *cqe = pages_at(pages, (counter % ENTRIES + 1) * bytes - 64);

	memset(cqe, 0, 64);
	cqe[59] = qpn;
	cqe[61] = mark;
	cqe[63] = counter / ENTRIES % 2;
}

static void count_drop(struct mlx5_cqe64 *cqe, void *count)
{
	++*(int *)count;
}

static void purge_pattern(struct kunit *test, const struct pages *pages, u32 bytes, u32 start,
			  u32 filled, u32 leavers)
{
	struct mlxr_ring ring;
	int dropped = 0;
	u32 at, i;

	mlxr_cqe_ring_init(&ring, pages->frags, ENTRIES, bytes);
	KUNIT_ASSERT_NULL(test, mlxr_cqe_at(&ring, start % ENTRIES));
	for (i = 0; i < ENTRIES; i++)
		produce(pages, bytes, start - ENTRIES + i, 1, 0xff);
	for (i = 0; i < filled; i++)
		produce(pages, bytes, start + i, leavers & BIT(i) ? 1 : 2, i);

	at = mlxr_cqe_ring_purge(&ring, start, 1, count_drop, &dropped);
	KUNIT_ASSERT_EQ(test, dropped, hweight32(leavers));
	for (i = 0; i < filled; i++) {
		if (leavers & BIT(i))
			continue;
		KUNIT_ASSERT_NOT_NULL(test, mlxr_cqe_at(&ring, at));
		KUNIT_ASSERT_EQ(test, be16_to_cpu(mlxr_cqe_at(&ring, at++)->wqe_counter), i);
	}
	KUNIT_ASSERT_EQ(test, at, start + filled);
	KUNIT_ASSERT_NULL(test, mlxr_cqe_at(&ring, at));
}

/* Every mix of two QPs, from empty to full, across the ring's end and the counter's. */
static void purge_keeps_the_rest_in_order(struct kunit *test)
{
	struct pages pages = pages_new(test, ENTRIES * 128);
	u32 start, filled, leavers;

	for (start = -ENTRIES - 1; start != 2; start++)
		for (filled = 0; filled <= ENTRIES; filled++)
			for (leavers = 0; leavers < BIT(filled); leavers++)
				purge_pattern(test, &pages, start % 2 ? 128 : 64, start, filled,
					      leavers);
}

static void receives_are_decoded(struct kunit *test)
{
	u8 bytes[64] __aligned(8) = {
		[24] = 0x12, 0xaa, 0xbb, 0xcc, [29] = 1, 0xa1, 0x23,
		[36] = 1, 2, 3, 4, [44] = 0, 0, 1, 2, [63] = 0x40,
	};
	struct mlx5_cqe64 *cqe = (void *)bytes;
	struct ib_wc wc = {};

	mlxr_cqe_decode_receive(cqe, get_cqe_opcode(cqe), &wc);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 0x102);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, wc.ex.invalidate_rkey, 0x01020304);

	bytes[63] = 0x30;
	mlxr_cqe_decode_receive(cqe, get_cqe_opcode(cqe), &wc);
	mlxr_cqe_decode_datagram(cqe, false, &wc);
	expect_hex(test, &wc.ex.imm_data, "01020304");
	KUNIT_EXPECT_EQ(test, wc.wc_flags,
			IB_WC_WITH_IMM | IB_WC_GRH | IB_WC_WITH_VLAN | IB_WC_WITH_NETWORK_HDR_TYPE);
	KUNIT_EXPECT_EQ(test, wc.src_qp, 0xaabbcc);
	KUNIT_EXPECT_EQ(test, wc.network_hdr_type, RDMA_NETWORK_IPV4);
	KUNIT_EXPECT_EQ(test, wc.vlan_id, 0x123);
	KUNIT_EXPECT_EQ(test, wc.sl, 5);
}

static void every_syndrome_is_an_error(struct kunit *test)
{
	static const u8 known[256] = {
		[0x01] = IB_WC_LOC_LEN_ERR, [0x02] = IB_WC_LOC_QP_OP_ERR,
		[0x04] = IB_WC_LOC_PROT_ERR, [0x05] = IB_WC_WR_FLUSH_ERR,
		[0x06] = IB_WC_MW_BIND_ERR, [0x10] = IB_WC_BAD_RESP_ERR,
		[0x11] = IB_WC_LOC_ACCESS_ERR, [0x12] = IB_WC_REM_INV_REQ_ERR,
		[0x13] = IB_WC_REM_ACCESS_ERR, [0x14] = IB_WC_REM_OP_ERR,
		[0x15] = IB_WC_RETRY_EXC_ERR, [0x16] = IB_WC_RNR_RETRY_EXC_ERR,
		[0x22] = IB_WC_REM_ABORT_ERR,
	};
	u8 bytes[64] __aligned(8);
	int i;

	for (i = 0; i < 256; i++) {
		bytes[55] = i;
		KUNIT_EXPECT_EQ(test, mlxr_cqe_status((void *)bytes),
				known[i] ?: IB_WC_GENERAL_ERR);
	}
}

static void signature_errors_are_decoded(struct kunit *test)
{
	static const struct { u8 syndrome, kind; u32 expected, actual; } errors[] = {
		{ 0x38, IB_SIG_BAD_GUARD, 0x1011, 0x1415 },
		{ 0x18, IB_SIG_BAD_REFTAG, 0x18191a1b, 0x1c1d1e1f },
		{ 0x10, IB_SIG_BAD_APPTAG, 0x1213, 0x1617 },
	};
	u8 bytes[64] __aligned(8);
	int i;

	for (i = 0; i < sizeof(bytes); i++)
		bytes[i] = i;
	for (i = 0; i < ARRAY_SIZE(errors); i++) {
		struct ib_sig_err error;

		bytes[32] = errors[i].syndrome;
		error = mlxr_cqe_signature_error((void *)bytes);
		KUNIT_EXPECT_EQ(test, error.err_type, errors[i].kind);
		KUNIT_EXPECT_EQ(test, error.expected, errors[i].expected);
		KUNIT_EXPECT_EQ(test, error.actual, errors[i].actual);
		KUNIT_EXPECT_EQ(test, error.key, 0x24252627);
		KUNIT_EXPECT_EQ(test, error.sig_err_offset, 0x28292a2b2c2d2e2f);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(purge_keeps_the_rest_in_order),
	KUNIT_CASE(signature_errors_are_decoded),
	KUNIT_CASE(receives_are_decoded),
	KUNIT_CASE(every_syndrome_is_an_error),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_cqe", .test_cases = cases };
kunit_test_suite(suite);
