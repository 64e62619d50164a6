// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Doorbells, WQEs, completions and keys. */
#include "base/checksum.h"
#include "selftest/cases.h"

static void check_syndrome(u32 index, u8 syndrome)
{
	check(cqe_at(index)->op_own >> 4 >= MLX5_CQE_REQ_ERR &&
	      cqe_at(index)->syndrome == syndrome);
}

static struct qp *the_qp(void)
{
	return object_find(&client.card, KIND_QP, client.qp);
}

static void write_moves_data(void)
{
	*at(client.data) = 42;
	ring(wqe_write());
	check(*at(client.data + 1) == 42);
	check(cqe_at(0)->op_own == MLX5_CQE_REQ << 4);
}

static u8 echo_after_read(u8 fence)
{
	memcpy(at(client.data), "or", 2);
	wqe_rdma(MLX5_OPCODE_RDMA_READ, 0, client.data, client.dma_key, client.data + 1);
	ring(wqe_rdma(MLX5_OPCODE_RDMA_WRITE, fence, client.data, client.dma_key, client.data + 2));
	return *at(client.data + 2);
}

static void read_lands_late(void)
{
	check(echo_after_read(0) == 'o');
	check(echo_after_read(READ_FENCE) == 'r');
}

static u8 read_through_new_mapping(u8 fence)
{
	u64 old = new_page(), new = new_page();

	*at(old) = 'o';
	*at(new) = 'n';
	ring(wqe_register(SMALL_FENCE, old));
	wqe_register(SMALL_FENCE, new);
	ring(wqe_rdma(MLX5_OPCODE_RDMA_WRITE, fence, 0, client.free_key, client.data));
	return *at(client.data);
}

static void fenced_wqe_sees_new_mapping(void)
{
	check(read_through_new_mapping(SMALL_FENCE) == 'n');
}

static void unfenced_wqe_sees_old_mapping(void)
{
	check(read_through_new_mapping(0) == 'o');
}

static void small_fence_for_strong(void)
{
	ring(wqe_register(SMALL_FENCE, client.data));
}

static void doorbell_before_record(void)
{
	write_doorbell(client.uar, wqe_write());
}

static void doorbell_with_other_bytes(void)
{
	u8 bytes[8];

	memcpy(bytes, wqe_write(), sizeof(bytes));
	bytes[7]++;
	ring(bytes);
}

static void doorbell_on_other_uar(void)
{
	command(MLX5_CMD_OP_ALLOC_UAR);
	write_doorbell(create(), wqe_write());
}

static void doorbell_for_first_of_two(void)
{
	u8 *first = wqe_write();

	wqe_write();
	ring(first);
	client_stop();
}

static void record_laps_ring(void)
{
	ring(wqe_write());
	store32(at(client.qp_record), RQ_ENTRIES + 1);
	check(!execute_on(MLX5_CMD_OP_2ERR_QP, client.qp));
	settle();
}

static void send_in_reset(void)
{
	check(!execute_on(MLX5_CMD_OP_2RST_QP, client.qp));
	ring(wqe_write());
}

static void wrong_counter(void)
{
	u8 *wqe = wqe_write();

	wqe[2]++;
	ring(wqe);
	check_syndrome(0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
}

static void write_without_address(void)
{
	ring(wqe_begin(MLX5_OPCODE_RDMA_WRITE, 1, 0));
	check_syndrome(0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
}

/* The WQE after it flushes, though it is not signalled. */
static void unknown_opcode(void)
{
	wqe_begin(0x77, 1, 0);
	ring(wqe_begin(MLX5_OPCODE_NOP, 1, 0));
	check_syndrome(0, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	check_syndrome(1, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

static void slot_reused_early(void)
{
	u8 *unsignalled = wqe_begin(MLX5_OPCODE_NOP, 1, 0);

	ring(unsignalled);
	unsignalled[15]++;
	ring(wqe_write());
}

static void post_receive(u32 length, bool terminated)
{
	put_data(at(client.qp_ring), length, client.dma_key, client.data + 64);
	put_data(at(client.qp_ring + 16), 0, terminated ? MLX5_INVALID_LKEY : 0, 0);
	store32(at(client.qp_record), 1);
}

static void send_bytes(u32 length)
{
	u8 *wqe = wqe_begin(MLX5_OPCODE_SEND, 2, 0);

	put_data(wqe + 16, length, client.dma_key, client.data);
	ring(wqe);
}

static void receive_not_terminated(void)
{
	post_receive(8, false);
	send_bytes(8);
}

static void receive_too_short(void)
{
	post_receive(8, true);
	send_bytes(9);
	check_syndrome(0, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
}

static void no_receive_posted(void)
{
	send_bytes(8);
	check_syndrome(0, MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR);
}

static void srq_entry_leads_to_itself(void)
{
	the_qp()->srq = object_find(&client.card, KIND_RMP, client.rmp);
	store32(at(client.rmp_record), 1);
	SET(qpc, the_qp()->context, rnr_retry, 7);
	send_bytes(8);
}

static void stale_key_tag(void)
{
	ring(wqe_rdma(MLX5_OPCODE_RDMA_WRITE, 0, client.data, client.dma_key + 1, client.data));
	check_syndrome(0, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
}

static void address_outside_memory(void)
{
	ring(wqe_rdma(MLX5_OPCODE_RDMA_WRITE, 0, 8, client.dma_key, client.data));
}

static void registration_of_live_key(void)
{
	u8 *again;

	wqe_register(SMALL_FENCE, client.data);
	again = wqe_register(SMALL_FENCE, client.data);
	again[16] |= MLX5_WQE_UMR_CTRL_FLAG_CHECK_FREE;
	ring(again);
	check_syndrome(0, MLX5_CQE_SYNDROME_MW_BIND_ERR);
}

static void page_list_without_fre(void)
{
	SET(qpc, the_qp()->context, fre, 0);
	ring(wqe_register(SMALL_FENCE, client.data));
}

static void gated_mask_bit(void)
{
	u8 *wqe = wqe_register(SMALL_FENCE, client.data);

	store64(wqe + 24, BIT(25));
	ring(wqe);
}

static void list_beyond_key(void)
{
	u8 *wqe = wqe_register(SMALL_FENCE, client.data);

	wqe[16] |= MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET;
	store16(wqe + 22, 4);
	ring(wqe);
}

/*
 * Gives a key one block, with a CRC on the wire alone, and writes a block of zeros and its
 * tuple to it. The CRC of zeros is zero.
 */
static void write_protected(u16 guard, bool seeded)
{
	u8 *mkc = AT(create_mkey_in, command(MLX5_CMD_OP_CREATE_MKEY), memory_key_mkey_entry);
	u32 psv, key;
	u8 *wqe;

	memcpy(mkc,
	       ((struct mkey *)object_find(&client.card, KIND_MKEY, client.free_key >> 8))->context,
	       BYTES(mkc));
	SET(mkc, mkc, bsf_en, 1);
	SET(mkc, mkc, bsf_octword_size, 4);
	key = create() << 8;
	SET(create_psv_in, command(MLX5_CMD_OP_CREATE_PSV), num_psv, 1);
	SET(create_psv_in, client.in, pd, client.pd);
	create();
	psv = GET(create_psv_out, client.out, psv0_index);

	client.free_key = key;
	wqe = wqe_register(SMALL_FENCE, new_page());
	memset(wqe_begin(0, 4, 0), 0, BSF_BYTES);
	wqe[7] = 16;
	store16(wqe + 22, 4);
	store64(wqe + 24, load64(wqe + 24) | MLX5_WQE_UMR_CTRL_MKEY_MASK_SIG_ERR);
	SET(mkc, wqe + 64, len, 512);
	SET(mkc, wqe + 64, expected_sigerr_count, 1);
	store32(wqe + 192, 0x80ff0100);
	store32(wqe + 200, psv);
	store16(wqe + 224, 0x8000);
	wqe[232] = 1;
	if (seeded)
		store32(wqe_begin(MLX5_OPCODE_SET_PSV, 2, SMALL_FENCE) + 16, psv);

	store16(at(client.data + 512), guard);
	wqe = wqe_rdma(MLX5_OPCODE_RDMA_WRITE, SMALL_FENCE, client.data, client.dma_key, 0);
	store32(wqe + 24, key);
	store32(wqe + 32, 520);
	ring(wqe);
}

static void good_guard(void)
{
	check(t10_crc(0, (const u8 *)"123456789", 9) == 0xd0db);
	write_protected(0, true);
	check(client.card.counters->cqes == 0);
}

static void bad_guard(void)
{
	write_protected(1, true);
	check(cqe_at(0)->op_own >> 4 == MLX5_CQE_SIG_ERR);
}

static void psv_never_set(void)
{
	write_protected(0, false);
}

static void cq_never_consumed(void)
{
	for (int i = 0; i <= CQ_ENTRIES; i++)
		ring(wqe_write());
	check(the_qp()->state == MLX5_QPC_STATE_ERR);
}

static void arm(u32 sequence, u32 consumed)
{
	u8 bytes[8];

	store32(bytes, sequence << 28 | consumed);
	store32(bytes + 4, client.cq);
	cq_doorbell(&client.card, client.uar, bytes);
}

static void arm_needs_its_sequence(void)
{
	const struct eq *eq = object_find(&client.card, KIND_EQ, client.eq);

	ring(wqe_write());
	arm(1, 0);
	check(eq->produced == 0);
	arm(0, 0);
	check(eq->produced == 1);
	arm(1, 1);
	check(eq->produced == 1);
	ring(wqe_write());
	ring(wqe_write());
	check(eq->produced == 2);
}

static void eq_never_consumed(void)
{
	ring(wqe_write());
	for (int i = 0; i < 5; i++)
		arm(i % 4, 0);
}

const struct selftest queue_cases[] = {
	CASE(write_moves_data, NO_RULE),
	CASE(read_lands_late, NO_RULE),
	CASE(fenced_wqe_sees_new_mapping, NO_RULE),
	CASE(arm_needs_its_sequence, NO_RULE),
	CASE(unfenced_wqe_sees_old_mapping, RULE_FENCE_AFTER_UMR),
	CASE(small_fence_for_strong, RULE_UMR_FENCE, "roce-minimal"),
	CASE(doorbell_before_record, RULE_RECORD_FIRST),
	CASE(doorbell_with_other_bytes, RULE_DOORBELL_BYTES),
	CASE(doorbell_on_other_uar, RULE_DOORBELL_UAR),
	CASE(doorbell_for_first_of_two, RULE_DOORBELL_MISSING),
	CASE(record_laps_ring, RULE_RECORD_RANGE),
	CASE(send_in_reset, RULE_SEND_STATE),
	CASE(wrong_counter, RULE_WQE_HEADER),
	CASE(write_without_address, RULE_WQE_SIZE),
	CASE(unknown_opcode, RULE_WQE_OPCODE),
	CASE(slot_reused_early, RULE_WQE_STABLE),
	CASE(receive_not_terminated, RULE_DATA_LENGTH),
	CASE(receive_too_short, RULE_MESSAGE),
	CASE(no_receive_posted, RULE_DELIVERY),
	CASE(srq_entry_leads_to_itself, RULE_SRQ_LINKS),
	CASE(stale_key_tag, RULE_KEY_ACCESS),
	CASE(address_outside_memory, RULE_DMA_ADDRESS),
	CASE(registration_of_live_key, RULE_KEY_STATE),
	CASE(page_list_without_fre, RULE_UMR_ALLOWED),
	CASE(gated_mask_bit, RULE_UMR_MASK),
	CASE(list_beyond_key, RULE_UMR_LIST),
	CASE(good_guard, NO_RULE),
	CASE(bad_guard, RULE_PROTECTION),
	CASE(psv_never_set, RULE_SIGNATURE),
	CASE(cq_never_consumed, RULE_CQ_OVERRUN),
	CASE(eq_never_consumed, RULE_EQ_OVERRUN),
	{}
};
