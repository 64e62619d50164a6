// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <qp/qpc.c>

#include "fixture.h"

#define NUMBERS (IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_PATH_MTU | IB_QP_QKEY | IB_QP_DEST_QPN | \
		 IB_QP_RQ_PSN | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | \
		 IB_QP_MIN_RNR_TIMER | IB_QP_MAX_QP_RD_ATOMIC | IB_QP_MAX_DEST_RD_ATOMIC)

static const struct ib_qp_attr numbers = {
	.port_num = 1, .path_mtu = IB_MTU_2048, .qkey = 0x81828384, .dest_qp_num = 0xa1a2a3,
	.rq_psn = 0xb1b2b3, .sq_psn = 0xc1c2c3, .timeout = 19, .retry_cnt = 5, .rnr_retry = 6,
	.min_rnr_timer = 17, .max_rd_atomic = 16, .max_dest_rd_atomic = 3,
};

static void numbers_reach_their_fields(struct kunit *test)
{
	struct mlxr_qp_state qp = { .type = IB_QPT_RC };
	u32 qpc[MLX5_ST_SZ_DW(qpc)] = {};
	struct ib_qp_attr read = {};

	mlxr_qpc_encode(&test_caps, &qp, 1, &numbers, NUMBERS, qpc);
	expect_hex(test, qpc + 2, "9e000000 00000000 00000000 00a1a2a3 00000000 00000000 98000000");
	expect_hex(test, qpc + 28, "8085c000 00000000 00c1c2c3");
	/* A depth of 3 is rounded up. */
	expect_hex(test, qpc + 36,
		   "00400000 11b1b2b3 00000000 00000000 00000000 00000000 81828384");

	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	mlxr_qpc_decode(&test_caps, IB_QPT_UD, qpc, &read);
	read.max_dest_rd_atomic--;
	KUNIT_EXPECT_MEMEQ(test, &read, &numbers, sizeof(read));
}

static void expect_limit(struct kunit *test, const struct ib_qp_attr *attr, int mask, u64 limit)
{
	struct mlxr_refusal why;

	KUNIT_EXPECT_EQ(test, mlxr_qpc_check(&test_caps, IB_QPT_RC, attr, mask, &why), -EINVAL);
	KUNIT_EXPECT_EQ(test, why.limit, limit);
	KUNIT_EXPECT_EQ(test, mlxr_qpc_check(&test_caps, IB_QPT_RC, attr, 0, &why), 0);
}

#define LIMIT(test, bit, member, value, limit) \
	do { \
		static const struct ib_qp_attr attr = { .member = (value) }; \
		expect_limit(test, &attr, IB_QP_##bit, limit); \
	} while (0)

static void numbers_are_bounded(struct kunit *test)
{
	LIMIT(test, PKEY_INDEX, pkey_index, 1, 0);
	LIMIT(test, PORT, port_num, 0, 1);
	LIMIT(test, PORT, port_num, 2, 1);
	LIMIT(test, PATH_MTU, path_mtu, 0, 5);
	LIMIT(test, PATH_MTU, path_mtu, 6, 5);
	LIMIT(test, DEST_QPN, dest_qp_num, 0x1000000, 0xffffff);
	LIMIT(test, TIMEOUT, timeout, 32, 31);
	LIMIT(test, RETRY_CNT, retry_cnt, 8, 7);
	LIMIT(test, RNR_RETRY, rnr_retry, 8, 7);
	LIMIT(test, MIN_RNR_TIMER, min_rnr_timer, 32, 31);
	LIMIT(test, MAX_QP_RD_ATOMIC, max_rd_atomic, 17, 16);
	LIMIT(test, MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 9, 8);
}

static void reads_need_room(struct kunit *test)
{
	struct mlxr_qp_state qp = {
		.type = IB_QPT_RC,
		.access = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC,
	};
	u32 qpc[MLX5_ST_SZ_DW(qpc)] = {};

	mlxr_qpc_encode(&test_caps, &qp, 1, &numbers, 0, qpc);
	expect_hex(test, qpc + 36, "00004000");
	qp.reads_in = 1;
	mlxr_qpc_encode(&test_caps, &qp, 1, &numbers, 0, qpc);
	expect_hex(test, qpc + 36, "0001e000");
}

static void alternate_path_reads_back(struct kunit *test)
{
	struct ib_qp_attr attr = {
		.alt_ah_attr = test_address,
		.alt_port_num = 1,
		.alt_timeout = 19,
		.path_mig_state = IB_MIG_REARM,
	};
	u32 qpc[MLX5_ST_SZ_DW(qpc)] = {};

	mlxr_qpc_encode(&test_caps, &(struct mlxr_qp_state){ IB_QPT_RC }, 1, &attr,
			IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE, qpc);
	KUNIT_EXPECT_EQ(test, MLX5_GET(qpc, qpc, pm_state), 1);
	KUNIT_EXPECT_EQ(test, MLX5_GET(qpc, qpc, secondary_address_path.ack_timeout), 19);
	KUNIT_EXPECT_EQ(test, MLX5_GET(qpc, qpc, primary_address_path.rmac_31_0), 0);

	memset(&attr, 0, sizeof(attr));
	mlxr_qpc_decode(&test_caps, IB_QPT_RC, qpc, &attr);
	KUNIT_EXPECT_EQ(test, attr.path_mig_state, IB_MIG_REARM);
	KUNIT_EXPECT_EQ(test, attr.alt_timeout, 19);
	KUNIT_EXPECT_EQ(test, memcmp(attr.alt_ah_attr.roce.dmac, test_address.roce.dmac, 6), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(numbers_reach_their_fields),
	KUNIT_CASE(numbers_are_bounded),
	KUNIT_CASE(reads_need_room),
	KUNIT_CASE(alternate_path_reads_back),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_qpc", .test_cases = cases };
kunit_test_suite(suite);
