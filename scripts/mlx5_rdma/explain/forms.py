# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""How each program words its errors.

The patterns see lower case with single spaces. `messages.VALUES` says what their groups mean.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ..host import OURS, STOCK
from .findings import Completion, Error, Refusal, Timeout
from .statuses import BY_WORDS

CORE = "mlx5_core"


class Form:
    def __init__(
        self,
        source: str | None,
        cue: str,
        beginning: str,
        needs: Sequence[str] = (),
        extras: Sequence[str] = (),
        kind: Callable[..., Error] = Completion,
        is_echo: bool = False,
    ) -> None:
        """`cue` is part of a word that the beginning always has, and spares most searches.

        `needs` and `extras` are looked for after the beginning, in any order; a message that lacks
        one of the first is cut. An echo repeats what a dump or a time-out beside it says.
        """
        self.source, self.cue, self.kind, self.is_echo = source, cue, kind, is_echo
        self.beginning = re.compile(beginning)
        self.needs = [re.compile(pattern) for pattern in needs]
        self.extras = [re.compile(pattern) for pattern in extras]


HEX = r"0x[0-9a-f]{1,8}\b"
DECIMAL = r"\d{1,8}\b"
ADDRESS = r"(?:[0-9a-f]{0,4}:){2,7}[0-9a-f.]{0,14}[0-9a-f]|\d{1,3}(?:\.\d{1,3}){3}"
NUMBER = r"(?P<number>\d{1,2})\b"
WORDS = f"(?P<words>{'|'.join(BY_WORDS)})"
WORDS_AND_NUMBER = rf"[a-z ]{{1,40}}\({NUMBER}\)"
SYNDROME = rf"(?<!vendor )syndrome (?P<syndrome>{HEX})"
VENDOR = rf"vendor syndrome (?P<vendor_syndrome>{HEX})"
VENDOR_ERR = rf"vend(?:or)?[ _]err:? (?P<vendor_syndrome>{HEX})"
COMMAND = r"\b(?P<command>\w{1,60}) ?\(0x[0-9a-f]+\)"
VERBS = "create|destroy|modify|query|post|resize|attach|detach|(?:de)?alloc|(?:de|re)?reg"

OUR_QP = rf"qp (?P<qpn>{DECIMAL}) of (?P<owner>[^\s:,]+)"
OUR_PEER = [
    rf"\bpeer (?P<peer>{ADDRESS}|lid \w+)",
    rf"\bpeer (?:lid )?\S+ qp (?P<peer_qpn>{DECIMAL})",
]
DRIVERS = [
    Form(
        OURS,
        "failed",
        rf"{OUR_QP}(?=(?:(?!unanswered|qp \d+ of ).){{0,160}}? (?P<opcode>\w+) failed:)",
        [rf"\bwqe (?P<wqe_counter>{DECIMAL})", SYNDROME, rf"{VENDOR}[),;:]"],
        OUR_PEER,
    ),
    Form(
        OURS,
        "unanswered",
        rf"{OUR_QP}(?=(?:(?!failed:|qp \d+ of ).){{0,160}}? (?P<message>unanswered))",
        extras=OUR_PEER,
        kind=Timeout,
    ),
    Form(
        OURS,
        "(-e",
        rf"\b(?P<message>(?:\w{{1,40}}(?: or \w+| on qp \d+)?: firmware (?:refused|kept)"
        rf"|(?:{VERBS})_\w{{1,30}}(?: on qp \d+)?:(?! firmware (?:refused|kept)))"
        r" (?:[^()\[\]]|\(\w[^()]{0,40}\)){1,160}\(-e\w+\)"
        r"(?:; the driver has \d+, and the card.s maximum is \d+)?)",
        kind=Refusal,
    ),
    Form(
        OURS,
        "memlock",
        r"(?P<message>\S{1,15}\[\d+\] cannot pin \d+ kib: it has \d+ kib pinned, "
        r"and its memlock limit is \d+ kib \(-e\w+\))",
        kind=Refusal,
    ),
    Form(STOCK, "message:", rf"wc error: {NUMBER}, message:", is_echo=True),
    Form(STOCK, "cqn", r"requestor error cqe on cqn", [SYNDROME, VENDOR], is_echo=True),
    Form(STOCK, "cqn", r"(?P<opcode>responder) error cqe on cqn", [SYNDROME, VENDOR], is_echo=True),
    Form(STOCK, "umr", rf"reg (?P<opcode>umr) failed \({NUMBER}\)"),
    Form(
        CORE,
        "cqn",
        r"(?<!requestor )(?<!responder )error cqe on cqn",
        [SYNDROME, VENDOR],
        [rf"\bs?qn (?P<qpn>{HEX})"],
        is_echo=True,
    ),
    Form(
        CORE,
        "failed,",
        rf"(?:{COMMAND} op_mod ?\(0x[0-9a-f]+\)|\bcommand) failed, status",
        [rf"^ [a-z ()]+?\((?P<command_status>{HEX})\), syndrome (\()?(?P<syndrome>{HEX})(?(2)\))"],
        kind=Refusal,
    ),
    Form(
        CORE,
        "timeout",
        rf"{COMMAND} (?:async, )?(?P<message>(?:recovered after |canceled on out of queue )?timeout"
        r"(?: while waiting for command semaphore)?)",
        kind=Timeout,
    ),
    Form(CORE, "done", rf"{COMMAND} (?P<message>no done completion)", kind=Timeout, is_echo=True),
]

KERNEL_CLIENTS = [
    Form(
        "NVMe-oF",
        "cqe",
        r"\b(?P<opcode>(?:rdma )?\w{1,20}) for cqe (?:\S+ )?failed with status",
        [f"^{WORDS_AND_NUMBER}"],
    ),
    Form("SRP", "ib_srp:", rf"ib_srp: failed (?P<opcode>[\w ]{{1,20}}) status{WORDS_AND_NUMBER}"),
    Form(
        "SRP",
        "status",
        r"(?P<opcode>rdma_read|receiving|sending) (?:failed |response )?for (?:ioctx|idx) \S+ "
        rf"(?:failed )?with status {NUMBER}",
    ),
    Form(
        "iSER",
        "vend_err",
        rf"failure:{WORDS_AND_NUMBER} vend_err (?:0x)?(?P<bare_vendor>[0-9a-f]{{1,8}})\b",
    ),
    Form(
        "IPoIB",
        "status=",
        rf"(?:failed|cm) (?P<opcode>send|recv) (?:event|error) \(status={NUMBER}",
        extras=[rf"^, wrid=\S+ {VENDOR_ERR}"],
    ),
    Form(
        "RDS",
        "completion",
        rf"(?P<opcode>send|recv|frmr) completion (?:on )?<[^,]{{1,45}},(?P<peer>{ADDRESS})"
        rf"[^>]{{0,6}}> (?:had )?status {NUMBER}",
        extras=[rf"^ ?\([a-z ]+\), {VENDOR_ERR}"],
    ),
    Form(
        "SMB Direct",
        "error.",
        r"(?:(?P<opcode>send|recv) error\. status='|read/write error\. opcode = \d+, status =)"
        + WORDS_AND_NUMBER,
    ),
    Form("SMB Direct", "wc->status", rf"wc->status={NUMBER} (?:wc->)?opcode="),
    Form(
        "NFS",
        "cq.id=",
        rf"cq\.id=\d+ \S+ status=\w+ \({NUMBER}/(?P<vendor_syndrome>{HEX})\)",
    ),
    Form("RTRS", "wr_cqe:", rf"{WORDS} \(wr_cqe: \S+ type: \d+, {VENDOR_ERR}"),
]

UCX_PEER = [
    rf"\[rqpn (?P<peer_qpn>{HEX})",
    r"\[rqpn [^\]]*?\b[dr](?P<peer>lid[ =][1-9]\d*)",
    rf"\[rqpn [^\]]*?\b[dr]gid[ =](?P<peer>{ADDRESS})",
]
PROGRAMS = [
    Form(
        "NCCL",
        "completion",
        rf"got completion (?:from peer (?:(?P<peer>{ADDRESS})|\S)|(?=with error [\d(]))",
        [rf"^\S* ?with (?:error |status=(?:\w+\()?|error \(\S+ wc->status=\(\w+\)){NUMBER}"],
        [rf"vendor[ _]err[ =](?P<vendor_syndrome>{DECIMAL})", rf"wc->qp_num=(?P<qpn>{DECIMAL})"],
    ),
    Form(
        "UCX",
        "(synd",
        r"\(synd\b",
        [rf"^ (?P<syndrome>{HEX}) vend (?P<vendor_syndrome>{HEX})[ )]."],
        [
            rf"hw_synd \d+/(?P<hardware_syndrome>{DECIMAL})\)",
            rf"\bqp (?P<qpn>{HEX}) wqe\[(?P<wqe_counter>{DECIMAL})\]",
            r"wqe\[\d+\]: (?:opcode )?(?P<opcode>(?:send|recv|rdma|masked|fetch|cswap|nop|umr)\w*)",
            *UCX_PEER,
        ],
    ),
    Form(
        "UCX",
        "qpn",
        rf"completion with error: {WORDS} \[?qpn (?P<qpn>{HEX})",
        extras=[rf"^ wrid \S+ {VENDOR_ERR}", *UCX_PEER],
    ),
    Form(
        "UCX",
        "completion",
        rf"completion with error on qp (?P<qpn>{HEX}): {WORDS}",
        extras=[rf"^ syndrome (?P<vendor_syndrome>{HEX})"],
    ),
    Form(
        "UCX",
        "completion[",
        rf"(?P<opcode>send|receive) completion\[\d+\] with error on \S+ {WORDS}, {VENDOR_ERR}",
    ),
    Form(
        "UCX",
        "mlx5dv_devx_",
        r"(?P<message>mlx5dv_devx_\w+\([^()]{1,120}\) failed)(?: on \S+?)?, "
        rf"syndrome (?P<syndrome>{HEX})",
        kind=Refusal,
    ),
    Form(
        "perftest",
        "wr_id",
        rf"failed status(?: (?=\d+:)|-[a-z ]{{1,40}}\(){NUMBER}\)?:",
        extras=[
            rf"^ qp_num (?P<qpn>{DECIMAL})",
            rf"^ (?:qp_num \d+ )?wr_id \S+ syndrom (?P<vendor_syndrome>{HEX})",
        ],
    ),
    Form(
        "rping",
        "completion",
        rf"cq completion failed (?:with wr_id \w+ )?status {NUMBER}",
        extras=[r"^ opcode \d+ vender_err (?P<bare_vendor>[0-9a-f]{1,8})\b"],
    ),
    Form(
        "SPDK",
        "error",
        r"error on (?:cq|queue pair|connection) 0x|wc error, q",
        [rf"^[^\[]{{0,160}}? \({NUMBER}\):"],
        [r"^[^\[]{0,120}? type (?P<opcode>send|recv),"],
    ),
    # Other providers have other numbers, so only the words count.
    Form("libfabric", "prov", rf"(?:prov_err: |provider errno: -?\d+ \(){WORDS}"),
    Form("libfabric", "cq_readerr:", rf"cq_readerr: {WORDS}"),
]
FORMS = [*DRIVERS, *KERNEL_CLIENTS, *PROGRAMS]

# Of any program, on lines that no form above has claimed.
LAST_RESORTS = [
    Form(None, "vendor", f"{SYNDROME}, {VENDOR}"),
    Form(None, "status", rf"status:? {WORDS}"),
    Form(None, "error:", rf"error: {WORDS}(?! on )"),
    Form(None, "fail", rf"fail(?:ure|ed(?: \w+)?): {WORDS}"),
]
