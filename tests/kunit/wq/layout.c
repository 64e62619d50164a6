// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The bytes of each segment, written out from the hardware's layout. */
#include "fixture.h"

#define REMOTE_ADDRESS 0x1122334455667788
#define RKEY 0x99aabbcc
#define REMOTE "1122334455667788 99aabbcc 00000000"
#define DATA_0 "00000008 a1a2a3a4 b1b2b3b4b5b6b7b8"
#define DATA_1 "7fffffff c1c2c3c4 d1d2d3d4d5d6d7d8"
#define ZEROS_16 "00000000 00000000 00000000 00000000"

static struct ib_sge sges[] = {
	{ 0xb1b2b3b4b5b6b7b8, 8, 0xa1a2a3a4 },
	{ 0xd1d2d3d4d5d6d7d8, 0x7fffffff, 0xc1c2c3c4 },
	{ 0xeeee, 0, 0xeeee },
};

/* Every WQE here is number 0x1200, in block 0. */
static void expect_wqe_on(struct kunit *test, struct test_sq *queue, const struct ib_send_wr *wr,
			  const char *hex)
{
	u8 *wqe = sq_byte(queue, 0, 0);

	sq_seek(queue, 0x1200);
	KUNIT_ASSERT_EQ(test, sq_post(queue, wr), 0);
	expect_hex(test, wqe, hex);
	KUNIT_EXPECT_EQ(test, wqe[wqe[7] * 16], FILL);
	KUNIT_EXPECT_EQ(test, queue->sq.head, 0x1200 + DIV_ROUND_UP(wqe[7], 4));
}

static void expect_wqe(struct kunit *test, const struct ib_send_wr *wr, const char *hex)
{
	expect_wqe_on(test, sq_default(test, IB_QPT_RC), wr, hex);
}

static void sends(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sges, .ex.invalidate_rkey = ~0 };

	expect_wqe(test, &wr, "0012000a 0a0b0c01 00000000 00000000");

	wr.num_sge = 1;
	wr.opcode = IB_WR_SEND_WITH_IMM;
	wr.send_flags = IB_SEND_SIGNALED;
	wr.ex.imm_data = cpu_to_be32(0x01020304);
	expect_wqe(test, &wr, "0012000b 0a0b0c02 00000008 01020304" DATA_0);

	wr.num_sge = 2;
	wr.opcode = IB_WR_SEND_WITH_INV;
	wr.send_flags = IB_SEND_SOLICITED | IB_SEND_FENCE;
	wr.ex.invalidate_rkey = 0x05060708;
	expect_wqe(test, &wr, "00120001 0a0b0c03 00000042 05060708" DATA_0 DATA_1);

	/* The empty SGE is left out. */
	wr.num_sge = 3;
	expect_wqe(test, &wr, "00120001 0a0b0c03 00000042 05060708" DATA_0 DATA_1);
}

static void remote_access(struct kunit *test)
{
	struct ib_rdma_wr wr = {
		{ .opcode = IB_WR_RDMA_WRITE, .sg_list = sges, .num_sge = 1 }, REMOTE_ADDRESS, RKEY,
	};

	expect_wqe(test, &wr.wr, "00120008 0a0b0c03 00000000 00000000" REMOTE DATA_0);

	wr.wr.num_sge = 2;
	wr.wr.opcode = IB_WR_RDMA_READ;
	expect_wqe(test, &wr.wr, "00120010 0a0b0c04 00000000 00000000" REMOTE DATA_0 DATA_1);

	wr.wr.num_sge = 0;
	wr.wr.opcode = IB_WR_RDMA_WRITE_WITH_IMM;
	wr.wr.ex.imm_data = cpu_to_be32(0x01020304);
	expect_wqe(test, &wr.wr, "00120009 0a0b0c02 00000000 01020304" REMOTE);
}

static void atomics(struct kunit *test)
{
	struct ib_atomic_wr wr = {
		.wr = { .opcode = IB_WR_ATOMIC_CMP_AND_SWP, .sg_list = sges, .num_sge = 1 },
		.remote_addr = REMOTE_ADDRESS,
		.rkey = RKEY,
		.compare_add = 0x0102030405060708,
		.swap = 0x1112131415161718,
	};

	expect_wqe(test, &wr.wr, "00120011 0a0b0c04 00000000 00000000" REMOTE
				 "1112131415161718 0102030405060708" DATA_0);
	wr.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	expect_wqe(test, &wr.wr, "00120012 0a0b0c04 00000000 00000000" REMOTE
				 "0102030405060708 0000000000000000" DATA_0);
}

static void masked_atomics(struct kunit *test)
{
	struct ib_atomic_wr wr = {
		.wr = { .opcode = IB_WR_MASKED_ATOMIC_CMP_AND_SWP, .sg_list = sges, .num_sge = 1 },
		.remote_addr = REMOTE_ADDRESS,
		.rkey = RKEY,
		.compare_add = 0x0102030405060708,
		.swap = 0x1112131415161718,
		.compare_add_mask = 0x2122232425262728,
		.swap_mask = 0x3132333435363738,
	};

	expect_wqe(test, &wr.wr, "09120014 0a0b0c05 00000000 00000000" REMOTE
				 "1112131415161718 0102030405060708\n"
				 "3132333435363738 2122232425262728" DATA_0);
	wr.wr.opcode = IB_WR_MASKED_ATOMIC_FETCH_AND_ADD;
	expect_wqe(test, &wr.wr, "09120015 0a0b0c04 00000000 00000000" REMOTE
				 "0102030405060708 2122232425262728" DATA_0);
}

static void inline_data(struct kunit *test)
{
	static const char letters[] = "abcdefghijklm";
	struct ib_sge text[] = { { (uintptr_t)letters, 5 }, {}, { (uintptr_t)letters + 5, 8 } };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE, .sg_list = text, .num_sge = 3,
	};

	expect_wqe(test, &wr, "0012000a 0a0b0c03 00000000 00000000\n"
			      "8000000d 61626364 65666768 696a6b6c 6d000000 00000000 00000000 00000000");
	wr.sg_list = text + 1;
	wr.num_sge = 1;
	expect_wqe(test, &wr, "0012000a 0a0b0c01 00000000 00000000");
}

static void datagram(struct kunit *test)
{
	struct mlx5_ib_ah *ah = kunit_kzalloc(test, sizeof(*ah), GFP_KERNEL);
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 1 },
		.ah = &ah->ibah,
		.remote_qpn = 0x123456,
		.remote_qkey = 0x80010000,
	};

	memset(&ah->av.stat_rate_sl, 0x77, 36);
	expect_wqe_on(test, sq_default(test, IB_QPT_UD), &wr.wr,
		      "0012000a 0a0b0c05 00000000 00000000 80010000 00000000 80123456 77777777\n"
		      "77777777 77777777 77777777 77777777 77777777 77777777 77777777 77777777"
		      DATA_0);
}

#define BLANK_ADDRESS "00000000 00000000 80000000 00000000" ZEROS_16 ZEROS_16

static struct test_sq *offloading_sq(struct kunit *test)
{
	return sq_with_flags(test, &test_caps.wq, IB_QPT_UD, IB_QP_CREATE_IPOIB_UD_LSO,
			     (struct ib_qp_cap){ .max_send_wr = 16 }, 0);
}

static void ethernet(struct kunit *test)
{
	struct mlx5_ib_ah *ah = kunit_kzalloc(test, sizeof(*ah), GFP_KERNEL);
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 1 },
		.ah = &ah->ibah,
		.header = "abcde",
		.hlen = 5,
		.mss = 0x5a8,
	};

	expect_wqe_on(test, offloading_sq(test), &wr.wr,
		      "0012000a 0a0b0c07 00000000 00000000" BLANK_ADDRESS ZEROS_16 ZEROS_16 DATA_0);
	wr.wr.opcode = IB_WR_LSO;
	wr.wr.send_flags = IB_SEND_IP_CSUM;
	expect_wqe_on(test, offloading_sq(test), &wr.wr,
		      "0012000e 0a0b0c08 00000000 00000000" BLANK_ADDRESS ZEROS_16
		      "00000000 c00005a8 00000000 00056162 63646500 00000000 00000000 00000000"
		      DATA_0);
	wr.hlen = 147;
	KUNIT_EXPECT_EQ(test, sq_post(offloading_sq(test), &wr.wr), -EINVAL);
}

#define LIVE_KEY(flags, octowords, page_shift) \
	"0000" flags "00 ffffff78 00000000 01000000 0102030405060708 0000000100002000" \
	"00000000 00000000 00000000 00000000 00000000" octowords "000000" page_shift "00000000"

static void registration(struct kunit *test)
{
	struct mlxr_region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = &region->ibmr,
		.key = 0x12345678,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct mlxr_wq_caps older = test_caps.wq;
	u64 list[8] = { (__force u64)cpu_to_be64(0xabc003) };

	*region = (struct mlxr_region){
		.ibmr = { .lkey = 0x12345600, .iova = 0x0102030405060708, .length = 0x100002000 },
		.list = list,
		.list_dma = 0xfedcba9800,
		.list_bytes = 64,
		.access_mode = MLX5_MKC_ACCESS_MODE_MTT,
		.page_shift = 12,
	};
	expect_wqe(test, &wr.wr, "00120025 0a0b0c0c 00000020 12345678\n"
				 "a0000000 00040000 0000000020be2143" ZEROS_16 ZEROS_16
				 LIVE_KEY("ad", "00000004", "0c")
				 "0000000000abc003 0000000000000000" ZEROS_16 ZEROS_16 ZEROS_16);

	region->list_bytes = 128;
	region->access_mode = MLX5_MKC_ACCESS_MODE_KLMS;
	region->page_shift = 0;
	wr.access = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC;
	expect_wqe(test, &wr.wr, "00120025 0a0b0c09 00000020 12345678\n"
				 "20000000 00080000 0000000020be2143" ZEROS_16 ZEROS_16
				 LIVE_KEY("d6", "00000008", "00")
				 "00000080 00d1d2d3 000000fedcba9800");

	older.umr_fence = MLX5_FENCE_MODE_STRONG_ORDERING;
	older.umr_atomics = false;
	wr.access = 0;
	expect_wqe_on(test, sq_new(test, &older, IB_QPT_RC, (struct ib_qp_cap){ 4 }, 0), &wr.wr,
		      "00120025 0a0b0c09 00000060 12345678 20000000 00080000 00000000209e2143");
}

static void invalidation(struct kunit *test)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = 0x12345678, .num_sge = -5,
	};

	expect_wqe(test, &wr, "00120025 0a0b0c08 00000000 12345678\n"
			      "80000000 00000000 0000000020000000" ZEROS_16 ZEROS_16
			      "40000000 00000000 00000000 00000000" ZEROS_16 ZEROS_16 ZEROS_16);
}

static void drain_of_a_datagram_qp(struct kunit *test)
{
	struct test_sq *queue = sq_default(test, IB_QPT_UD);
	struct ib_rdma_wr wr = { .wr.opcode = IB_WR_RDMA_WRITE };

	KUNIT_EXPECT_EQ(test, sq_post(queue, &wr.wr), -EINVAL);
	mlxr_sq_set_state(&queue->sq, IB_QPS_ERR);
	expect_wqe_on(test, queue, &wr.wr, "00120000 0a0b0c01 00000000 00000000");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sends),
	KUNIT_CASE(remote_access),
	KUNIT_CASE(atomics),
	KUNIT_CASE(masked_atomics),
	KUNIT_CASE(inline_data),
	KUNIT_CASE(datagram),
	KUNIT_CASE(ethernet),
	KUNIT_CASE(registration),
	KUNIT_CASE(invalidation),
	KUNIT_CASE(drain_of_a_datagram_qp),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_layout", .test_cases = cases };
kunit_test_suite(suite);
