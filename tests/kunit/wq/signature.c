// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The WQEs of an integrity registration, written out from the hardware's layout. */
#include <wq/signature.c>

#include "fixture.h"

#define ZEROS "00000000 00000000 00000000 00000000"
#define SIGNATURE_UMR "a0000000 00040004 00000000209e3343" ZEROS ZEROS
#define SIGNATURE_KEY \
	"0000ae00 ffffff78 00000000 45000000 0000000000000000 0000000000001040" \
	"00000004 00000000 00000000 00000000 00000000 00000004 00000000 00000000"

struct request {
	struct ib_reg_wr wr;
	struct mlxr_region region, inner;
	struct mlxr_protection protection;
	struct ib_sig_attrs attrs;
	u64 list[8];
	struct test_sq *queue;
};

/* Eight blocks of 512 bytes, with tuples in memory and on the wire. */
static struct request *request_new(struct kunit *test)
{
	struct request *r = kunit_kzalloc(test, sizeof(*r), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, r);
	r->queue = sq_with_flags(test, &test_caps.wq, IB_QPT_RC, IB_QP_CREATE_INTEGRITY_EN,
				 (struct ib_qp_cap){ .max_send_wr = 7 }, 0);
	r->attrs.check_mask = 0xcf;
	r->attrs.mem.sig_type = IB_SIG_TYPE_T10_DIF;
	r->attrs.mem.sig.dif = (struct ib_t10_dif_domain){
		.bg_type = IB_T10DIF_CRC, .pi_interval = 512, .bg = 0xffff, .app_tag = 0xa1a2,
		.ref_tag = 0xb1b2b3b4, .ref_remap = true, .app_escape = true,
		.apptag_check_mask = 0xc1c2,
	};
	r->attrs.wire = r->attrs.mem;
	r->protection = (struct mlxr_protection){
		.data = { 0x1000, 4096, 0xd1 }, .meta = { 0x9000, 64, 0xd2 }, .inner = &r->inner,
		.memory_psv = 0x111, .wire_psv = 0x222, .expected_errors = 1,
	};
	r->inner = (struct mlxr_region){ .ibmr.lkey = 0x5500, .list = r->list, .list_bytes = 64 };
	r->region = (struct mlxr_region){
		.ibmr = { .lkey = 0x12345600, .length = 4160, .sig_attrs = &r->attrs },
		.list_bytes = 64,
		.access_mode = MLX5_MKC_ACCESS_MODE_KLMS,
		.protection = &r->protection,
	};
	r->wr = (struct ib_reg_wr){
		.wr = { .opcode = IB_WR_REG_MR_INTEGRITY, .send_flags = IB_SEND_SIGNALED },
		.mr = &r->region.ibmr,
		.key = 0x12345678,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	return r;
}

static void tuples_pass_through(struct kunit *test)
{
	struct request *r = request_new(test);

	KUNIT_ASSERT_EQ(test, sq_post(r->queue, &r->wr.wr), 0);
	expect_hex(test, sq_byte(r->queue, 0, 0),
		   "00000025 0a0b0c10 00000020 12345678" SIGNATURE_UMR SIGNATURE_KEY
		   "00000208 00000400 00000008 00000002\n"
		   "02000200 000000d1 0000000000001000 00080008 000000d2 0000000000009000" ZEROS
		   "90cfff01 00001000 00000222 00000111" ZEROS
		   "c000a1a2 b1b2b3b4 01800000 0041c1c2 c000a1a2 b1b2b3b4 01800000 0041c1c2\n"
		   "00000420 0a0b0c02 00000022 00000000 00000111 00000000 ffffa1a2 b1b2b3b4");
	expect_hex(test, sq_byte(r->queue, 5, 0),
		   "00000520 0a0b0c02 0000002a 00000000 00000222 00000000 ffffa1a2 b1b2b3b4");
	KUNIT_EXPECT_EQ(test, r->queue->sq.head, 6);
}

static void tuples_are_inserted(struct kunit *test)
{
	struct request *r = request_new(test);

	r->attrs.mem.sig_type = IB_SIG_TYPE_NONE;
	r->attrs.wire.sig.dif.bg_type = IB_T10DIF_CSUM;
	r->attrs.wire.sig.dif.pi_interval = 4096;
	r->attrs.wire.sig.dif.ref_escape = true;
	r->protection.meta.length = 0;
	KUNIT_ASSERT_EQ(test, sq_post(r->queue, &r->wr.wr), 0);
	expect_hex(test, sq_byte(r->queue, 2, 0),
		   "00001000 000000d1 0000000000001000" ZEROS ZEROS ZEROS
		   "80cf0300 00001000 00000222 00000000" ZEROS
		   "c000a1a2 b1b2b3b4 02800000 0042c1c2" ZEROS
		   "00000420 0a0b0c02 00000022 00000000 00000111 00000000 00000000 00000000");
}

static void expect_refused(struct kunit *test, struct request *r, s64 value)
{
	r->protection.needs_inner = true;
	KUNIT_EXPECT_EQ(test, sq_post(r->queue, &r->wr.wr), -EINVAL);
	KUNIT_EXPECT_EQ(test, r->queue->sq.refusal.value, value);
	KUNIT_EXPECT_TRUE(test, pages_untouched(&r->queue->pages));
}

static void bad_requests_write_nothing(struct kunit *test)
{
	struct request *r = request_new(test);

	r->protection.meta.length = 56;
	expect_refused(test, r, 56);
	r->protection.data.length = 4000;
	expect_refused(test, r, 4000);
	r->attrs.wire.sig.dif.pi_interval = 4096;
	expect_refused(test, r, 4096);
	r->attrs.mem.sig.dif.pi_interval = 1024;
	expect_refused(test, r, 1024);
	r->queue = sq_default(test, IB_QPT_RC);
	expect_refused(test, r, IB_WR_REG_MR_INTEGRITY);
}

static void a_full_queue_fits(struct kunit *test)
{
	struct request *r = request_new(test);
	u32 i;

	r->protection.needs_inner = true;
	for (i = 0; i < r->queue->sq.max_wr; i++)
		KUNIT_ASSERT_EQ(test, sq_post(r->queue, &r->wr.wr), 0);
	KUNIT_EXPECT_EQ(test, r->queue->sq.head, 9 * i);
	KUNIT_EXPECT_LE(test, r->queue->sq.head, r->queue->blocks);
}

static void the_first_error_completes_the_request(struct kunit *test)
{
	struct request *r = request_new(test);
	struct mlxr_sq *sq = &r->queue->sq;
	struct ib_wc wc = { .status = IB_WC_MW_BIND_ERR };

	r->wr.wr.wr_id = 5;
	KUNIT_ASSERT_EQ(test, sq_post(r->queue, &r->wr.wr), 0);
	KUNIT_EXPECT_FALSE(test, mlxr_sq_retire_error(sq, 0, &wc));
	wc.status = IB_WC_WR_FLUSH_ERR;
	KUNIT_EXPECT_FALSE(test, mlxr_sq_retire_error(sq, 4, &wc));
	KUNIT_EXPECT_EQ(test, sq->retired, 0);
	wc.status = IB_WC_WR_FLUSH_ERR;
	KUNIT_EXPECT_TRUE(test, mlxr_sq_retire_error(sq, 5, &wc));
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_MW_BIND_ERR);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 5);
	KUNIT_EXPECT_EQ(test, sq->retired, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(tuples_pass_through),
	KUNIT_CASE(tuples_are_inserted),
	KUNIT_CASE(bad_requests_write_nothing),
	KUNIT_CASE(a_full_queue_fits),
	KUNIT_CASE(the_first_error_completes_the_request),
	{}
};

static struct kunit_suite suite = { .name = "mlxr_signature", .test_cases = cases };
kunit_test_suite(suite);
