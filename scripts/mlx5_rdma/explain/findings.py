# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a log can hold. A value that it does not give is None."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Union

from . import statuses

REQUEST_FAILED, RECEIVE_FAILED = 0xD, 0xE
# A hex dump does not say who wrote it.
DUMP = "dump"


@dataclass(frozen=True)
class Completion:
    line: int
    source: str | None
    status: str
    syndrome: int | None = None
    vendor_syndrome: int | None = None
    hardware_syndrome: int | None = None
    qpn: int | None = None
    wqe_counter: int | None = None
    opcode: str | None = None
    owner: str | None = None
    peer: str | None = None
    peer_qpn: int | None = None


@dataclass(frozen=True)
class Refusal:
    """mlx5_core names the command and firmware's answer, and others say it in their own words."""

    line: int
    source: str | None
    command: str | None = None
    command_status: int | None = None
    syndrome: int | None = None
    message: str | None = None


@dataclass(frozen=True)
class Timeout:
    """Of a command, or of a QP whose owner gave up before the card did."""

    line: int
    source: str | None
    message: str
    command: str | None = None
    qpn: int | None = None
    owner: str | None = None
    peer: str | None = None
    peer_qpn: int | None = None


@dataclass(frozen=True)
class Damage:
    line: int
    problem: str


Error = Union[Completion, Refusal, Timeout]
Finding = Union[Error, Damage]


def is_flush(found: Finding) -> bool:
    return isinstance(found, Completion) and found.status == statuses.FLUSH


def ends_error_cqe(row: bytes) -> bool:
    """Whether 16 bytes can be the last of one. They hold every field that matters."""
    kind, form = row[15] >> 4, row[15] & 0xC
    return kind in (REQUEST_FAILED, RECEIVE_FAILED) and not form and row[7] in statuses.BY_SYNDROME


def decode(line: int, row: bytes) -> Completion:
    hardware, vendor, syndrome, word, counter, kind = struct.unpack(">4xBxBBIHxB", row)
    opcode = statuses.OPCODES.get(word >> 24, f"opcode {word >> 24:#x}")
    name = "RECV" if kind >> 4 == RECEIVE_FAILED else opcode
    status, qpn = statuses.BY_SYNDROME[syndrome], word & 0xFFFFFF
    return Completion(line, DUMP, status, syndrome, vendor, hardware, qpn, counter, name)
