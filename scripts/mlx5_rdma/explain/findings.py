# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a log can hold."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Union

from . import causes

REQUEST_FAILED, RECEIVE_FAILED = 0xD, 0xE


@dataclass(frozen=True)
class Completion:
    line: int
    syndrome: int
    vendor_syndrome: int
    qpn: int
    wqe_counter: int
    opcode: str
    # Only a dump has the first, and only mlx5_rdma's line the second.
    hardware_syndrome: int | None = None
    owner: str | None = None


@dataclass(frozen=True)
class Refusal:
    """Of firmware. mlx5_core names the command, and mlx5_rdma the verb."""

    line: int
    what: str
    status: int | None = None
    syndrome: int | None = None


@dataclass(frozen=True)
class Damage:
    line: int
    problem: str


Finding = Union[Completion, Refusal, Damage]


def ends_error_cqe(row: bytes) -> bool:
    """Whether 16 bytes can be the last of one. They hold every field that matters."""
    kind, form = row[15] >> 4, row[15] & 0xC
    return kind in (REQUEST_FAILED, RECEIVE_FAILED) and not form and row[7] in causes.STATUSES


def decode(line: int, row: bytes) -> Completion:
    hardware, vendor, syndrome, word, counter, kind = struct.unpack(">4xBxBBIHxB", row)
    opcode = causes.OPCODES.get(word >> 24, f"opcode {word >> 24:#x}")
    name = "RECV" if kind >> 4 == RECEIVE_FAILED else opcode
    return Completion(line, syndrome, vendor, word & 0xFFFFFF, counter, name, hardware)
