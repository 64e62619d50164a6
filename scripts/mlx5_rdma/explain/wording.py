# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Errors in words, with their repeats summed up."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field, replace

from . import causes
from .findings import Completion, Error, Refusal, Timeout

MOST_NAMED, MOST_COUNTED = 4, 1000


def paragraph(label: str, words: str) -> str:
    return textwrap.fill(
        f"{label}: {words}",
        100,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def said(template: str, value: object) -> str:
    return "" if value is None else template.format(value)


def name(found: Error) -> str:
    if isinstance(found, Completion):
        return found.status
    return found.command or "the same"


def headline(found: Error) -> str:
    if isinstance(found, Timeout):
        silence = f"the requests of QP {found.qpn} of {found.owner} went unanswered"
        return said("{} timed out", found.command) or silence + said(" by {}", found.peer)
    if isinstance(found, Refusal):
        refused = f"firmware refused {found.command or 'a command'}: {causes.command_status(found)}"
        return found.message or refused
    parts = (
        f"{found.status}: {found.opcode or 'a request'} failed",
        said(" on QP {0} ({0:#x})", found.qpn),
        said(" of {}", found.owner),
        said(", at WQE {}", found.wqe_counter),
    )
    return "".join(parts)


def facts(found: Error) -> str:
    parts = []
    if isinstance(found, Refusal):
        parts = [
            said("status {:#04x}", found.command_status),
            said("syndrome {:#x}", found.syndrome),
        ]
    if isinstance(found, Completion):
        parts = [
            said("syndrome {:#04x}", found.syndrome),
            said("vendor syndrome {:#04x}", found.vendor_syndrome),
            said("peer {}", found.peer),
            said("peer's QP {0} ({0:#x})", found.peer_qpn),
        ]
    text = ", ".join(filter(None, parts))
    return text and f"  {text[0].upper()}{text[1:]}"


def describe(found: Error) -> str:
    cause, check = causes.of(found)
    lines = (
        f"line {found.line}: {headline(found)}",
        facts(found),
        paragraph("Likely cause", cause),
        paragraph("Check", check),
    )
    return "\n".join(filter(None, lines))


def likeness(found: Error) -> tuple[Error, str]:
    """What is equal for an error and its repeats, on whichever QP and with whichever peer."""
    cause, _ = causes.of(found)
    if isinstance(found, Completion):
        found = replace(found, wqe_counter=None, hardware_syndrome=None)
    if not isinstance(found, Refusal):
        found = replace(found, qpn=None, peer=None, peer_qpn=None)
    return replace(found, line=0), cause


def listed(label: str, values: dict[object, None], shown: object) -> str:
    if values.keys() <= {shown}:
        return ""
    if len(values) <= MOST_NAMED:
        return f"; {label}: {', '.join(map(str, values))}"
    return f"; {len(values)}{' or more' if len(values) == MOST_COUNTED else ''} {label}"


@dataclass
class Series:
    first: Error
    count: int = 0
    second_line: int = 0
    last_line: int = 0
    # Sets that keep their order.
    qps: dict[object, None] = field(default_factory=dict)
    peers: dict[object, None] = field(default_factory=dict)

    def add(self, found: Error) -> None:
        self.count += 1
        self.last_line = found.line
        if self.count == 2:
            self.second_line = found.line
        if not isinstance(found, Refusal):
            for seen, value in ((self.qps, found.qpn), (self.peers, found.peer)):
                if value is not None and len(seen) < MOST_COUNTED:
                    seen[value] = None

    def describe(self) -> str:
        if self.count == 1:
            return describe(self.first)
        qpn, peer = (vars(self.first).get(name) for name in ("qpn", "peer"))
        return (
            f"{describe(self.first)}\nline {self.second_line}: {name(self.first)} again, "
            f"{self.count} times in all up to line {self.last_line}"
            f"{listed('QPs', self.qps, qpn)}{listed('peers', self.peers, peer)}"
        )


class Tally:
    def __init__(self) -> None:
        self.series: dict[tuple[Error, str], Series] = {}

    def add(self, found: Error) -> None:
        self.series.setdefault(likeness(found), Series(found)).add(found)
