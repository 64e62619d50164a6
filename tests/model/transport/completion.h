/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a QP writes to its CQs, and how it fails. */
#ifndef MODEL_TRANSPORT_COMPLETION_H
#define MODEL_TRANSPORT_COMPLETION_H

#include "card/qp.h"

/* A syndrome, above the vendor syndrome that real cards send with it. */
enum outcome {
	OUTCOME_SUCCESS,
	OUTCOME_LOCAL_LENGTH = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR << 8 | 0x68,
	OUTCOME_MALFORMED = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR << 8 | 0x68,
	OUTCOME_GATHER_REFUSED = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR << 8 | 0x52,
	OUTCOME_SCATTER_REFUSED = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR << 8 | 0x32,
	OUTCOME_FLUSHED = MLX5_CQE_SYNDROME_WR_FLUSH_ERR << 8 | 0xf9,
	OUTCOME_UMR_REFUSED = MLX5_CQE_SYNDROME_MW_BIND_ERR << 8 | 0x78,
	OUTCOME_REMOTE_INVALID = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR << 8 | 0x8a,
	OUTCOME_REMOTE_ACCESS = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR << 8 | 0x88,
	OUTCOME_REMOTE_OPERATION = MLX5_CQE_SYNDROME_REMOTE_OP_ERR << 8 | 0x89,
	OUTCOME_RETURNED = MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR << 8 | 0x93,
	OUTCOME_TIMED_OUT = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR << 8 | 0x81,
	OUTCOME_NEVER_READY = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR << 8 | 0x87,
};

/* Starts a CQE in which only the fields common to all are defined. */
void cqe_begin(struct wide_cqe *entry, const struct qp *qp, u8 opcode, u16 counter);
void cqe_set_error(struct wide_cqe *entry, enum outcome outcome);
/* The payload that a CQE may carry, given the QP's cs_req or cs_res. */
u32 cqe_payload_limit(const struct cq *cq, unsigned int mode);
void cqe_set_payload(struct wide_cqe *entry, const void *payload, u32 length);
void qp_complete(struct qp *qp, struct cq *cq, struct wide_cqe *entry, bool solicited);

/* Writes a line of the card's trace, if it has one. */
void trace_bytes(const struct qp *qp, const char *what, const void *bytes, size_t length);

/* Enters ERR or SQER. The flush follows later. */
void qp_fail(struct qp *qp, unsigned int state);

#endif
