# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Made-up errors in each program's form, with all that they say."""

RETRY, ACCESS, PROTECTION = "RETRY_EXC_ERR", "REM_ACCESS_ERR", "LOC_PROT_ERR"
JUNK = "11 22 33 44 55 66 77 88 99 aa bb cc dd ee ff 01"
LAST_ROW = "00 00 00 07 00 00 88 13 08 00 00 2a 00 05 00 d2"
DUMP = "\n".join(
    f"cqe_dump: 000000{n}0: {row}" for n, row in enumerate((JUNK, JUNK, JUNK, LAST_ROW))
)
CODES = {"syndrome": 0x13, "vendor_syndrome": 0x88}
CQE = {**CODES, "qpn": 42, "wqe_counter": 5, "opcode": "RDMA_WRITE"}
UNPINNED = (
    "fio[9] cannot pin 1024 KiB: it has 4 KiB pinned, and its memlock limit is 256 KiB (-ENOMEM)"
)
FULL = (
    "create_qp: firmware refused a new QP (-ENOMEM); the driver has 126, "
    "and the card's maximum is 128"
)


def failed(source, status, vendor=None, **values):
    given = {} if vendor is None else {"vendor_syndrome": vendor}
    named = {"source": source} if source else {}
    return {"kind": "completion", **named, "status": status, **given, **values}


def refused(source, **values):
    return {"kind": "refusal", "source": source, **values}


def late(message):
    return {"kind": "timeout", "source": "mlx5_core", "command": "2ERR_QP", "message": message}


MESSAGES = [
    (
        "QP 42 of rds_rdma: RDMA_WRITE failed: remote access error (WQE 5, syndrome 0x13, "
        "vendor syndrome 0x88): lkey 0x1, address 0x2, length 3; rkey 0x4, remote address 0x5",
        failed("mlx5_rdma", ACCESS, **CQE, owner="rds_rdma"),
    ),
    (
        "QP 42 of rds_rdma: RDMA_WRITE failed: remote access error (WQE 5, syndrome 0x13, "
        "vendor syndrome 0x88); peer 2001:db8::2 QP 77",
        failed("mlx5_rdma", ACCESS, **CQE, owner="rds_rdma", peer="2001:db8::2", peer_qpn=77),
    ),
    (
        "QP 42 of rds_rdma: RDMA_WRITE failed: remote access error (WQE 5, syndrome 0x13, "
        "vendor syndrome 0x88): lkey 0x1; peer 192.0.2.2 QP 77, through eth0",
        failed("mlx5_rdma", ACCESS, **CQE, owner="rds_rdma", peer="192.0.2.2", peer_qpn=77),
    ),
    (
        "QP 42 of nvme_rdma: stopped with 3 of its requests unanswered; peer 192.0.2.2 QP 77, "
        "through eth0",
        {"kind": "timeout", "source": "mlx5_rdma", "message": "unanswered", "owner": "nvme_rdma"}
        | {"qpn": 42, "peer": "192.0.2.2", "peer_qpn": 77},
    ),
    (f"infiniband mlx5_0: {UNPINNED}", refused("mlx5_rdma", message=UNPINNED)),
    (f"infiniband mlx5_0: {FULL}", refused("mlx5_rdma", message=FULL)),
    (
        "mlx5_0: modify_srq: firmware refused it for SRQ 49 (-EINVAL)",
        refused("mlx5_rdma", message="modify_srq: firmware refused it for SRQ 49 (-EINVAL)"),
    ),
    (
        "mlx5_0: post_send on QP 7: num_sge 11 is outside 0 to 10 (-EINVAL)",
        refused("mlx5_rdma", message="post_send on QP 7: num_sge 11 is outside 0 to 10 (-EINVAL)"),
    ),
    (
        f"dump_cqe:277:(pid 3): WC error: 10, Message: remote access error\n{DUMP}",
        failed("dump", ACCESS, **CQE, hardware_syndrome=0),
    ),
    (
        f"{DUMP}\n(pid 0): Requestor error cqe on cqn 0x9:\n"
        "(pid 0): syndrome 0x13, vendor syndrome 0x88",
        failed("dump", ACCESS, **CQE, hardware_syndrome=0),
    ),
    ("WC error: 6, Message: memory bind operation error", failed("mlx5_ib", "MW_BIND_ERR")),
    (
        "(pid 0): Responder error cqe on cqn 0x9:\n(pid 0): syndrome 0x4, vendor syndrome 0x32",
        failed("mlx5_ib", PROTECTION, 0x32, syndrome=4, opcode="RECV"),
    ),
    ("reg umr failed (6). Trying to recover", failed("mlx5_ib", "MW_BIND_ERR", opcode="UMR")),
    (
        "eth0: Error cqe on cqn 0x9, ci 0x1, qn 0x2a, opcode 0xd, syndrome 0x2, "
        "vendor syndrome 0x68",
        failed("mlx5_core", "LOC_QP_OP_ERR", 0x68, syndrome=2, qpn=42),
    ),
    (
        "CREATE_CQ(0x400) op_mod(0x0) failed, status bad parameter(0x3), syndrome (0xabc)",
        refused(
            "mlx5_core",
            command="CREATE_CQ",
            status="bad parameter",
            command_status=3,
            syndrome=0xABC,
        ),
    ),
    (
        "cmd[0]: 2ERR_QP(0x507) No done completion\n2ERR_QP(0x507) timeout. Will cause a leak",
        late("timeout"),
    ),
    ("cmd[3]: 2ERR_QP(0x507) Async, timeout. Will cause a leak", late("timeout")),
    *(
        (f"2ERR_QP(0x507) {words}.", late(words.lower()))
        for words in (
            "No done completion",
            "recovered after timeout",
            "canceled on out of queue timeout",
            "timeout while waiting for command semaphore",
        )
    ),
    (
        "nvme nvme0: MEMREG for CQE 0x(____ptrval____) failed with status "
        "memory management operation error (6)",
        failed("NVMe-oF", "MW_BIND_ERR", opcode="MEMREG"),
    ),
    (
        "nvmet_rdma: RDMA WRITE for CQE failed with status remote access error (10).",
        failed("NVMe-oF", ACCESS, opcode="RDMA_WRITE"),
    ),
    (
        "scsi host7: ib_srp: failed FAST REG status WR flushed (5) for CQE 00000000aabbccdd",
        failed("SRP", "WR_FLUSH_ERR", opcode="FAST_REG"),
    ),
    (
        "ib_srpt sending response for ioctx 0x00000000aabbccdd failed with status 12",
        failed("SRP", RETRY, opcode="SEND"),
    ),
    (
        "ib_srpt receiving failed for ioctx 00000000aabbccdd with status 4",
        failed("SRP", PROTECTION, opcode="RECV"),
    ),
    (
        "iser: iser_err_comp: command failure: local protection error (4) vend_err 0x52",
        failed("iSER", PROTECTION, 0x52),
    ),
    (
        "isert: isert_print_wc: send failure: transport retry counter exceeded (12) vend_err 81",
        failed("iSER", RETRY, 0x81),
    ),
    (
        "ib0: failed cm send event (status=13, wrid=5 vend_err 0x87)",
        failed("IPoIB", "RNR_RETRY_EXC_ERR", 0x87, opcode="SEND"),
    ),
    (
        "RDS/IB: send completion on <::ffff:192.0.2.1,::ffff:192.0.2.2,0> had status 12 "
        "(transport retry counter exceeded), vendor err 0x81, disconnecting and reconnecting",
        failed("RDS", RETRY, 0x81, opcode="SEND", peer="::ffff:192.0.2.2"),
    ),
    (
        "ksmbd: smb_direct: Send error. status='transport retry counter exceeded (12)', opcode=0",
        failed("SMB Direct", RETRY, opcode="SEND"),
    ),
    (
        "ksmbd: smb_direct: read/write error. opcode = 0, status = remote access error(10)",
        failed("SMB Direct", ACCESS),
    ),
    ("CIFS: VFS: send_done:302 wc->status=12 wc->opcode=0", failed("SMB Direct", RETRY)),
    (
        "svcrdma_wc_send_err: cq.id=4 cid=77 status=RETRY_EXC_ERR (12/0x81)",
        failed("NFS", RETRY, 0x81),
    ),
    (
        "rtrs_server L1249: <a>: remote access error (wr_cqe: 00000000aabbccdd, type: 1, "
        "vendor_err: 0x88, len: 0)",
        failed("RTRS", ACCESS, 0x88),
    ),
    (
        "NCCL WARN NET/IB : Got completion with error 4, opcode 0, len 9, vendor err 81",
        failed("NCCL", PROTECTION, 0x51),
    ),
    (
        "NCCL WARN NET/IB : Got completion from peer 2001:db8::2%eth0<41> with error 12, "
        "opcode 0, len 0, vendor err 129 (Send)",
        failed("NCCL", RETRY, 0x81, peer="2001:db8::2"),
    ),
    (
        "NCCL WARN NET/IB: Got completion from peer 192.0.2.2<41> with "
        "status=IBV_WC_REM_ACCESS_ERR(10) opcode=IBV_WC_SEND(0) vendor_err=136 hca mlx5_0",
        failed("NCCL", ACCESS, 0x88, peer="192.0.2.2"),
    ),
    (
        "NET/IB: Got completion with error (devIndex=0, wc->status=(IBV_WC_RETRY_EXC_ERR)12, "
        "wc->opcode=(IBV_WC_SEND)0, wc->wr_id=1, wc->qp_num=42, wc->byte_len=0)",
        failed("NCCL", RETRY, qpn=42),
    ),
    (
        "[host:71 :0:71] ib_mlx5_log.c:179 Remote access error on mlx5_0:1/RoCE "
        "(synd 0x13 vend 0x88 hw_synd 0/2)\n[host:71 :0:71] ib_mlx5_log.c:179 RC QP 0x2a wqe[5]: "
        "RDMA_WRITE s-- [rva 0x1 rkey 0x2] [rqpn 0x4d dlid=0 sl=0 port=1 dgid=::ffff:192.0.2.2 ]",
        failed("UCX", ACCESS, **CQE, hardware_syndrome=2, peer="::ffff:192.0.2.2", peer_qpn=77),
    ),
    (
        "UCX ERROR send completion with error: transport retry counter exceeded [qpn 0x2a "
        "wrid 0x1 vendor_err 0x81]\nUCX ERROR [rqpn 0x4d dlid=19 sl=0 port=1 src_path_bits=0]",
        failed("UCX", RETRY, 0x81, qpn=42, peer="LID 19", peer_qpn=77),
    ),
    (
        "Fatal: receive completion[0] with error on mlx5_0/0x55aa: local length error, "
        "vendor_err 0xd7 wr_id 0x1",
        failed("UCX", "LOC_LEN_ERR", 0xD7, opcode="RECV"),
    ),
    (
        "UCX ERROR mlx5dv_devx_obj_create(QP) failed on mlx5_0, syndrome 0x65b500: I/O error",
        refused("UCX", message="mlx5dv_devx_obj_create(QP) failed", syndrome=0x65B500),
    ),
    (
        "Completion with error at client\nFailed status 12: wr_id 0 syndrom 0x81",
        failed("perftest", RETRY, 0x81),
    ),
    (
        "Failed status 10: qp_num 42 wr_id 0 syndrom 0x88",
        failed("perftest", ACCESS, 0x88, qpn=42),
    ),
    (
        "Failed status-remote access error (10): wr_id 0 syndrom 0x88",
        failed("perftest", ACCESS, 0x88),
    ),
    (
        "Send completion with error on qp 0x2a: remote access error syndrome 0x88",
        failed("UCX", ACCESS, 0x88, qpn=42),
    ),
    (
        "krping: cq completion failed with wr_id 0 status 4 opcode 0 vender_err 52",
        failed("rping", PROTECTION, 0x52),
    ),
    ("cq completion failed status 12", failed("rping", RETRY)),
    (
        "*ERROR*: Error on CQ 0x55aa, (qp state 2, in_error 0) request 0x1234, type RECV, "
        "status: (4): local protection error",
        failed("SPDK", PROTECTION, opcode="RECV"),
    ),
    (
        "*ERROR*: WC error, qid 1, qp state 5, request 0x1234 type 1, status: (12): "
        "transport retry counter exceeded",
        failed("SPDK", RETRY),
    ),
    (
        "*ERROR*: CQ error on Queue Pair 0x55aa, Response Index 3 (10): remote access error",
        failed("SPDK", ACCESS),
    ),
    (
        "libfabric:9:ofi_rxm:cq:<warn> fi_cq_readerr: err: Input/output error (5), "
        "prov_err: transport retry counter exceeded (12)",
        failed("libfabric", RETRY),
    ),
    (
        "cq_readerr 5 (Input/output error), provider errno: 4 (local protection error)",
        failed("libfabric", PROTECTION),
    ),
    ("[error] cq_readerr: remote access error", failed("libfabric", ACCESS)),
    ("Failed status transport retry counter exceeded (12) for wr_id 2", failed(None, RETRY)),
    ("rtrs_client L612: <a>: RDMA failed: remote access error", failed(None, ACCESS)),
    ("Send completion (wr_id=0x1 with error: local protection error", failed(None, PROTECTION)),
]

HARMLESS = [
    "[ 1.5] nvme nvme0: creating 8 I/O queues.",
    "[ 1.6] ata1.00: failed command: READ FPDMA QUEUED, status: { DRDY ERR }",
    "[ 1.7] nvme nvme0: I/O tag 3 (0003) opcode 0x2 (I/O Cmd) QID 1 timeout",
    "NET/IB: Got completion from peer 192.0.2.2<41> with status=0 opcode=1 len=8 wr_id=1",
    "NET/IB: Got completion for a send request (req=0x1, qp_num=9)",
    "xprtrdma_wc_send: cq.id=4 cid=77 status=SUCCESS (0/0x0)",
    "ksmbd: smb_direct: Send completed. status='success (0)', opcode=0",
    "fi_eq_readerr: err: Connection refused (111), prov_err: Unknown error (8)",
    "cq_readerr 5 (Input/output error), provider errno: 12 (Cannot allocate memory)",
    "cc1: fatal error: general error, see status 12 of the build",
    "Has anyone seen a remote access error on this card?",
]
