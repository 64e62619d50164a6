# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The names of a completion's opcode and status, by each way in which logs give them."""

from __future__ import annotations

OPCODES = {
    0x00: "NOP",
    0x01: "SEND_WITH_INV",
    0x08: "RDMA_WRITE",
    0x09: "RDMA_WRITE_WITH_IMM",
    0x0A: "SEND",
    0x0B: "SEND_WITH_IMM",
    0x0E: "LSO",
    0x10: "RDMA_READ",
    0x11: "COMP_SWAP",
    0x12: "FETCH_ADD",
    0x14: "MASKED_COMP_SWAP",
    0x15: "MASKED_FETCH_ADD",
    0x18: "BIND_MW",
    0x20: "SET_PSV",
    0x25: "UMR",
    0x29: "ENHANCED_MPSW",
}

FLUSH, UNKNOWN = "WR_FLUSH_ERR", "GENERAL_ERR"
# The verbs' number, the name, the card's syndrome, and how the kernel and libibverbs word it.
STATUSES: tuple[tuple[int, str, int | None, tuple[str, ...]], ...] = (
    (1, "LOC_LEN_ERR", 0x01, ("local length error",)),
    (2, "LOC_QP_OP_ERR", 0x02, ("local qp operation error",)),
    (3, "LOC_EEC_OP_ERR", None, ()),
    (4, "LOC_PROT_ERR", 0x04, ("local protection error",)),
    (5, FLUSH, 0x05, ("wr flushed", "work request flushed error")),
    (6, "MW_BIND_ERR", 0x06, ("memory bind operation error", "memory management operation error")),
    (7, "BAD_RESP_ERR", 0x10, ("bad response error",)),
    (8, "LOC_ACCESS_ERR", 0x11, ("local access error",)),
    (9, "REM_INV_REQ_ERR", 0x12, ("remote invalid request error",)),
    (10, "REM_ACCESS_ERR", 0x13, ("remote access error",)),
    (11, "REM_OP_ERR", 0x14, ("remote operation error",)),
    (12, "RETRY_EXC_ERR", 0x15, ("transport retry counter exceeded",)),
    (13, "RNR_RETRY_EXC_ERR", 0x16, ("rnr retry counter exceeded",)),
    (14, "LOC_RDD_VIOL_ERR", None, ()),
    (15, "REM_INV_RD_REQ_ERR", None, ()),
    # The kernel's "operation aborted" is too common a phrase to go by.
    (16, "REM_ABORT_ERR", 0x22, ("aborted error",)),
    (17, "INV_EECN_ERR", None, ()),
    (18, "INV_EEC_STATE_ERR", None, ()),
    (19, "FATAL_ERR", None, ()),
    (20, "RESP_TIMEOUT_ERR", None, ()),
    (21, UNKNOWN, None, ()),
)
BY_NUMBER = {number: name for number, name, _, _ in STATUSES}
BY_SYNDROME = {syndrome: name for _, name, syndrome, _ in STATUSES if syndrome}
BY_WORDS = {words: name for _, name, _, spellings in STATUSES for words in spellings}
