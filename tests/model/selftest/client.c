// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <sys/mman.h>

#include "base/guest.h"
#include "card/profile.h"
#include "firmware/firmware.h"
#include "pci/bar.h"
#include "selftest/client.h"

#define MEMORY_AT 0x100000
#define MEMORY_BYTES (64 * PAGE_BYTES)
#define RQ_BYTES (RQ_ENTRIES * 32)
#define CARD_PAGES 32
#define ADDRESS_BYTE 0x22

struct client client;
static u8 *memory;
static u64 memory_used;

void check_that(bool holds, const char *text, int line)
{
	if (!holds)
		errx(1, "line %d: %s does not hold", line, text);
}

u64 new_page(void)
{
	memory_used += PAGE_BYTES;
	return MEMORY_AT + memory_used - PAGE_BYTES;
}

u8 *at(u64 address)
{
	return memory + (address - MEMORY_AT);
}

u8 *command(u16 opcode)
{
	memset(client.in, 0, sizeof(client.in));
	store16(client.in, opcode);
	return client.in;
}

enum status execute(void)
{
	memset(client.out, 0, sizeof(client.out));
	firmware_execute(&client.card, client.in, sizeof(client.in), client.out,
			 sizeof(client.out));
	return client.out[0];
}

enum status execute_on(u16 opcode, u32 number)
{
	store32(command(opcode) + 8, number);
	return execute();
}

u32 create(void)
{
	check(execute() == STATUS_OK);
	return load32(client.out + 8);
}

static u32 create_plain_object(u16 opcode)
{
	command(opcode);
	return create();
}

static void start_card(void)
{
	u8 *in;

	create_plain_object(MLX5_CMD_OP_ENABLE_HCA);
	in = command(MLX5_CMD_OP_MANAGE_PAGES);
	SET(manage_pages_in, in, op_mod, MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS);
	SET(manage_pages_in, in, input_num_entries, CARD_PAGES);
	create();
	create_plain_object(MLX5_CMD_OP_INIT_HCA);

	in = command(MLX5_CMD_OP_MODIFY_NIC_VPORT_CONTEXT);
	SET(modify_nic_vport_context_in, in, field_select.roce_en, 1);
	SET(modify_nic_vport_context_in, in, nic_vport_context.roce_en, 1);
	create();
	in = AT(set_roce_address_in, command(MLX5_CMD_OP_SET_ROCE_ADDRESS), roce_address);
	memset(in, ADDRESS_BYTE, GID_BYTES);
	memset(AT(roce_addr_layout, in, source_mac_47_32), ADDRESS_BYTE, MAC_BYTES);
	SET(roce_addr_layout, in, roce_version, ROCE_V2);
	SET(roce_addr_layout, in, roce_l3_type, 1);
	create();
}

u8 *cq_command(u64 ring, u64 record)
{
	u8 *in = command(MLX5_CMD_OP_CREATE_CQ), *cqc = AT(create_cq_in, in, cq_context);

	SET(cqc, cqc, log_cq_size, __builtin_ctz(CQ_ENTRIES));
	SET(cqc, cqc, uar_page, client.uar);
	SET(cqc, cqc, c_eqn_or_apu_element, client.eq);
	SET(cqc, cqc, dbr_addr, record);
	store64(AT(create_cq_in, in, pas), ring);
	return cqc;
}

static void create_queues(void)
{
	u8 *in = command(MLX5_CMD_OP_CREATE_EQ);

	memset(at(client.eq_ring), 1, PAGE_BYTES);
	SET(create_eq_in, in, eq_context_entry.log_eq_size, 2);
	SET(create_eq_in, in, eq_context_entry.uar_page, client.uar);
	store64(AT(create_eq_in, in, pas), client.eq_ring);
	client.eq = create();

	memset(at(client.cq_ring), 0xf0, PAGE_BYTES);
	cq_command(client.cq_ring, client.cq_record);
	client.cq = create();

	in = command(MLX5_CMD_OP_CREATE_RMP);
	SET(create_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	SET(create_rmp_in, in, ctx.wq.pd, client.pd);
	SET(create_rmp_in, in, ctx.wq.log_wq_sz, 2);
	SET(create_rmp_in, in, ctx.wq.log_wq_stride, 5);
	SET(create_rmp_in, in, ctx.wq.dbr_addr, client.rmp_record);
	store64(AT(create_rmp_in, in, ctx.wq.pas), client.rmp_ring);
	client.rmp = create();
}

u32 create_key(unsigned int mode)
{
	u8 *mkc = AT(create_mkey_in, command(MLX5_CMD_OP_CREATE_MKEY), memory_key_mkey_entry);
	bool physical = mode == MLX5_MKC_ACCESS_MODE_PA;

	/* Local and remote reads and writes. */
	mkc[2] = 0x3c | mode;
	SET(mkc, mkc, qpn, 0xffffff);
	SET(mkc, mkc, pd, client.pd);
	SET(mkc, mkc, length64, physical);
	SET(mkc, mkc, free, !physical);
	SET(mkc, mkc, umr_en, !physical);
	SET(mkc, mkc, log_page_size, PAGE_SHIFT);
	SET(mkc, mkc, translations_octword_size, 4);
	return create() << 8;
}

static void put_identity(u8 *qpc)
{
	SET(qpc, qpc, pm_state, MLX5_QPC_PM_STATE_MIGRATED);
	SET(qpc, qpc, pd, client.pd);
	SET(qpc, qpc, cqn_snd, client.cq);
	SET(qpc, qpc, cqn_rcv, client.cq);
}

static void create_qp(void)
{
	u8 *in = command(MLX5_CMD_OP_CREATE_QP), *qpc = AT(create_qp_in, in, qpc);

	put_identity(qpc);
	SET(qpc, qpc, xrcd, client.xrcd);
	SET(qpc, qpc, srqn_rmpn_xrqn, client.rmp);
	SET(qpc, qpc, uar_page, client.uar);
	SET(qpc, qpc, log_rq_size, __builtin_ctz(RQ_ENTRIES));
	SET(qpc, qpc, log_rq_stride, 1);
	SET(qpc, qpc, log_sq_size, __builtin_ctz(SQ_BLOCKS));
	SET(qpc, qpc, fre, 1);
	SET(qpc, qpc, dbr_addr, client.qp_record);
	store64(AT(create_qp_in, in, pas), client.qp_ring);
	client.qp = create();
}

/* Each transition takes its own fields from this, and ignores the rest. */
u8 *transition_command(u16 opcode)
{
	u8 *in = command(opcode), *qpc = AT(rst2init_qp_in, in, qpc);
	u8 *path = AT(qpc, qpc, primary_address_path);

	SET(rst2init_qp_in, in, qpn, client.qp);
	put_identity(qpc);
	SET(qpc, qpc, rre, 1);
	SET(qpc, qpc, rwe, 1);
	SET(qpc, qpc, mtu, MLX5_QPC_MTU_1K_BYTES);
	SET(qpc, qpc, log_msg_max, 20);
	SET(qpc, qpc, remote_qpn, client.qp);
	SET(qpc, qpc, min_rnr_nak, 1);
	SET(ads, path, vhca_port_num, 1);
	SET(ads, path, ack_timeout, 1);
	SET(ads, path, udp_sport, 0xc000);
	memset(AT(ads, path, rgid_rip), ADDRESS_BYTE, GID_BYTES);
	memset(AT(ads, path, rmac_47_32), ADDRESS_BYTE, MAC_BYTES);
	return qpc;
}

void qp_connect(void)
{
	for (u16 step = MLX5_CMD_OP_RST2INIT_QP; step <= MLX5_CMD_OP_RTR2RTS_QP; step++) {
		transition_command(step);
		create();
	}
}

void client_start(const char *profile, bool eager)
{
	memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		      0);
	guest_map(MEMORY_AT, MEMORY_BYTES, memory, true);
	for (u64 *page = &client.eq_ring; page <= &client.data; page++)
		*page = new_page();

	check(profile_apply(&client.card, profile));
	client.card.eager = eager;
	client.card.counters = &client.counters;
	memset(client.card.interrupts, -1, sizeof(client.card.interrupts));
	firmware_reset(&client.card);
	start_card();
	client.uar = create_plain_object(MLX5_CMD_OP_ALLOC_UAR);
	client.pd = create_plain_object(MLX5_CMD_OP_ALLOC_PD);
	client.xrcd = create_plain_object(MLX5_CMD_OP_ALLOC_XRCD);
	create_queues();
	client.dma_key = create_key(MLX5_MKC_ACCESS_MODE_PA);
	client.free_key = create_key(MLX5_MKC_ACCESS_MODE_MTT);
	create_qp();
	qp_connect();
}

void client_stop(void)
{
	check(!execute_on(MLX5_CMD_OP_DESTROY_QP, client.qp));
	check(!execute_on(MLX5_CMD_OP_DESTROY_MKEY, client.dma_key >> 8));
	check(!execute_on(MLX5_CMD_OP_DESTROY_MKEY, client.free_key >> 8));
	check(!execute_on(MLX5_CMD_OP_DESTROY_RMP, client.rmp));
	check(!execute_on(MLX5_CMD_OP_DESTROY_CQ, client.cq));
	check(!execute_on(MLX5_CMD_OP_DESTROY_EQ, client.eq));
	check(!execute_on(MLX5_CMD_OP_DEALLOC_XRCD, client.xrcd));
	check(!execute_on(MLX5_CMD_OP_DEALLOC_UAR, client.uar));
}

u8 *wqe_begin(u8 opcode, u8 segments, u8 flags)
{
	u8 *wqe = at(client.qp_ring + RQ_BYTES + client.head % SQ_BLOCKS * BLOCK_BYTES);

	memset(wqe, 0, segments * SEGMENT_BYTES);
	store32(wqe, client.head << 8 | opcode);
	store32(wqe + 4, client.qp << 8 | segments);
	wqe[11] = flags;
	client.head += howmany(segments, 4);
	return wqe;
}

void put_data(u8 *segment, u32 length, u32 key, u64 address)
{
	store32(segment, length);
	store32(segment + 4, key);
	store64(segment + 8, address);
}

/* Moves one byte. */
u8 *wqe_rdma(u8 opcode, u8 flags, u64 local, u32 lkey, u64 remote)
{
	u8 *wqe = wqe_begin(opcode, 3, flags);

	store64(wqe + 16, remote);
	store32(wqe + 24, client.dma_key);
	put_data(wqe + 32, 1, lkey, local);
	return wqe;
}

u8 *wqe_write(void)
{
	return wqe_rdma(MLX5_OPCODE_RDMA_WRITE, SIGNALLED, client.data, client.dma_key,
			client.data + 1);
}

u8 *wqe_register(u8 flags, u64 page)
{
	u8 *wqe = wqe_begin(MLX5_OPCODE_UMR, 12, flags);

	store32(wqe + 12, client.free_key);
	wqe[16] = MLX5_WQE_UMR_CTRL_FLAG_INLINE;
	store16(wqe + 20, 4);
	store64(wqe + 24, MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE | MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN);
	SET(mkc, wqe + 64, len, PAGE_BYTES);
	store64(wqe + 128, page | PAGE_READABLE | PAGE_WRITABLE);
	return wqe;
}

void write_record(void)
{
	store32(at(client.qp_record + 4), client.head);
}

void settle(void)
{
	for (int turn = 0; turn < 4; turn++) {
		clock_skip(MILLISECOND);
		timers_run();
	}
}

void write_doorbell(u32 uar, const u8 *bytes)
{
	bar_write(&client.card, uar * PAGE_BYTES + 0x800, bytes, 8);
}

void ring(const u8 *wqe)
{
	write_record();
	write_doorbell(client.uar, wqe);
	settle();
}

struct mlx5_err_cqe *cqe_at(u32 index)
{
	return (void *)at(client.cq_ring + index * CQE_BYTES);
}
