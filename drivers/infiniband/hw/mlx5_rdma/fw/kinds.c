// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The table of kinds, and the encoder of each create command. */
#include <mlxr/ifc.h>
#include <rdma/mlx5-abi.h>

#include "fw/command.h"
#include "fw/cq.h"
#include "fw/deferred.h"
#include "wq/segments.h"

static size_t ring_list_bytes(const struct mlxr_object *object, const void *shape)
{
	return object->memory->buffer.npages * sizeof(__be64);
}

static size_t mkey_list_bytes(const struct mlxr_object *mkey, const void *shape)
{
	return mkey->memory ? ALIGN(ring_list_bytes(mkey, shape), MLXR_OCTOWORD) : 0;
}

/* A process's QPs name it. Later commands on it are the kernel's. */
static void encode_counter_set(void *in, const struct mlxr_caps *caps,
			       const struct mlxr_object *set, const void *shape)
{
	if (caps->user_contexts)
		MLX5_SET(alloc_q_counter_in, in, uid, MLX5_SHARED_RESOURCE_UID);
}

static void encode_mkey(void *in, const struct mlxr_caps *caps, const struct mlxr_object *mkey,
			const void *mkey_shape)
{
	void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	const struct mlxr_mkey_shape *shape = mkey_shape;

	((struct mlx5_mkey_seg *)mkc)->flags = mlxr_mkey_rights(shape->access);
	MLX5_SET(mkc, mkc, access_mode_1_0, shape->access_mode & 3);
	MLX5_SET(mkc, mkc, access_mode_4_2, shape->access_mode >> 2);
	MLX5_SET(mkc, mkc, umr_en, shape->access_mode != MLX5_MKC_ACCESS_MODE_PA &&
		 shape->access_mode != MLX5_MKC_ACCESS_MODE_MEMIC);
	MLX5_SET(mkc, mkc, free, shape->is_free || shape->is_parked);
	MLX5_SET(mkc, mkc, pd, shape->is_parked ? mkey->uses.domain.number : mkey->uses.pd.number);
	MLX5_SET(mkc, mkc, qpn, MLXR_MKEY_ANY_QP);
	MLX5_SET(mkc, mkc, mkey_7_0, shape->tag);
	MLX5_SET(mkc, mkc, en_rinval, shape->allows_remote_invalidation);
	MLX5_SET(mkc, mkc, ma_translation_mode, shape->is_translated);
	MLX5_SET(mkc, mkc, relaxed_ordering_read, shape->is_relaxed && caps->relaxed_reads);
	MLX5_SET(mkc, mkc, relaxed_ordering_write, shape->is_relaxed && caps->relaxed_writes);
	MLX5_SET(mkc, mkc, bsf_en, shape->has_signature);
	MLX5_SET(mkc, mkc, bsf_octword_size, shape->has_signature ? MLX5_MKEY_BSF_OCTO_SIZE : 0);

	MLX5_SET(mkc, mkc, length64, shape->covers_all);
	MLX5_SET64(mkc, mkc, start_addr, shape->iova);
	MLX5_SET64(mkc, mkc, len, shape->length);
	MLX5_SET(mkc, mkc, log_page_size, shape->page_shift);
	MLX5_SET(mkc, mkc, translations_octword_size, shape->octowords);
	MLX5_SET(create_mkey_in, in, translations_octword_actual_size,
		 mkey_list_bytes(mkey, shape) / MLXR_OCTOWORD);
}

static void encode_psvs(void *in, const struct mlxr_caps *caps, const struct mlxr_object *psvs,
			const void *shape)
{
	MLX5_SET(create_psv_in, in, pd, psvs->uses.pd.number);
	MLX5_SET(create_psv_in, in, num_psv, 2);
}

/* One command makes the PSVs of both domains, so @psvs is an array of two handles. */
static int send_create_psvs(struct mlxr_dev *dev, struct mlxr_object *psvs, void *in, int length)
{
	u32 out[MLX5_ST_SZ_DW(create_psv_out)] = {};
	int err = mlx5_cmd_exec(dev->mdev, in, length, out, sizeof(out));

	if (err)
		return err;
	psvs[0].id.number = MLX5_GET(create_psv_out, out, psv0_index);
	psvs[1] = psvs[0];
	psvs[1].id = (struct mlxr_id){ MLX5_GET(create_psv_out, out, psv1_index), MLXR_PSV };
	return 0;
}

void mlxr_encode_cq_ring(void *cqc, const struct mlxr_memory *memory,
			 const struct mlxr_cq_shape *shape)
{
	MLX5_SET(cqc, cqc, log_page_size, mlxr_memory_log_page_size(memory));
	MLX5_SET(cqc, cqc, log_cq_size, ilog2(shape->entries));
	MLX5_SET(cqc, cqc, cqe_sz, cqe_sz_to_mlx_sz(shape->entry_bytes, shape->padded));
}

static void encode_cq(void *in, const struct mlxr_caps *caps, const struct mlxr_object *cq,
		      const void *cq_shape)
{
	static const u8 compressed_formats[] = {
		[MLX5_IB_CQE_RES_FORMAT_HASH] = 0,
		[MLX5_IB_CQE_RES_FORMAT_CSUM] = MLX5_CQE_FORMAT_CSUM,
		[MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX] = MLX5_CQE_FORMAT_CSUM_STRIDX,
	};
	void *cqc = MLX5_ADDR_OF(create_cq_in, in, cq_context);
	const struct mlxr_cq_shape *shape = cq_shape;

	mlxr_encode_cq_ring(cqc, cq->memory, shape);
	MLX5_SET64(cqc, cqc, dbr_addr, cq->memory->record.dma);
	MLX5_SET(cqc, cqc, c_eqn_or_apu_element, shape->eqn);
	MLX5_SET(cqc, cqc, uar_page, shape->uar_page);
	MLX5_SET(cqc, cqc, oi, shape->ignore_overrun);
	MLX5_SET(cqc, cqc, cqe_comp_en, !!shape->compressed_format);
	MLX5_SET(cqc, cqc, mini_cqe_res_format, compressed_formats[shape->compressed_format]);
}

static int send_create_cq(struct mlxr_dev *dev, struct mlxr_object *object, void *in, int length)
{
	struct mlx5_core_cq *core = &container_of(object, struct mlxr_fw_cq, object)->core;
	u32 out[MLX5_ST_SZ_DW(create_cq_out)];
	int err = mlx5_core_create_cq(dev->mdev, core, in, length, out, sizeof(out));

	if (!err)
		object->id.number = core->cqn;
	return err;
}

/* The core lets go of a CQ only with the command, so firmware has to refuse one that is in use. */
static int send_destroy_cq(struct mlxr_dev *dev, struct mlxr_object *object)
{
	struct mlx5_core_cq *core = &container_of(object, struct mlxr_fw_cq, object)->core;
	int err;

	if (core->eq) {
		err = mlx5_core_destroy_cq(dev->mdev, core);
		if (!err)
			return 0;
		/* The core waits for the CQ's handlers only after a success. */
		synchronize_irq(core->irqn);
		mlx5_cq_put(core);
		wait_for_completion(&core->free);
		core->eq = NULL;
		if (err != -ENOMEM)
			return err;
	}
	return mlxr_deferred_send_destroy(dev, object);
}

static void encode_qp_identity(void *qpc, const struct mlxr_object *qp,
			       const struct mlxr_qp_shape *shape, bool is_in_reset)
{
	MLX5_SET(qpc, qpc, st, shape->service_type);
	MLX5_SET(qpc, qpc, pd, qp->uses.pd.number);
	MLX5_SET(qpc, qpc, cqn_snd, qp->uses.cq.number);
	MLX5_SET(qpc, qpc, cqn_rcv, qp->uses.recv_cq.number);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	MLX5_SET(qpc, qpc, deth_sqpn, !!(shape->create_flags & MLXR_QP_CREATE_AS_QP1));
	if (!is_in_reset)
		return;
	MLX5_SET64(qpc, qpc, dbr_addr, qp->memory->record.dma);
	MLX5_SET(qpc, qpc, rlky, shape->is_privileged);
}

/* Every transition that carries a QP context has this layout. */
void mlxr_encode_qp_move(void *in, u16 opcode, const struct mlxr_object *qp,
			 const struct mlxr_qp_shape *shape)
{
	void *qpc = MLX5_ADDR_OF(rts2rts_qp_in, in, qpc);

	mlxr_cmd_address(in, opcode, qp);
	encode_qp_identity(qpc, qp, shape, opcode == MLX5_CMD_OP_RST2INIT_QP);
	MLX5_SET(qpc, qpc, primary_address_path.vhca_port_num, MLXR_PORT);
}

static void encode_qp(void *in, const struct mlxr_caps *caps, const struct mlxr_object *qp,
		      const void *qp_shape)
{
	void *qpc = MLX5_ADDR_OF(create_qp_in, in, qpc);
	const struct mlxr_qp_shape *shape = qp_shape;
	u32 flags = shape->create_flags;

	MLX5_SET(create_qp_in, in, ece, shape->ece);
	encode_qp_identity(qpc, qp, shape, true);
	MLX5_SET(qpc, qpc, log_page_size, mlxr_memory_log_page_size(qp->memory));
	MLX5_SET(qpc, qpc, page_offset, qp->memory->page_offset);
	MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, qp->uses.queue.number);
	MLX5_SET(qpc, qpc, xrcd, qp->uses.domain.number);
	if (shape->rq.entries) {
		MLX5_SET(qpc, qpc, log_rq_size, ilog2(shape->rq.entries));
		MLX5_SET(qpc, qpc, log_rq_stride, shape->rq.log_stride - ilog2(MLX5_SEND_WQE_DS));
	} else {
		MLX5_SET(qpc, qpc, rq_type, shape->has_srq ? MLX5_SRQ_RQ : MLX5_ZERO_LEN_RQ);
	}
	MLX5_SET(qpc, qpc, no_sq, !shape->sq.entries);
	MLX5_SET(qpc, qpc, log_sq_size, order_base_2(shape->sq.entries));
	MLX5_SET(qpc, qpc, uar_page, shape->uar_page);
	MLX5_SET(qpc, qpc, user_index, shape->user_index);

	MLX5_SET(qpc, qpc, fre, shape->is_privileged);
	MLX5_SET(qpc, qpc, ts_format, caps->timestamp_format);
	MLX5_SET(qpc, qpc, cs_res, shape->cs_res);
	MLX5_SET(qpc, qpc, cs_req, shape->cs_req);
	MLX5_SET(qpc, qpc, block_lb_mc, !!(flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK));
	MLX5_SET(qpc, qpc, ulp_stateless_offload_mode, !!(flags & IB_QP_CREATE_IPOIB_UD_LSO));
	/* A signature is computed over data that arrives in order. */
	if (flags & IB_QP_CREATE_INTEGRITY_EN && caps->go_back_n)
		MLX5_SET(mlxr_qpc, qpc, retry_mode, MLXR_RETRY_GO_BACK_N);
}

static void encode_wq(void *wq, u8 type, const struct mlxr_object *queue,
		      const struct mlxr_wq_shape *shape)
{
	MLX5_SET(wq, wq, log_wq_sz, ilog2(shape->size.entries));
	MLX5_SET(wq, wq, log_wq_stride, shape->size.log_stride);
	MLX5_SET(wq, wq, log_wq_pg_sz, mlxr_memory_log_page_size(queue->memory));
	MLX5_SET64(wq, wq, dbr_addr, queue->memory->record.dma);
	MLX5_SET(wq, wq, pd, queue->uses.pd.number);
	MLX5_SET(wq, wq, uar_page, shape->uar_page);
	MLX5_SET(wq, wq, wq_type, type);
}

static void encode_rmp(void *in, const struct mlxr_caps *caps, const struct mlxr_object *rmp,
		       const void *shape)
{
	MLX5_SET(create_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	encode_wq(MLX5_ADDR_OF(create_rmp_in, in, ctx.wq), MLX5_WQ_TYPE_LINKED_LIST, rmp, shape);
}

static void encode_xrc_srq(void *in, const struct mlxr_caps *caps, const struct mlxr_object *srq,
			   const void *wq_shape)
{
	void *srqc = MLX5_ADDR_OF(create_xrc_srq_in, in, xrc_srq_context_entry);
	const struct mlxr_wq_shape *shape = wq_shape;

	MLX5_SET(xrc_srqc, srqc, xrcd, srq->uses.domain.number);
	MLX5_SET(xrc_srqc, srqc, cqn, srq->uses.cq.number);
	MLX5_SET(xrc_srqc, srqc, pd, srq->uses.pd.number);
	MLX5_SET(xrc_srqc, srqc, user_index, shape->user_index);
	MLX5_SET(xrc_srqc, srqc, log_xrc_srq_size, ilog2(shape->size.entries));
	MLX5_SET(xrc_srqc, srqc, log_rq_stride, shape->size.log_stride - ilog2(MLX5_SEND_WQE_DS));
	MLX5_SET(xrc_srqc, srqc, log_page_size, mlxr_memory_log_page_size(srq->memory));
	*(__be64 *)MLX5_ADDR_OF(xrc_srqc, srqc, db_record_addr_h) =
		cpu_to_be64(srq->memory->record.dma);
}

static void encode_sq(void *in, const struct mlxr_caps *caps, const struct mlxr_object *sq,
		      const void *wq_shape)
{
	void *sqc = MLX5_ADDR_OF(create_sq_in, in, ctx);
	const struct mlxr_wq_shape *shape = wq_shape;

	encode_wq(MLX5_ADDR_OF(sqc, sqc, wq), MLX5_WQ_TYPE_CYCLIC, sq, shape);
	MLX5_SET(sqc, sqc, cqn, sq->uses.cq.number);
	MLX5_SET(sqc, sqc, tis_num_0, sq->uses.queue.number);
	MLX5_SET(sqc, sqc, tis_lst_sz, 1);
	MLX5_SET(sqc, sqc, user_index, shape->user_index);
	MLX5_SET(sqc, sqc, ts_format, caps->eth_timestamp_formats[1]);
	MLX5_SET(sqc, sqc, flush_in_error_en, 1);
	MLX5_SET(sqc, sqc, allow_multi_pkt_send_wqe, caps->multi_packet_sends);
}

static void encode_rq(void *in, const struct mlxr_caps *caps, const struct mlxr_object *rq,
		      const void *wq_shape)
{
	void *rqc = MLX5_ADDR_OF(create_rq_in, in, ctx);
	const struct mlxr_wq_shape *shape = wq_shape;

	encode_wq(MLX5_ADDR_OF(rqc, rqc, wq), MLX5_WQ_TYPE_CYCLIC, rq, shape);
	MLX5_SET(rqc, rqc, cqn, rq->uses.cq.number);
	MLX5_SET(rqc, rqc, counter_set_id, rq->uses.counter_set.number);
	MLX5_SET(rqc, rqc, vsd, !shape->strips_vlan);
	MLX5_SET(rqc, rqc, user_index, shape->user_index);
	MLX5_SET(rqc, rqc, ts_format, caps->eth_timestamp_formats[0]);
	MLX5_SET(rqc, rqc, flush_in_error_en, 1);
}

static size_t rqt_list_bytes(const struct mlxr_object *rqt, const void *shape)
{
	const struct ib_rwq_ind_table_init_attr *table = shape;

	return sizeof(__be32) << table->log_ind_tbl_size;
}

/* Its RQs are too many for `uses`. Firmware itself keeps them while the table lives. */
static void encode_rqt(void *in, const struct mlxr_caps *caps, const struct mlxr_object *rqt,
		       const void *shape)
{
	const struct ib_rwq_ind_table_init_attr *table = shape;
	__be32 *list = in + MLX5_ST_SZ_BYTES(create_rqt_in);
	u32 size = BIT(table->log_ind_tbl_size), i;

	for (i = 0; i < size; i++)
		list[i] = cpu_to_be32(table->ind_tbl[i]->wq_num);
	MLX5_SET(create_rqt_in, in, rqt_context.rqt_max_size, size);
	MLX5_SET(create_rqt_in, in, rqt_context.rqt_actual_size, size);
}

static void encode_tis(void *in, const struct mlxr_caps *caps, const struct mlxr_object *tis,
		       const void *tis_shape)
{
	const struct mlxr_tis_shape *shape = tis_shape;

	MLX5_SET(create_tis_in, in, ctx.transport_domain, tis->uses.domain.number);
	MLX5_SET(create_tis_in, in, ctx.lag_tx_port_affinity, shape->tx_port);
	MLX5_SET(create_tis_in, in, ctx.strict_lag_tx_port_affinity, caps->bond.strict_tis);
}

static void encode_tir(void *in, const struct mlxr_caps *caps, const struct mlxr_object *tir,
		       const void *tir_shape)
{
	void *tirc = MLX5_ADDR_OF(create_tir_in, in, ctx);
	void *selector = MLX5_ADDR_OF(tirc, tirc, rx_hash_field_selector_outer);
	const struct mlxr_tir_shape *shape = tir_shape;

	MLX5_SET(tirc, tirc, transport_domain, tir->uses.domain.number);
	MLX5_SET(tirc, tirc, self_lb_block, shape->self_lb_block);
	if (tir->uses.queue.kind == MLXR_RQ) {
		MLX5_SET(tirc, tirc, inline_rqn, tir->uses.queue.number);
		return;
	}
	MLX5_SET(tirc, tirc, disp_type, MLX5_TIRC_DISP_TYPE_INDIRECT);
	MLX5_SET(tirc, tirc, indirect_table, tir->uses.queue.number);
	MLX5_SET(tirc, tirc, rx_hash_fn, MLX5_RX_HASH_FN_TOEPLITZ);
	memcpy(MLX5_ADDR_OF(tirc, tirc, rx_hash_toeplitz_key), shape->hash_key,
	       MLX5_FLD_SZ_BYTES(tirc, rx_hash_toeplitz_key));
	MLX5_SET(rx_hash_field_select, selector, selected_fields, shape->selected_fields);
	MLX5_SET(rx_hash_field_select, selector, l3_prot_type, shape->l3_prot_type);
	MLX5_SET(rx_hash_field_select, selector, l4_prot_type, shape->l4_prot_type);
}

static void encode_dct(void *in, const struct mlxr_caps *caps, const struct mlxr_object *dct,
		       const void *dct_shape)
{
	void *dctc = MLX5_ADDR_OF(create_dct_in, in, dct_context_entry);
	const struct mlxr_dct_shape *shape = dct_shape;

	MLX5_SET(dctc, dctc, pd, dct->uses.pd.number);
	MLX5_SET(dctc, dctc, cqn, dct->uses.recv_cq.number);
	MLX5_SET(dctc, dctc, srqn_xrqn, dct->uses.queue.number);
	MLX5_SET(dctc, dctc, counter_set_id, dct->uses.counter_set.number);
	MLX5_SET(dctc, dctc, user_index, shape->user_index);
	MLX5_SET(dctc, dctc, cs_res, shape->cs_res);
	MLX5_SET(dctc, dctc, ece, shape->ece);

	MLX5_SET64(dctc, dctc, dc_access_key, shape->key);
	MLX5_SET(dctc, dctc, rwe, !!(shape->access & IB_ACCESS_REMOTE_WRITE));
	MLX5_SET(dctc, dctc, rre, !!(shape->access & IB_ACCESS_REMOTE_READ));
	if (shape->access & IB_ACCESS_REMOTE_ATOMIC && caps->dc_atomic_mode) {
		MLX5_SET(dctc, dctc, rae, 1);
		MLX5_SET(dctc, dctc, atomic_mode, caps->dc_atomic_mode);
	}

	MLX5_SET(dctc, dctc, port, shape->port);
	MLX5_SET(dctc, dctc, pkey_index, shape->pkey_index);
	MLX5_SET(dctc, dctc, mtu, shape->mtu);
	MLX5_SET(dctc, dctc, min_rnr_nak, shape->min_rnr_timer);
	MLX5_SET(dctc, dctc, eth_prio, shape->priority);
	MLX5_SET(dctc, dctc, my_addr_index, shape->route.sgid_index);
	MLX5_SET(dctc, dctc, tclass, shape->route.traffic_class);
	MLX5_SET(dctc, dctc, flow_label, shape->route.flow_label);
	MLX5_SET(dctc, dctc, hop_limit, shape->route.hop_limit);
}

static void encode_uctx(void *in, const struct mlxr_caps *caps, const struct mlxr_object *uctx,
			const void *rights)
{
	MLX5_SET(create_uctx_in, in, uctx.cap, *(const u32 *)rights);
}

static void encode_umem(void *in, const struct mlxr_caps *caps, const struct mlxr_object *umem,
			const void *is_translated)
{
	const struct mlxr_memory *memory = umem->memory;

	MLX5_SET64(create_umem_in, in, umem.num_of_mtt, memory->buffer.npages);
	MLX5_SET(create_umem_in, in, umem.log_page_size, mlxr_memory_log_page_size(memory));
	MLX5_SET(create_umem_in, in, umem.page_offset,
		 ib_umem_dma_offset(memory->umem, BIT(memory->buffer.page_shift)));
	MLX5_SET(create_umem_in, in, umem.ats, *(const bool *)is_translated);
}

static void encode_memic(void *in, const struct mlxr_caps *caps, const struct mlxr_object *memic,
			 const void *memic_shape)
{
	const struct mlxr_memic_shape *shape = memic_shape;

	MLX5_SET64(alloc_memic_in, in, range_start_addr, shape->start);
	MLX5_SET(alloc_memic_in, in, range_size, shape->room);
	MLX5_SET(alloc_memic_in, in, memic_size, shape->bytes);
	MLX5_SET(alloc_memic_in, in, log_memic_addr_alignment, shape->log_alignment);
}

/* A piece has an address and a size in place of a number. The log calls it by its page. */
static int send_create_memic(struct mlxr_dev *dev, struct mlxr_object *memic, void *in, int length)
{
	void *destroy = kzalloc(MLX5_ST_SZ_BYTES(dealloc_memic_in), GFP_KERNEL);
	u32 out[MLX5_ST_SZ_DW(alloc_memic_out)] __aligned(8) = {};
	int err = destroy ? mlx5_cmd_exec(dev->mdev, in, length, out, sizeof(out)) : -ENOMEM;
	u64 address = MLX5_GET64(alloc_memic_out, out, memic_start_addr);

	if (err) {
		kfree(destroy);
		return err;
	}
	MLX5_SET(dealloc_memic_in, destroy, opcode, MLX5_CMD_OP_DEALLOC_MEMIC);
	MLX5_SET64(dealloc_memic_in, destroy, memic_start_addr, address);
	MLX5_SET(dealloc_memic_in, destroy, memic_size, MLX5_GET(alloc_memic_in, in, memic_size));
	memic->memory->destroy_command = destroy;
	memic->memory->destroy_bytes = MLX5_ST_SZ_BYTES(dealloc_memic_in);
	memic->id.number = PFN_DOWN(address);
	return 0;
}

#define ALLOCATED(kind, layout) .create = MLX5_CMD_OP_ALLOC_##kind, \
	.destroy = MLX5_CMD_OP_DEALLOC_##kind, .in_bytes = MLX5_ST_SZ_BYTES(alloc_##layout##_in)
#define CREATED(kind, layout) .create = MLX5_CMD_OP_CREATE_##kind, \
	.destroy = MLX5_CMD_OP_DESTROY_##kind, .in_bytes = MLX5_ST_SZ_BYTES(create_##layout##_in)

const struct mlxr_kind_info mlxr_kinds[MLXR_KINDS] = {
	[MLXR_PD] = { "PD", "alloc_pd", ALLOCATED(PD, pd) },
	[MLXR_XRCD] = { "XRC domain", "alloc_xrcd", ALLOCATED(XRCD, xrcd) },
	[MLXR_UAR] = { "UAR", "alloc_uar", ALLOCATED(UAR, uar) },
	[MLXR_COUNTER_SET] = { "counter set", "counter_bind_qp", ALLOCATED(Q_COUNTER, q_counter),
			       encode_counter_set },
	[MLXR_TRANSPORT_DOMAIN] = { "transport domain", "create_qp",
				    ALLOCATED(TRANSPORT_DOMAIN, transport_domain) },
	[MLXR_MKEY] = { "key index", NULL, CREATED(MKEY, mkey), encode_mkey, mkey_list_bytes },
	[MLXR_PSV] = { "PSV", "alloc_mr_integrity", CREATED(PSV, psv), encode_psvs,
		       .send_create = send_create_psvs },
	[MLXR_CQ] = { "CQ", "create_cq", CREATED(CQ, cq), encode_cq, ring_list_bytes,
		      send_create_cq, send_destroy_cq },
	[MLXR_QP] = { "QP", "create_qp", CREATED(QP, qp), encode_qp, ring_list_bytes },
	[MLXR_RMP] = { "SRQ", "create_srq", CREATED(RMP, rmp), encode_rmp, ring_list_bytes },
	[MLXR_XRC_SRQ] = { "XRC SRQ", "create_srq", CREATED(XRC_SRQ, xrc_srq), encode_xrc_srq,
			   ring_list_bytes },
	[MLXR_SQ] = { "SQ", "create_qp", CREATED(SQ, sq), encode_sq, ring_list_bytes },
	[MLXR_RQ] = { "RQ", "create_qp or create_wq", CREATED(RQ, rq), encode_rq, ring_list_bytes },
	[MLXR_RQT] = { "RQT", "create_rwq_ind_table", CREATED(RQT, rqt), encode_rqt,
		       rqt_list_bytes },
	[MLXR_TIS] = { "TIS", "create_qp", CREATED(TIS, tis), encode_tis },
	[MLXR_TIR] = { "TIR", "create_qp", CREATED(TIR, tir), encode_tir },
	[MLXR_DCT] = { "DCT", "modify_qp", CREATED(DCT, dct), encode_dct },
	[MLXR_UCTX] = { "user context", NULL, CREATED(UCTX, uctx), encode_uctx },
	[MLXR_UMEM] = { "umem", NULL, CREATED(UMEM, umem), encode_umem, ring_list_bytes },
	[MLXR_MEMIC] = { "device memory at page", NULL, ALLOCATED(MEMIC, memic), encode_memic,
			 .send_create = send_create_memic },
	[MLXR_DEVX_OBJECT] = { "DEVX object" },
	[MLXR_DEVX_ENTRY] = { "DEVX entry" },
};
