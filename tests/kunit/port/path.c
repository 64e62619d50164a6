// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <port/path.c>

#include "fixture.h"

static const struct ib_gid_attr udp_gid = { .gid_type = IB_GID_TYPE_ROCE_UDP_ENCAP };

const struct rdma_ah_attr test_address = {
	.type = RDMA_AH_ATTR_TYPE_ROCE,
	.ah_flags = IB_AH_GRH,
	.port_num = 1,
	.sl = 5,
	.roce.dmac = { 0xd1, 0xd2, 0xd3, 0xd4, 0xd5, 0xd6 },
	.grh = {
		.sgid_attr = &udp_gid,
		.dgid.raw = { 0xfe, 0x80, [15] = 0x99 },
		.sgid_index = 0x83,
		.flow_label = 0x01234,
		.traffic_class = 0x68,
		.hop_limit = 0x40,
	},
};

static void address_vector(struct kunit *test)
{
	struct mlx5_av av;

	mlxr_path_to_av(&test_caps, &test_address, &av);
	expect_hex(test, &av,
		   "00000000 00000000 00000000 0a00d234 00000000 d1d2d3d4 d5d66a40 48301234\n"
		   "fe800000 00000000 00000000 00000099");
}

static void bits_above_the_flow_label_are_ignored(struct kunit *test)
{
	struct rdma_ah_attr address = test_address;
	struct mlxr_refusal why;
	struct mlx5_av av;

	address.grh.flow_label = U32_MAX;
	KUNIT_EXPECT_EQ(test, mlxr_path_check(&test_caps, &address, &why), 0);
	mlxr_path_to_av(&test_caps, &address, &av);
	expect_hex(test, &av.grh_gid_fl, "483fffff");
}

static void connected_path(struct kunit *test)
{
	struct rdma_ah_attr read, expected = test_address;
	__be32 ads[11] = {};

	mlxr_path_to_ads(&test_caps, &test_address, 1, 2, ads);
	expect_hex(test, ads,
		   "00000000 00000000 00830040 06801234 fe800000 00000000 00000000 00000099\n"
		   "001ad234 5000d1d2 d3d4d5d6");
	mlxr_path_from_ads(&test_caps, ads, &read);
	expected.grh.sgid_attr = NULL;
	KUNIT_EXPECT_MEMEQ(test, &read.grh, &expected.grh,
			   offsetofend(typeof(read.grh), traffic_class));
	KUNIT_EXPECT_EQ(test, read.sl, 5);
}

static const struct mlxr_caps infiniband = {
	.port_kind = MLXR_PORT_PHYSICAL,
	.static_rates = 0xffff,
};

static const struct rdma_ah_attr by_lid = {
	.type = RDMA_AH_ATTR_TYPE_IB,
	.port_num = 1,
	.sl = 13,
	.static_rate = IB_RATE_40_GBPS,
	.ib = { .dlid = 0xbeef, .src_path_bits = 0x45 },
};

static void lids_with_and_without_a_grh(struct kunit *test)
{
	struct rdma_ah_attr address = by_lid, read;
	__be32 ads[11] = {};
	struct mlx5_av av;

	/* Without the flag, the route may hold anything. */
	address.grh = test_address.grh;
	mlxr_path_to_av(&infiniband, &address, &av);
	expect_hex(test, &av,
		   "00000000 00000000 00000000 cd45beef 00000000 00000000 00000000 00000000\n"
		   "00000000 00000000 00000000 00000000");
	mlxr_path_from_av(&infiniband, &av, &read);
	KUNIT_EXPECT_MEMEQ(test, &read.ib, &by_lid.ib, offsetofend(typeof(read.ib), src_path_bits));
	KUNIT_EXPECT_EQ(test, read.static_rate, IB_RATE_40_GBPS);
	KUNIT_EXPECT_EQ(test, read.ah_flags, 0);

	address.ah_flags = IB_AH_GRH;
	mlxr_path_to_ads(&infiniband, &address, 1, 2, ads);
	expect_hex(test, ads,
		   "00000000 00c5beef 00830c40 06801234 fe800000 00000000 00000000 00000099\n"
		   "00000000 0d000000 00000000");
	mlxr_path_from_ads(&infiniband, ads, &read);
	KUNIT_EXPECT_EQ(test, read.sl, 13);
	KUNIT_EXPECT_EQ(test, read.ah_flags, IB_AH_GRH);
}

static void service_levels_end_at_15(struct kunit *test)
{
	struct rdma_ah_attr address = by_lid;
	struct mlxr_refusal why;

	address.sl = 15;
	KUNIT_EXPECT_EQ(test, mlxr_path_check(&infiniband, &address, &why), 0);
	address.sl = 16;
	KUNIT_EXPECT_EQ(test, mlxr_path_check(&infiniband, &address, &why), -EINVAL);
	KUNIT_EXPECT_EQ(test, why.limit, 15);
}

static u8 code_for(u16 supported, enum ib_rate rate)
{
	struct mlxr_caps caps = { .static_rates = supported };

	return static_rate_code(&caps, &(struct rdma_ah_attr){ .static_rate = rate });
}

static void static_rate_is_never_exceeded(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, code_for(0xffff, IB_RATE_PORT_CURRENT), 0);
	KUNIT_EXPECT_EQ(test, code_for(0xffff, IB_RATE_100_GBPS), 3);
	KUNIT_EXPECT_EQ(test, code_for(0xffff, IB_RATE_14_GBPS), 8);
	KUNIT_EXPECT_EQ(test, code_for(0x1101, IB_RATE_100_GBPS), 12);
	KUNIT_EXPECT_EQ(test, code_for(0x0001, IB_RATE_100_GBPS), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(address_vector),
	KUNIT_CASE(bits_above_the_flow_label_are_ignored),
	KUNIT_CASE(connected_path),
	KUNIT_CASE(lids_with_and_without_a_grh),
	KUNIT_CASE(service_levels_end_at_15),
	KUNIT_CASE(static_rate_is_never_exceeded),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_path", .test_cases = cases };
kunit_test_suite(suite);
