/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints. Opcodes, states and statuses are the numbers of ib_verbs.h. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mlx5_rdma

#if !defined(MLXR_FW_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MLXR_FW_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

/* A string field would need a macro that differs between kernels. */
#define MLXR_TRACE_DEVICE __array(char, device, 24)
#define MLXR_TRACE_NAME(ibdev) \
	strscpy_pad(__entry->device, dev_name(&(ibdev)->dev), sizeof(__entry->device))

TRACE_EVENT(mlx5_rdma_post_send,
	    TP_PROTO(const struct ib_qp *qp, const struct ib_send_wr *wr),
	    TP_ARGS(qp, wr),
	    TP_STRUCT__entry(MLXR_TRACE_DEVICE __field(u64, wr_id) __field(u32, qpn)
			     __field(u32, opcode) __field(u32, flags) __field(int, num_sge)),
	    TP_fast_assign(MLXR_TRACE_NAME(qp->device);
			   __entry->wr_id = wr->wr_id;
			   __entry->qpn = qp->qp_num;
			   __entry->opcode = wr->opcode;
			   __entry->flags = wr->send_flags;
			   __entry->num_sge = wr->num_sge;),
	    TP_printk("%s qpn=%u wr_id=%p opcode=%u flags=%#x num_sge=%d", __entry->device,
		      __entry->qpn, (void *)__entry->wr_id, __entry->opcode, __entry->flags,
		      __entry->num_sge));

TRACE_EVENT(mlx5_rdma_post_recv,
	    TP_PROTO(const struct ib_device *ibdev, bool is_srq, u32 number,
		     const struct ib_recv_wr *wr),
	    TP_ARGS(ibdev, is_srq, number, wr),
	    TP_STRUCT__entry(MLXR_TRACE_DEVICE __field(u64, wr_id) __field(u32, number)
			     __field(int, num_sge) __field(bool, is_srq)),
	    TP_fast_assign(MLXR_TRACE_NAME(ibdev);
			   __entry->wr_id = wr->wr_id;
			   __entry->number = number;
			   __entry->num_sge = wr->num_sge;
			   __entry->is_srq = is_srq;),
	    TP_printk("%s %s=%u wr_id=%p num_sge=%d", __entry->device,
		      __entry->is_srq ? "srqn" : "qpn", __entry->number, (void *)__entry->wr_id,
		      __entry->num_sge));

TRACE_EVENT(mlx5_rdma_completion,
	    TP_PROTO(const struct ib_wc *wc),
	    TP_ARGS(wc),
	    TP_STRUCT__entry(MLXR_TRACE_DEVICE __field(u64, wr_id) __field(u32, qpn)
			     __field(u32, opcode) __field(u32, status) __field(u32, bytes)),
	    TP_fast_assign(MLXR_TRACE_NAME(wc->qp->device);
			   __entry->wr_id = wc->wr_id;
			   __entry->qpn = wc->qp->qp_num;
			   __entry->opcode = wc->opcode;
			   __entry->status = wc->status;
			   __entry->bytes = wc->opcode & IB_WC_RECV ? wc->byte_len : 0;),
	    TP_printk("%s qpn=%u wr_id=%p opcode=%u status=%u received=%u", __entry->device,
		      __entry->qpn, (void *)__entry->wr_id, __entry->opcode, __entry->status,
		      __entry->bytes));

DECLARE_EVENT_CLASS(mlx5_rdma_change,
		    TP_PROTO(const struct ib_qp *qp, u32 from, u32 to),
		    TP_ARGS(qp, from, to),
		    TP_STRUCT__entry(MLXR_TRACE_DEVICE __field(u32, qpn) __field(u32, from)
				     __field(u32, to)),
		    TP_fast_assign(MLXR_TRACE_NAME(qp->device);
				   __entry->qpn = qp->qp_num;
				   __entry->from = from;
				   __entry->to = to;),
		    TP_printk("%s qpn=%u from=%u to=%u", __entry->device, __entry->qpn,
			      __entry->from, __entry->to));

DEFINE_EVENT(mlx5_rdma_change, mlx5_rdma_qp_state,
	     TP_PROTO(const struct ib_qp *qp, u32 from, u32 to), TP_ARGS(qp, from, to));

/* The rate that the card applies, in kbit/s. */
DEFINE_EVENT(mlx5_rdma_change, mlx5_rdma_qp_rate,
	     TP_PROTO(const struct ib_qp *qp, u32 from, u32 to), TP_ARGS(qp, from, to));

TRACE_EVENT(mlx5_rdma_page_fault,
	    TP_PROTO(const struct ib_mr *mr, u64 iova, u64 length, u64 ahead, int err),
	    TP_ARGS(mr, iova, length, ahead, err),
	    TP_STRUCT__entry(MLXR_TRACE_DEVICE __field(u64, iova) __field(u64, length)
			     __field(u64, ahead) __field(u32, key) __field(int, err)),
	    TP_fast_assign(MLXR_TRACE_NAME(mr->device);
			   __entry->iova = iova;
			   __entry->length = length;
			   __entry->ahead = ahead;
			   __entry->key = mr->lkey;
			   __entry->err = err;),
	    TP_printk("%s key=%#x iova=%#llx length=%llu ahead=%llu err=%d", __entry->device,
		      __entry->key, __entry->iova, __entry->length, __entry->ahead, __entry->err));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH fw
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
